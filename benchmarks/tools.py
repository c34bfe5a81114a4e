"""What a tool step and a long list of tools cost in CPU: python -m benchmarks.tools

Services run in processes of their own, and only this process's time is counted, in all its threads.
Each figure is the median of several rounds, and the cases take turns within a round.
"""

import asyncio
import json
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path

import aiohttp
import psycopg
import uvloop
from aiohttp import web

import depute
from benchmarks.rig import started
from tests.support.files import agent, flow, model_at, write_workspace
from tests.support.postgres import running_postgres

ROUNDS = 7
RUNS = 5
STEPS = 20
TURNS = 50
TOOLS = 100

ORDERS = "create table orders as select 'A1' as id, 450 as total"
ID = {"inputs": {"id": {"static": "A1"}}}
READ = {"type": "sql", "query": "select * from orders where id = :id", **ID}
WRITE = READ | {"query": "update orders set total = total + 1 where id = :id", "write": True}
GET = {"type": "http", "connection": "api", "path": "/orders/{id}", **ID}
NODES = {
    "http GET": GET,
    "http POST": GET | {"method": "POST"},
    "SQLite read": READ | {"connection": "sqlite"},
    "SQLite write": WRITE | {"connection": "sqlite"},
    "Postgres read": READ | {"connection": "postgres"},
    "Postgres write": WRITE | {"connection": "postgres"},
    "empty Python read": {"type": "python", "function": "look"},
    "empty Python effect": {"type": "python", "function": "act"},
}
FUNCTIONS = """
@depute.tool(read_only=True)
async def look(): ...

@depute.tool
async def act(): ...
"""


async def serve() -> None:
    """Plays the web service and the model. /seen counts connections and the last body."""
    peers, size = set(), 0
    reply = {"choices": [{"message": {"content": "Hello."}, "finish_reason": "stop"}]}

    async def handle(request: web.BaseRequest) -> web.Response:
        nonlocal size
        if request.path == "/seen":
            return web.json_response([len(peers), size])
        size = len(await request.read())
        if request.path.startswith("/orders"):
            peers.add(request.transport.get_extra_info("peername"))
        return web.json_response(reply)

    await (runner := web.ServerRunner(web.Server(handle))).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
    await asyncio.Event().wait()


def row_of(node: dict, count: int) -> dict:
    steps = {f"s{n}": node | {"next": f"s{n + 1}"} for n in range(count)}
    return flow(**steps, **{f"s{count}": {"type": "end"}})


def agents() -> dict[str, dict]:
    inputs = {name: {"ai": f"The {name} that the customer gave."} for name in ("id", "reason")}
    tool = GET | {"description": "Finds an order, with its lines and its state.", "inputs": inputs}
    tools = {f"tool_{n}": tool for n in range(TOOLS)}
    return {"bare": flow(agent=agent()), "equipped": flow(agent=agent(*tools), **tools)}


async def measure(cases: dict[str, Callable[[], Awaitable[object]]], runs: int) -> dict[str, float]:
    """Milliseconds of CPU for one call of each case. The first round warms up."""
    found: dict[str, list[float]] = {name: [] for name in cases}
    for _ in range(ROUNDS + 1):
        for name, case in cases.items():
            began = time.process_time()
            for _ in range(runs):
                await case()
            found[name].append((time.process_time() - began) * 1000 / runs)
    return {name: statistics.median(times[1:]) for name, times in found.items()}


def running(workspace: depute.Workspace, id: str) -> Callable[[], Awaitable[None]]:
    async def run() -> None:
        done = await workspace.run(id, "Hello")
        assert done.status == "completed", done.error

    return run


async def seen(url: str) -> list[int]:
    async with aiohttp.request("GET", f"{url}/seen") as reply:
        return await reply.json()


async def report_steps(workspace: depute.Workspace, url: str) -> None:
    cost = await measure({id: running(workspace, id) for id in ("none", *NODES)}, RUNS)
    for id in NODES:
        print(f"{id:20} {(cost[id] - cost['none']) / STEPS:.2f} ms a step")
    requests = 2 * (ROUNDS + 1) * RUNS * STEPS
    print(f"{requests:,} requests used {(await seen(url))[0]} connection(s)")


async def report_tools(workspace: depute.Workspace, url: str) -> None:
    """The yardstick is an agent with no tools, whose instructions make its request as large."""
    sizes = {}
    for id in ("bare", "equipped"):
        await running(workspace, id)()
        sizes[id] = (await seen(url))[1]
    extra = sizes["equipped"] - sizes["bare"]
    wordy = flow(agent=agent(instructions=("word " * extra)[:extra]))
    (workspace.folder / "workflows" / "wordy.yaml").write_text(json.dumps(wordy))
    await workspace.publish("wordy")
    cost = await measure(
        {id: running(workspace, id) for id in ("bare", "equipped", "wordy")}, TURNS
    )
    print(f"A turn with no tools {cost['bare']:.2f} ms")
    print(f"with {TOOLS} tools ({extra:,} more bytes) {cost['equipped']:.2f} ms")
    print(f"with as many bytes of instructions {cost['wordy']:.2f} ms")
    print(f"tools against bytes {cost['equipped'] / cost['wordy']:.2f}")


async def main(folder: Path, url: str, postgres: str) -> None:
    with closing(sqlite3.connect(folder / "shop.db")) as shop:
        shop.execute(ORDERS)
    with psycopg.connect(postgres) as connection:
        connection.execute(ORDERS)
    connections = {
        "api": {"type": "http", "base_url": url, "headers": {"X-Key": "benchmark-key"}},
        "sqlite": {"type": "sql", "url": "sqlite:///shop.db"},
        "postgres": {"type": "sql", "url": postgres},
    }
    rows = {id: row_of(node, STEPS) for id, node in NODES.items()} | {"none": row_of({}, 0)}
    write_workspace(folder, model_at(url, connections=connections), FUNCTIONS, **rows, **agents())
    async with depute.Workspace(folder) as workspace:
        await workspace.publish()
        await report_steps(workspace, url)
        await report_tools(workspace, url)


if __name__ == "__main__":
    if sys.argv[1:] == ["serve"]:
        uvloop.run(serve())
    with (
        tempfile.TemporaryDirectory() as name,
        started(sys.executable, "-m", "benchmarks.tools", "serve") as service,
        running_postgres() as server,
    ):
        uvloop.run(main(Path(name), service.url, f"{server}/postgres"))
