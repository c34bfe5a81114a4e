"""How quickly the canvas opens and drags a workflow of 300 nodes, beside one of a few.

python -m benchmarks.studio
"""

import asyncio
import os
import shutil
import statistics
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from playwright.async_api import Browser, Page, async_playwright

from benchmarks import rig
from depute.core import yamlwrite

SIZES = (7, 301)
TRIES = 7
MOVES = 120

# Resolves with the time since navigation began, once a frame has cards and links in it.
DRAWN = """
window.drawn = new Promise((resolve) => {
  const look = () =>
    document.querySelector(".react-flow__edge")
      ? requestAnimationFrame(() => resolve(performance.now()))
      : requestAnimationFrame(look);
  look();
});
"""
RECORD_FRAMES = """() => {
  window.frameTimes = [];
  const note = (time) => (frameTimes.push(time), requestAnimationFrame(note));
  requestAnimationFrame(note);
}"""


class Visit(NamedTuple):
    opened: float
    busy: float  # CPU time of the page's main thread, which other programs hardly change
    gaps: list[float]


def workflow(size: int) -> str:
    """A tree of conditions, each leading to an agent with three tools. It has no layout."""
    call = {"type": "action", "workflow": "child", "description": "Helps."}
    nodes: dict[str, object] = {"start": {"type": "trigger", "next": "choose0"}}
    count = size // 6
    for n in range(count):
        onward = [f"choose{m}" if m < count else None for m in (2 * n + 1, 2 * n + 2)]
        branch = {"name": "yes", "if": "{{ message }}", "next": f"agent{n}"}
        tools = {
            f"tool{n}_{t}": call | {"name": f"t{t}", "inputs": {"q": {"ai": "Ask."}}}
            for t in range(3)
        }
        nodes[f"choose{n}"] = {"type": "condition", "branches": [branch], "else": onward[0]}
        nodes[f"agent{n}"] = {"type": "agent", "tools": list(tools), "next": f"note{n}"}
        nodes[f"note{n}"] = {"type": "set", "vars": {"n": n}, "next": onward[1]}
        nodes |= tools
    return yamlwrite.dump({"nodes": nodes})


async def drag(page: Page) -> list[float]:
    """The gaps between frames while a card is dragged, with every card in sight."""
    await page.get_by_role("button", name="Fit to view").click()
    await asyncio.sleep(1.5)
    box = await page.locator('[data-node="agent0"]').bounding_box()
    assert box
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 3
    await page.mouse.move(x, y)
    await page.mouse.down()
    await page.evaluate(RECORD_FRAMES)
    await page.mouse.move(x + 240, y + 60, steps=MOVES)
    times = await page.evaluate("frameTimes")
    moved = await page.locator('[data-node="agent0"]').bounding_box()
    assert moved and moved["x"] > box["x"] + 200
    return [after - before for before, after in pairwise(times)]


async def visit(browser: Browser, url: str, *, dragging: bool) -> Visit:
    """With nothing cached, so opening includes loading the studio itself."""
    async with await browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = await context.new_page()
        await page.add_init_script(DRAWN)
        devtools = await context.new_cdp_session(page)
        await devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        await page.goto(f"{url}#key={rig.KEY}")
        opened = await page.evaluate("window.drawn")
        metrics = (await devtools.send("Performance.getMetrics"))["metrics"]
        busy = next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")
        return Visit(opened, busy * 1000, await drag(page) if dragging else [])


async def measure(server: rig.Started) -> None:
    visits: dict[int, list[Visit]] = {size: [] for size in SIZES}
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for n in range(TRIES):
            for size, found in visits.items():
                found.append(
                    await visit(browser, f"{server.url}/workflows/w{size}", dragging=n < 2)
                )
        await browser.close()
    smallest = statistics.median(one.opened for one in visits[SIZES[0]])
    for size, found in visits.items():
        median = statistics.median(one.opened for one in found)
        busy = statistics.median(one.busy for one in found)
        gaps = [gap for one in found for gap in one.gaps]
        print(
            f"{size:>3} nodes: opens in {median:.0f} ms, {median / smallest:.2f} times the small "
            f"one, with {busy:.0f} ms of the page's CPU; "
            f"drags at {1000 / statistics.mean(gaps):.0f} frames a second, "
            f"95% of them within {statistics.quantiles(gaps, n=20)[-1]:.0f} ms"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as made, tempfile.TemporaryDirectory() as studio:
        build = ["npm", "run", "--silent", "build", "--", "--outDir", studio, "-l", "error"]
        subprocess.run(build, cwd=rig.ROOT / "web", check=True)
        os.environ["DEPUTE_STUDIO"] = studio
        (workflows := Path(made, "workflows")).mkdir()
        Path(made, "depute.yaml").write_text("models: {default: {provider: ollama, name: unused}}")
        (workflows / "child.yaml").write_text(
            "nodes: {a: {type: trigger, next: b}, b: {type: agent}}"
        )
        for size in SIZES:
            (workflows / f"w{size}.yaml").write_text(workflow(size))
        with rig.depute_server(Path(made)) as server:
            asyncio.run(measure(server))


if __name__ == "__main__":
    main()
