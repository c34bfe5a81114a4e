"""A database that is locked or full in mid-run."""

import asyncio
import re
import sqlite3
from contextlib import closing, contextmanager

import psycopg
import pytest

from depute import Unavailable
from depute.engine import watching
from depute.store import postgres, sqlite
from tests.engine.desk import TOOLS, hold, lines, look, open_tasks, paid, pay, quiet
from tests.interfaces.test_mcp_route import connected
from tests.support import files
from tests.support.files import end, flow
from tests.support.hosting import hosting
from tests.support.waiting import until

PAYS = flow(p=pay("A", next="q"), q=pay("B", next="e"), e=end("Paid."))


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    for module in (sqlite, postgres):
        monkeypatch.setattr(module, "BUSY_SECONDS", 0.2)


@contextmanager
def locked(workspace):
    """By another program, against writers."""
    if address := files.ADDED.get("database"):
        with psycopg.connect(address) as other:
            other.execute("lock table journal, runs, tasks in exclusive mode")
            yield
    else:
        with closing(sqlite3.connect(workspace.database.path)) as other:
            other.execute("begin immediate")
            yield


async def test_the_result_of_an_effect_outlasts_a_lock_and_its_callers_are_told(build, monkeypatch):
    workspace = await build(tools=TOOLS, main=PAYS)
    release = hold(workspace.folder, "A")

    async def stream():
        return [event async for event in workspace.stream("main")]

    callers = [asyncio.create_task(call) for call in (workspace.run("main"), stream())]
    await until(lambda: paid(workspace.folder) == ["A", "A"])
    ids = list(workspace.engine.trees)
    with locked(workspace), monkeypatch.context() as patch:
        release()
        await until(lambda: workspace.database.outage)
        patch.setattr(watching, "PATIENCE_SECONDS", 0)
        for told in await asyncio.gather(*callers, return_exceptions=True):
            assert isinstance(told, Unavailable)
            assert re.search("is kept.*lock", str(told))
        assert (await workspace.get(ids[0])).status == "running"
        assert paid(workspace.folder) == ["A", "A"]
    assert [(await quiet(workspace, id)).reply for id in ids] == ["Paid."] * 2
    assert (paid(workspace.folder), await open_tasks(workspace)) == (["A", "A", "B", "B"], [])
    assert workspace.database.outage is None


async def test_no_effect_starts_and_no_reply_is_given_without_its_record(build):
    pays, replies = (
        flow(l=look("x", next="p"), p=pay("A")),
        flow(l=look("x", next="e"), e=end("Hi")),
    )
    workspace = await build(tools=TOOLS, pays=pays, replies=replies)
    release = hold(workspace.folder, "x")
    callers = [asyncio.create_task(workspace.run(id)) for id in ("pays", "replies")]
    await until(lambda: len(lines(workspace.folder, "looks")) == 2)
    await asyncio.gather(*map(workspace.get, workspace.engine.trees))
    with locked(workspace):
        release()
        await until(lambda: workspace.database.outage)
        for options in ({}, {"wait": False}, {"conversation": "c"}):
            with pytest.raises(Unavailable, match="lock"):
                await workspace.run("pays", **options)
        assert (paid(workspace.folder), [c.done() for c in callers]) == ([], [False, False])
    assert [run.status for run in await asyncio.gather(*callers)] == ["completed"] * 2
    assert (paid(workspace.folder), len((await workspace.runs.search()).items)) == (["A"], 2)


async def test_a_request_whose_run_is_held_gets_202_and_not_a_reason_to_ask_again(
    build, monkeypatch
):
    workspace = await build(tools=TOOLS, main=PAYS)
    release = hold(workspace.folder, "A")
    async with hosting(workspace) as host:
        asking = asyncio.create_task(host.admin.send("POST", "/api/workflows/main/runs", {}))
        await until(lambda: paid(workspace.folder))
        with locked(workspace), monkeypatch.context() as patch:
            release()
            await until(lambda: workspace.database.outage)
            patch.setattr(watching, "PATIENCE_SECONDS", 0)
            status, run = await asking
    assert (status, run["status"], run["reply"]) == (202, "running", None)
    assert (await quiet(workspace, run["id"])).reply == "Paid."


async def test_an_mcp_call_whose_run_is_held_is_no_error(build, monkeypatch):
    workspace = await build(tools=TOOLS, main=PAYS)
    release = hold(workspace.folder, "A")
    async with hosting(workspace) as host, connected(await host.key("caller")) as client:
        asking = asyncio.create_task(client.call_tool("main", {"message": "Pay"}))
        await until(lambda: paid(workspace.folder))
        with locked(workspace), monkeypatch.context() as patch:
            release()
            await until(lambda: workspace.database.outage)
            patch.setattr(watching, "PATIENCE_SECONDS", 0)
            result = await asking
    assert not result.is_error
    assert (await quiet(workspace, result.content[0].text.split()[-1])).reply == "Paid."


async def test_an_answer_that_was_refused_can_be_given_again(build):
    workspace = await build(tools=TOOLS, main=flow(h={"type": "handoff", "next": "p"}, p=pay("A")))
    run = await workspace.run("main")
    [task] = await open_tasks(workspace)
    with locked(workspace), pytest.raises(Unavailable, match="lock"):
        await workspace.answer(task.id, "done")
    await workspace.answer(task.id, "done")
    assert ((await quiet(workspace, run.id)).status, paid(workspace.folder)) == ("completed", ["A"])


@pytest.mark.sqlite_only
async def test_many_runs_held_by_a_full_database_try_no_more_often_than_one(build, monkeypatch):
    workspace = await build(tools=TOOLS, main=flow(p=pay("A", next="e"), e=end("Paid. " * 5000)))
    database, release = workspace.database, hold(workspace.folder, "A")
    runs = [await workspace.run("main", wait=False) for _ in range(20)]
    await until(lambda: len(paid(workspace.folder)) == 20)

    def allow(pages):
        return database.write(lambda c: c.exec_driver_sql(f"pragma max_page_count={pages}").all())

    await allow(1)
    release()
    await until(lambda: len(database._held) == 20)
    assert "disk is full. Make room" in str(database.outage)
    commit, tried = database._commit, []
    monkeypatch.setattr(database, "_commit", lambda group: tried.extend(group) or commit(group))
    with pytest.raises(TimeoutError):
        await until(lambda: len(tried) >= 20, seconds=1)
    await allow(10**6)
    assert {(await quiet(workspace, run.id)).status for run in runs} == {"completed"}
    assert (len(paid(workspace.folder)), await open_tasks(workspace)) == (20, [])
