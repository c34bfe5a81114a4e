"""Does cost grow faster than the work? Each job at its usual size, and at ten times that.

It runs in this process through the Python API, with a scripted model and a real store.
"""

import argparse
import json
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import uvloop

import depute
from depute.core.records import Run
from depute.store import runs
from depute.store.runs import RunFilter
from depute.store.tables import runs as runs_table
from depute.testing import ScriptedModel, call

TOOLS = """
import depute

@depute.tool(read_only=True)
def rows(size: int) -> list[dict]:
    return [{"id": n, "note": "x" * 80} for n in range(size // 100)]
"""
AGENT = {"type": "agent", "instructions": "Help {{ ctx.name | default('them') }}."}
ROUNDS = 7


def flow(**nodes: dict) -> dict:
    return {"nodes": {"start": {"type": "trigger", "next": next(iter(nodes))}} | nodes}


def action(target: str) -> dict:
    return {
        "type": "action",
        "workflow": target,
        "name": "go",
        "description": "Go.",
        "max_depth": 10,
    }


def write(folder: Path, id: str, workflow: dict) -> None:
    (folder / "workflows" / f"{id}.yaml").write_text(json.dumps(workflow, indent=2))


@asynccontextmanager
async def opened(workflows: dict, calls: list | None = None) -> AsyncIterator[depute.Workspace]:
    """Its model makes `calls` when it has tools, and then replies."""

    def script(request):
        model.requests.clear()
        return calls if request.tools and request.messages[-1].role == "user" else "Done."

    model = ScriptedModel(script)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "workflows").mkdir()
        (folder / "depute.yaml").write_text("limits: {model_calls: 1000}")
        (folder / "tools.py").write_text(TOOLS)
        for id, workflow in workflows.items():
            write(folder, id, workflow)
        async with depute.Workspace(folder, models={"default": model}) as workspace:
            await workspace.publish()
            yield workspace


async def cpu_of(job: Callable[[], Awaitable[object]]) -> float:
    """Milliseconds: the median of several rounds, after one to warm up."""
    rounds = []
    for _ in range(ROUNDS + 1):
        before = time.process_time()
        if isinstance(result := await job(), Run) and result.status != "completed":
            raise RuntimeError(result.error)
        rounds.append((time.process_time() - before) * 1000)
    return median(rounds[1:])


async def messages_in_a_conversation(size: int) -> float:
    async with opened({"main": flow(a=AGENT)}) as workspace:
        turn = partial(workspace.run, "main", "A question. " * 10, conversation="c")
        for _ in range(size // 2):
            await turn()
        return await cpu_of(turn)


async def parallel_children(size: int) -> float:
    files = {"main": flow(a=AGENT | {"tools": ["t"]}, t=action("child")), "child": flow(a=AGENT)}
    async with opened(files, [call("go")] * size) as workspace:
        return await cpu_of(partial(workspace.run, "main", "Hi"))


async def depth(size: int) -> float:
    files = {f"w{n}": flow(a=AGENT | {"tools": ["t"]}, t=action(f"w{n + 1}")) for n in range(size)}
    async with opened(files | {f"w{size}": flow(a=AGENT)}, [call("go")]) as workspace:
        return await cpu_of(partial(workspace.run, "w0", "Hi"))


async def bytes_in_a_tool_result(size: int) -> float:
    main = flow(a=AGENT | {"tools": ["rows"]}, rows={"type": "python", "function": "rows"})
    async with opened({"main": main}, [call("rows", size=size)]) as workspace:
        return await cpu_of(partial(workspace.run, "main", "Hi"))


def many_workflows(size: int, edition: int = 0) -> dict:
    """Each calls two others, so the first reaches them all."""
    files = {}
    for n in range(size):
        targets = [k for k in (2 * n + 1, 2 * n + 2) if k < size]
        tools = {f"t{k}": action(f"w{k}") | {"name": f"go{k}"} for k in targets}
        files[f"w{n}"] = flow(a=AGENT | {"tools": list(tools)}, **tools) | {"name": f"v{edition}"}
    return files


async def workflows_for_a_live_turn(size: int) -> float:
    async with opened(many_workflows(size), "Done.") as workspace:
        return await cpu_of(partial(workspace.run, "w0", "Hi"))


async def workflows_for_a_draft_turn(size: int) -> float:
    async with opened(many_workflows(size), "Done.") as workspace:
        return await cpu_of(partial(workspace.run, "w0", "Hi", draft=True))


async def workflows_to_check(size: int) -> float:
    async with opened(many_workflows(size)) as workspace:
        return await cpu_of(workspace.check)


async def workflows_to_publish(size: int) -> float:
    editions = count(1)
    async with opened(many_workflows(size)) as workspace:

        async def publish() -> None:
            for id, workflow in many_workflows(size, next(editions)).items():
                write(workspace.folder, id, workflow)
            await workspace.publish()

        return await cpu_of(publish)


async def nodes_in_a_canvas_save(size: int) -> float:
    nodes = {f"n{n}": {"type": "set", "vars": {"x": 0}, "next": f"n{n + 1}"} for n in range(size)}
    data = flow(**nodes, **{f"n{size}": {"type": "end"}})
    async with opened({"main": data}) as workspace:
        editions = count(1)

        async def save() -> None:
            nonlocal data
            base, data = data, data | {"name": f"v{next(editions)}"}
            await workspace.editing.save("main", base, data)

        return await cpu_of(save)


def store_runs(connection, size: int) -> None:
    """Rows for the list alone. A thousandth failed, and a tenth are in conversations."""
    for start in range(0, size, 10_000):
        rows = []
        for n in range(start, min(size, start + 10_000)):
            root, conversation = f"{n // 2:021x}", f"c{n // 100}" if n % 10 == 0 else None
            id, parent = (f"{root}-0", root) if n % 2 else (root, None)
            run = Run(id, f"w{n % 20}", 1, parent, conversation, float(n))
            run.status = "completed" if n % 1000 else "failed"
            rows.append(runs.row_of(run, f"key{n * 10 // size}", None, None))
        connection.execute(runs_table.insert(), rows)


async def stored_runs_for_the_slowest_filter(size: int) -> float:
    filters = [
        RunFilter(),
        RunFilter(workflow="w3"),
        RunFilter(status="failed"),
        RunFilter(status="completed"),
        RunFilter(workflow="w3", status="failed"),
        RunFilter(parent="none"),
        RunFilter(parent=f"{7:021x}"),
        RunFilter(conversation="c7"),
        RunFilter(since=size / 2),
    ]
    async with opened({"main": flow(a=AGENT)}) as workspace:
        await workspace.database.write(store_runs, size)
        return max([await cpu_of(partial(workspace.runs.search, wanted)) for wanted in filters])


USUAL_SIZES = {
    messages_in_a_conversation: 50,
    parallel_children: 10,
    depth: 1,
    bytes_in_a_tool_result: 100_000,
    workflows_for_a_live_turn: 100,
    workflows_for_a_draft_turn: 100,
    workflows_to_check: 100,
    workflows_to_publish: 100,
    nodes_in_a_canvas_save: 30,
    stored_runs_for_the_slowest_filter: 100_000,
}


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="part of a job's name")
    only = parser.parse_args().only
    print("| What grows | Usual size | CPU ms | At ten times | Ratio |\n|---|--:|--:|--:|--:|")
    for job, size in USUAL_SIZES.items():
        if only in job.__name__:
            usual, large = await job(size), await job(size * 10)
            title = job.__name__.replace("_", " ").capitalize()
            print(
                f"| {title} | {size:,} | {usual:.1f} | {large:.1f} | {large / usual:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    uvloop.run(main())
