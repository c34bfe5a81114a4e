"""What waiting runs cost a server, and how soon an answered one is moving again.

    python -m benchmarks.waiting [--runs 100000]

Each run is made by the engine: an agent, in a conversation of its own, whose child waits for the
approval of a payment. A server on them is compared with one on an empty copy of the workspace.
"""

import argparse
import asyncio
import json
import tempfile
import time
from pathlib import Path
from statistics import median, quantiles

import psutil

import depute
from depute.testing import ScriptedModel, call
from tests.support.chat_server import chat_server
from tests.support.files import action, agent, flow, model_at, python, write_workspace
from tests.support.process import serving

AT_ONCE = 200
STARTS = 5
ANSWERS = 200
TOOLS = "import time\n@depute.tool\nasync def pay() -> float:\n    return time.time()"


async def fill(folder, model_url, runs):
    main = flow(a=agent("child"), child=action("child", mode="wait"))
    child = flow(p=python("pay", approval=True, approval_timeout=86_400, team="money"))
    write_workspace(folder, model_at(model_url), TOOLS, main=main, child=child)
    model, names = ScriptedModel(lambda request: call("child")), iter(range(runs))

    async def start_runs():
        for name in names:
            run = await workspace.run("main", "Refund me", conversation=str(name))
            assert run.status == "waiting", run
            model.requests.clear()

    async with depute.Workspace(folder, models={"default": model}, temporary=False) as workspace:
        await workspace.publish()
        await asyncio.gather(*(start_runs() for _ in range(AT_ONCE)))


async def start_up(folder):
    """Seconds until it has listed the inbox, and its resident MB after a further idle second."""
    began = time.perf_counter()
    async with serving(folder) as server:
        await server.get("/api/tasks")
        seconds = time.perf_counter() - began
        await asyncio.sleep(1)
        return seconds, psutil.Process(server.process.pid).memory_info().rss / 1e6


async def answer_ms(server, task):
    """From before the answer is sent until the approved function runs, by its own clock."""
    sent = time.time()
    await server.post(f"/api/tasks/{task['id']}", decision="approve")
    root = task["run"].partition("-")[0]
    events = [event async for event in server.events(f"/api/runs/{root}/events")]
    return (next(e["output"] for e in events if e.get("name") == "p" and e.get("ok")) - sent) * 1000


async def answers(few, many):
    """The two servers take turns, so that whatever else the machine is doing slows both alike."""
    async with serving(few) as one, serving(many) as other:
        path = f"/api/tasks?limit={ANSWERS}"
        pairs = zip((await one.get(path))["items"], (await other.get(path))["items"], strict=True)
        delays = [(await answer_ms(one, a), await answer_ms(other, b)) for a, b in pairs]
    return {
        name: {
            "first": ms[0],
            "median": median(ms),
            "p95": quantiles(ms, n=20)[-1],
            "worst": max(ms),
        }
        for name, ms in zip(("few", "full"), zip(*delays, strict=True), strict=True)
    }


async def measure(folder, runs):
    empty, full = folder / "empty", folder / "full"
    async with chat_server(lambda body: "Refunded.") as model:
        await fill(empty, model.url, 0)
        await fill(full, model.url, runs)
        starts = [(*await start_up(empty), *await start_up(full)) for _ in range(STARTS)]
        seconds_empty, mb_empty, seconds, mb = map(median, zip(*starts, strict=True))
        await fill(empty, model.url, ANSWERS)
        return {
            "waiting runs": runs,
            "start-up s": {"empty": seconds_empty, "full": seconds},
            "resident MB": {"empty": mb_empty, "full": mb},
            "database MB": (full / ".depute/depute.db").stat().st_size / 1e6,
            "answer to effect ms": await answers(empty, full),
            "load average": psutil.getloadavg()[0],
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=100_000)
    runs = max(parser.parse_args().runs, ANSWERS)
    with tempfile.TemporaryDirectory() as folder:
        figures = json.dumps(asyncio.run(measure(Path(folder), runs)))
    print(json.dumps(json.loads(figures, parse_float=lambda f: round(float(f), 2)), indent=2))


if __name__ == "__main__":
    main()
