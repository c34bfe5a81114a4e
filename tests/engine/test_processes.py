"""Waiting and stopping with real servers and commands."""

import asyncio

import pytest

from benchmarks import soak
from tests.engine.desk import TOOLS, hold, lines, look, paid, pay
from tests.support.files import action, end, flow, write_workspace
from tests.support.process import depute, serving
from tests.support.waiting import until

WAITS = flow(child=action("child", mode="wait", next="e"), e=end("{{ steps.child.status }}"))


async def finished(server, run):
    return [event async for event in server.events(f"/api/runs/{run['id']}/events")][-1]


async def test_sigterm_lets_an_effect_finish_starts_nothing_and_ends_streams(tmp_path):
    main = flow(p=pay("A", next="q"), q=pay("B"))
    write_workspace(tmp_path, tools=TOOLS, main=main, reads=flow(l=look("slow")))
    releases = hold(tmp_path, "A"), hold(tmp_path, "slow")

    async def drain(path):
        return [event async for event in server.events(path)]

    async with serving(tmp_path) as server:
        run = await server.run("main", draft=True, wait=False, conversation="c")
        paths = f"/api/runs/{run['id']}/events", "/api/workflows/main/conversations/c/events"
        streams = [asyncio.create_task(drain(path)) for path in paths]
        waited = asyncio.create_task(server.run("reads", draft=True))
        await until(lambda: paid(tmp_path) and lines(tmp_path, "looks"))
        await server.get(f"/api/runs/{run['id']}")
        server.process.terminate()
        assert (await waited)["status"] == "running"
        releases[0]()
        async with asyncio.timeout(30):
            assert await server.process.wait() == 0
            assert (await asyncio.gather(*streams))[0][-1]["output"] == "paid A"
    assert paid(tmp_path) == ["A"]
    releases[1]()
    async with serving(tmp_path) as server:
        for each in (run, await waited):
            assert (await finished(server, each))["status"] == "completed"
    assert paid(tmp_path) == ["A", "B"]


async def test_a_killed_server_keeps_its_approval_and_leaves_the_effect_in_flight_to_a_person(
    tmp_path,
):
    write_workspace(tmp_path, tools=TOOLS, main=WAITS, child=flow(p=pay("A", approval=True)))
    hold(tmp_path, "A")
    async with serving(tmp_path) as server:
        run = await server.run("main", draft=True)
        await server.kill()
    async with serving(tmp_path) as server:
        (task,) = (await server.get("/api/tasks"))["items"]
        path = f"/api/tasks/{task['id']}"
        assert (await server.post(path, decision="approve"))["answered_by"] == "admin"
        assert (await server.send("POST", path, {"decision": "reject"}))[0] == 409
        await until(lambda: paid(tmp_path))
        await server.kill()
    async with serving(tmp_path) as server:
        assert (await finished(server, run))["type"] == "run.waiting"
        (task,) = (await server.get("/api/tasks"))["items"]
        assert task["kind"] == "uncertain"
        await server.post(f"/api/tasks/{task['id']}", decision="done")
        assert (await finished(server, run))["reply"] == "completed"
    assert paid(tmp_path) == ["A"]


async def test_with_no_server_the_commands_see_a_run_through(tmp_path):
    write_workspace(tmp_path, tools=TOOLS, main=WAITS, child=flow(p=pay("A", approval=True)))
    runs = [(await depute(tmp_path, "run", "main", "--json")).json for _ in range(2)]
    first, second = (await depute(tmp_path, "tasks", "--json")).json["items"]
    assert '"order":"A"' in (await depute(tmp_path, "tasks", first["id"])).out
    assert (await depute(tmp_path, "tasks", first["id"], "approve")).out == "completed\n"
    assert (await depute(tmp_path, "tasks", first["id"], "approve")).code == 1
    await depute(tmp_path, "runs", second["run"], "--cancel")
    assert (await depute(tmp_path, "runs", runs[1]["id"], "--json")).json["status"] == "failed"
    assert paid(tmp_path) == ["A"]


async def test_a_task_answered_by_command_is_acted_on_by_the_server(tmp_path):
    tools = "import os\n@depute.tool\ndef where() -> int: return os.getpid()"
    main = flow(
        w={"type": "python", "function": "where", "approval": True, "next": "e"},
        e=end("{{ steps.w }}"),
    )
    write_workspace(tmp_path, tools=tools, main=main)
    async with serving(tmp_path) as server:
        run = await server.run("main", draft=True)
        (task,) = (await server.get("/api/tasks"))["items"]
        assert (await depute(tmp_path, "tasks", task["id"], "approve")).code == 0
        assert (await finished(server, run))["reply"] == str(server.process.pid)


@pytest.mark.sqlite_only
async def test_a_short_soak_loses_nothing_and_repeats_nothing(tmp_path):
    tally = await soak.soak(tmp_path, kills=4, seed=1)
    assert tally.acknowledged > 0
    assert tally.faults == dict.fromkeys(tally.faults, 0)
