"""Servers and workers as processes, on real Postgres and Temporal.

Starting them is slow, so a few long tests each take one cluster through several troubles.
"""

import asyncio
import json
import signal
import sys
from contextlib import AsyncExitStack

import pytest
from aiohttp import web

import depute as library
from benchmarks.services import Missing, TemporalServer
from tests.engine.desk import TOOLS, hold, lines, look, paid, pay
from tests.support.chat_server import delta
from tests.support.files import action, agent, end, flow, model_at, python, write_workspace
from tests.support.needs import missing
from tests.support.postgres import new_database, own_postgres
from tests.support.process import ENV, depute, serving
from tests.support.services import serving as web_server
from tests.support.waiting import until

pytestmark = pytest.mark.timeout(300)

WHERE = """
import os

@depute.tool(read_only=True)
def where() -> str:
    (HERE / "pid").write_text(str(os.getpid()))
    return "here"
"""
PATIENCE = 90


def through_child(name):
    """Pays, notes its process, looks at something that a test can hold, and pays again."""
    child = flow(
        a=pay(f"{name}1", next="w"),
        w=python("where", next="l"),
        l=look(name, next="b", timeout=200),
        b=pay(f"{name}2"),
    )
    parent = flow(c=action(f"{name}-child", next="e"), e=end("Done."))
    return {name: parent, f"{name}-child": child}


class Cluster:
    def __init__(self, stack, root, config, workflows):
        self.stack, self.root, self.config = stack, root, config
        self.folder = write_workspace(root / "main", config, TOOLS + WHERE, **workflows)
        self.workers = {}

    async def server(self, folder=None):
        return await self.stack.enter_async_context(serving(folder or self.folder))

    async def worker(self):
        with (self.root / "workers.log").open("a") as log:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "depute", "worker"),
                cwd=self.folder,
                env=ENV,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
            )
        self.stack.push_async_callback(self._end, process)
        assert b"is working" in await process.stdout.readline(), self.log
        self.workers[process.pid] = process

    async def _end(self, process):
        if process.returncode is None:
            process.kill()
            await process.wait()

    @property
    def log(self):
        return (self.root / "workers.log").read_text()

    async def in_mid_child(self, server, name):
        """The run, the worker that holds it, and what lets it go on."""
        release = hold(self.folder, name)
        run = await server.run(name, draft=True, wait=False)
        await until(lambda: name in lines(self.folder, "looks"), PATIENCE)
        return run, self.workers[int((self.folder / "pid").read_text())], release

    async def taken_over(self, name):
        await until(lambda: lines(self.folder, "looks").count(name) == 2, 30)

    async def assert_done_once(self, server, run):
        name = run["workflow"]
        assert (await last_event(server, run)).get("reply") == "Done."
        assert [p for p in paid(self.folder) if p.startswith(name)] == [f"{name}1", f"{name}2"]


async def last_event(server, run):
    async with asyncio.timeout(PATIENCE):
        return [event async for event in server.events(f"/api/runs/{run['id']}/events")][-1]


@pytest.fixture
def temporal():
    try:
        server = TemporalServer()
    except Missing as error:
        missing(str(error))
    with server:
        yield server


@pytest.fixture
async def cluster_of(tmp_path, temporal):
    async with AsyncExitStack() as stack:

        def make(database, config=None, **workflows):
            config = (config or {}) | {"database": database, "temporal": temporal.address}
            return Cluster(stack, tmp_path, config, workflows)

        yield make


async def test_workers_that_are_killed_frozen_or_stopped_lose_and_repeat_nothing(
    cluster_of, postgres
):
    workflows = through_child("killed") | through_child("frozen") | through_child("stopped")
    cluster = cluster_of(postgres, **workflows)
    server, *_ = await asyncio.gather(cluster.server(), cluster.worker(), cluster.worker())

    run, worker, release = await cluster.in_mid_child(server, "killed")
    worker.kill()
    await asyncio.gather(cluster.taken_over("killed"), cluster.worker())
    release()
    await cluster.assert_done_once(server, run)

    run, worker, release = await cluster.in_mid_child(server, "frozen")
    worker.send_signal(signal.SIGSTOP)
    await cluster.taken_over("frozen")
    worker.send_signal(signal.SIGCONT)  # both now stand just before the second payment
    release()
    await until(lambda: "taken this run over" in cluster.log, PATIENCE)
    await cluster.assert_done_once(server, run)

    run, worker, release = await cluster.in_mid_child(server, "stopped")
    worker.terminate()
    await cluster.taken_over("stopped")
    release()
    await cluster.assert_done_once(server, run)
    assert await worker.wait() == 0
    assert cluster.log.count("taken this run over") == 1
    assert (await server.get("/api/tasks"))["items"] == []


async def test_restarts_of_postgres_temporal_and_the_server_leave_effects_in_flight_alone(
    cluster_of, temporal
):
    with own_postgres() as postgres:
        names = ("postgres", "temporal", "unsent", "server")
        pays = {
            n: flow(a=pay(f"{n}1", next="b", timeout=200), b=pay(f"{n}2", next="e"), e=end("Done."))
            for n in names
        }
        cluster = cluster_of(new_database(postgres.url), **pays)
        server, *_ = await asyncio.gather(cluster.server(), cluster.worker(), cluster.worker())

        async def paying(name):
            release = hold(cluster.folder, f"{name}1")
            run = await server.run(name, draft=True, wait=False)
            await until(lambda: f"{name}1" in paid(cluster.folder), PATIENCE)
            return run, release

        async def is_ready():
            return (await server.send("GET", "/readyz"))[0] == 200

        run, release = await paying("postgres")
        postgres.stop()
        release()
        body = {"draft": True, "wait": False}
        assert (await server.send("POST", "/api/workflows/postgres/runs", body))[0] == 503
        postgres.start()
        await until(is_ready)
        await cluster.assert_done_once(server, run)

        run, release = await paying("temporal")
        temporal.stop()
        unsent = await server.run("unsent", draft=True, wait=False)
        await asyncio.sleep(6)  # until the server has given up on telling Temporal
        temporal.start()
        await cluster.assert_done_once(server, unsent)
        release()
        await cluster.assert_done_once(server, run)

        run, release = await paying("server")
        await server.kill()
        release()
        await cluster.assert_done_once(server := await cluster.server(), run)
        assert len((await server.get("/api/runs"))["items"]) == len(names)
        assert (await server.get("/api/tasks"))["items"] == []


