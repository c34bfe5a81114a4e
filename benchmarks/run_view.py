"""How long the studio takes to open a run of over 2,000 steps, beside one of a few.

python -m benchmarks.run_view
"""

import asyncio
import json
import os
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import aiohttp
from playwright.async_api import Page, async_playwright

from benchmarks import rig

TRIES = 7
LAPTOP = {"width": 1280, "height": 800}

# Resolves with the time since navigation began, once a frame has both the timeline and the graph.
DRAWN = """
window.drawn = new Promise((resolve) => {
  const look = () =>
    document.querySelector("[role=treeitem]") && document.querySelector(".react-flow__node")
      ? requestAnimationFrame(() => resolve(performance.now()))
      : requestAnimationFrame(look);
  look();
});
"""
CLICK = """async (link) => {
  const began = performance.now();
  link.click();
  return (await window.drawn) - began;
}"""


def loop(body: dict[str, object], times: str) -> dict[str, object]:
    again = {"name": "again", "if": f"{{{{ vars.n < {times} }}}}", "next": "body"}
    return {
        "start": {"type": "trigger", "next": "zero"},
        "zero": {"type": "set", "vars": {"n": "{{ 0 }}"}, "next": "body"},
        "body": body | {"next": "count"},
        "count": {"type": "set", "vars": {"n": "{{ vars.n + 1 }}"}, "next": "more"},
        "more": {"type": "condition", "branches": [again]},
    }


def write_workspace(folder: Path) -> None:
    call = {"type": "action", "workflow": "child", "name": "child", "description": "Counts."}
    note = {"type": "set", "vars": {"note": "An ordinary sentence of a result. " * 6}}
    (folder / "workflows").mkdir()
    (folder / "depute.yaml").write_text("format: 1\n")
    for id, nodes in {"parent": loop(call, "input.calls"), "child": loop(note, "5")}.items():
        (folder / "workflows" / f"{id}.yaml").write_text(json.dumps({"nodes": nodes}))


async def by_address(page: Page, id: str) -> float:
    """Nothing is cached, so this includes loading the studio itself."""
    await page.goto(f"/runs/{id}#key={rig.KEY}")
    return await page.evaluate("window.drawn")


async def from_the_list(page: Page, id: str) -> float:
    await page.goto(f"/runs#key={rig.KEY}")
    return await page.locator(f"a[href='/runs/{id}']").evaluate(CLICK)


async def make_run(http: aiohttp.ClientSession, calls: int) -> tuple[str, int]:
    """Its id, and the number of steps in its tree."""
    body = {"draft": True, "input": {"calls": calls}}
    id = (await (await http.post("/api/workflows/parent/runs", json=body)).json())["id"]
    runs = (await (await http.get(f"/api/runs/{id}/tree")).json())["items"]
    return id, sum(len(run["steps"]) for run in runs)


async def measure(server: rig.Started) -> None:
    async with rig.client_of(server) as http, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        runs = [await make_run(http, calls) for calls in (1, 100)]
        for way in (from_the_list, by_address):
            times: dict[int, list[float]] = {steps: [] for _, steps in runs}
            for id, steps in runs * TRIES:
                page = await browser.new_page(base_url=server.url, viewport=LAPTOP)
                await page.add_init_script(DRAWN)
                times[steps].append(await way(page, id))
                await page.close()
            for steps, found in times.items():
                median, slowest = statistics.median(found), max(found)
                print(f"{way.__name__}, {steps:,} steps: {median:.0f} ms, slowest {slowest:.0f}")
        await browser.close()
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as studio:
        build = ["npm", "run", "--silent", "build", "--", "--outDir", studio, "-l", "error"]
        subprocess.run(build, cwd=rig.ROOT / "web", check=True)
        os.environ["DEPUTE_STUDIO"] = studio
        write_workspace(Path(folder))
        with rig.depute_server(Path(folder)) as server:
            asyncio.run(measure(server))


if __name__ == "__main__":
    main()
