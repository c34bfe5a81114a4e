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

from playwright.async_api import Browser, async_playwright

from benchmarks import rig

TRIES = 7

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


async def open_once(browser: Browser, url: str) -> float:
    """With nothing cached, so it includes loading the studio itself."""
    async with await browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = await context.new_page()
        await page.add_init_script(DRAWN)
        await page.goto(f"{url}#key={rig.KEY}")
        return await page.evaluate("window.drawn")


async def measure(server: rig.Started) -> None:
    async with rig.client_of(server) as http, async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        times: dict[tuple[str, int], list[float]] = {}
        for calls in (1, 100):
            body = {"draft": True, "input": {"calls": calls}}
            id = (await (await http.post("/api/workflows/parent/runs", json=body)).json())["id"]
            runs = (await (await http.get(f"/api/runs/{id}/tree")).json())["items"]
            times[id, sum(len(run["steps"]) for run in runs)] = []
        for _ in range(TRIES):
            for (id, _), found in times.items():
                found.append(await open_once(browser, f"{server.url}/runs/{id}"))
        await browser.close()
    smallest = statistics.median(next(iter(times.values())))
    for (_, steps), found in times.items():
        median = statistics.median(found)
        print(
            f"{steps:>5,} steps: median {median:.0f} ms, slowest {max(found):.0f} ms, "
            f"{median / smallest:.2f} times the small run"
        )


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