async def test_any_server_streams_answers_and_cancels_what_a_worker_holds(cluster_of, postgres):
    heard = asyncio.Event()

    async def model(request):
        """Does not finish its reply until the clients have had the beginning."""
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await stream.prepare(request)
        await stream.write(f"data: {json.dumps(delta(content='Hello, '))}\n\n".encode())
        await heard.wait()
        last = json.dumps(delta("stop", content="world."))
        await stream.write_eof(f"data: {last}\n\ndata: [DONE]\n\n".encode())
        return stream

    async def texts(events):
        async for event in events:
            if event["type"] == "text":
                yield event["text"]

    workflows = {
        "talk": flow(a=agent(instructions="Talk.")),
        "echo": flow(e=end("{{ message }}!")),
        "asks": flow(p=pay("A", approval=True, next="e"), e=end("Paid.")),
        "slow": flow(l=look("slow", next="p", timeout=200), p=pay("never")),
        "above": flow(c=action("slow", on_error="e"), e=end("{{ steps.c.status }}")),
        "late": flow(h={"type": "handoff", "timeout": 1, "next": "e"}, e=end("Over.")),
        "starts": flow(j=action("job", mode="async", next="e"), e=end("Started.")),
        "job": flow(p=pay("J", next="e"), e=end("Job done.")),
    }
    async with web_server(model) as url:
        cluster = cluster_of(postgres, model_at(url), **workflows)
        await depute(cluster.folder, "publish")
        elsewhere = write_workspace(cluster.root / "other", cluster.config, f"{TOOLS}{WHERE}# new")
        one, two, _ = await asyncio.gather(
            cluster.server(), cluster.server(elsewhere), cluster.worker()
        )
        events = one.events("/api/workflows/talk/runs", {"message": "Hi", "stream": True})
        first = texts(events)
        assert await anext(first) == "Hello, "
        (run,) = (await two.get("/api/runs"))["items"]
        joined_late = texts(two.events(f"/api/runs/{run['id']}/events"))
        assert await anext(joined_late) == "Hello, "
        heard.set()
        for watcher in (first, joined_late):
            assert [text async for text in watcher] == ["world."]
        assert "differs" not in cluster.log

    turns = [s.run("echo", f"{n}", conversation="c") for n, s in enumerate([one, two] * 4)]
    assert [run["reply"] for run in await asyncio.gather(*turns)] == [f"{n}!" for n in range(8)]
    said = (await two.get("/api/workflows/echo/conversations/c"))["messages"]
    assert [f"{m['content']}!" for m in said[::2]] == [m["content"] for m in said[1::2]]
    assert (len(said), any(message["late"] for message in said)) == (16, False)
    assert cluster.log.count("tools.py differs") == 1

    run = await one.run("asks")
    async with two.http.get(f"{two.url}/api/metrics") as metrics:
        assert "depute_tasks_open 1.0" in await metrics.text()
    (task,) = (await two.get("/api/tasks"))["items"]
    await two.post(f"/api/tasks/{task['id']}", decision="approve")
    assert (await last_event(one, run))["reply"] == "Paid."

    hold(cluster.folder, "slow")
    run = await one.run("slow", wait=False)
    await until(lambda: lines(cluster.folder, "looks"), PATIENCE)
    assert (await two.post(f"/api/runs/{run['id']}/cancel"))["status"] == "cancelled"

    run = await one.run("above", wait=False)
    await until(lambda: len(lines(cluster.folder, "looks")) == 2, PATIENCE)
    (child,) = (await two.get(f"/api/runs?parent={run['id']}"))["items"]
    assert (await two.post(f"/api/runs/{child['id']}/cancel"))["status"] == "cancelled"
    assert (await last_event(one, run))["reply"] == "cancelled"

    async def has_ended():
        return (await two.get(f"/api/runs/{run['id']}"))["ended_at"]

    async def job_has_spoken():
        said = (await two.get("/api/workflows/starts/conversations/c"))["messages"]
        return said[-1]["content"] == "Job done."

    run = await one.run("late")
    await until(has_ended, PATIENCE)
    await one.run("starts", conversation="c")
    await until(job_has_spoken, PATIENCE)
    assert paid(cluster.folder) == ["A", "J"]
    assert (await depute(cluster.folder, "run", "echo", "Hi")).out == "Hi!\n"


@pytest.mark.parametrize(
    ("config", "told"),
    [
        ({"temporal": "127.0.0.1:7233"}, 'needs "database"'),
        ({"temporal": "http://127.0.0.1", "database": "postgresql:///x"}, "a host and a port"),
    ],
)
async def test_half_a_cluster_is_refused(tmp_path, config, told):
    with pytest.raises(library.DeputeError, match=told):
        await library.Workspace(write_workspace(tmp_path, config)).__aenter__()


async def test_a_worker_needs_a_cluster(tmp_path):
    finished = await depute(write_workspace(tmp_path), "worker")
    assert (finished.code, 'needs "database" and "temporal"' in finished.err) == (2, True)
