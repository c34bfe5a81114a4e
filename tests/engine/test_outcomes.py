"""Effects whose outcome is unknown, and trees that cannot be advanced."""

import asyncio

import pytest
import uvloop
from sqlalchemy import text

from depute.core.errors import Unavailable
from depute.engine import effects, engine, lookout, recorder, setbacks
from depute.nodes.end import End
from depute.store import database
from depute.testing import ScriptedModel
from tests.engine.desk import (
    TOOLS,
    answer,
    caller,
    endings,
    hold,
    lines,
    look,
    obey,
    one_task,
    open_tasks,
    paid,
    pay,
    quiet,
    reopen,
    said,
)
from tests.support.files import action, end, flow, python, write_workspace
from tests.support.waiting import until

SYNC = flow(a=caller("child"), child=action("child"))


@pytest.mark.parametrize(
    ("decision", "told", "payments"),
    [("done", "Checked.", 1), ("retry", "paid A", 2), ("fail", "not done. Checked.", 1)],
)
async def test_a_timed_out_effect_makes_even_a_sync_tree_wait(build, decision, told, payments):
    child = flow(a=caller("pay"), pay=pay("A", timeout=0.5, team="money"))
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=SYNC, child=child)
    release = hold(workspace.folder, "A")
    run = await workspace.run("main", "Hi")
    task = await one_task(workspace)
    assert (task.kind, task.team, task.due_at) == ("uncertain", "money", None)
    assert (task.data["tool"], task.data["payload"]) == ("pay", {"order": "A"})
    assert [ending[1] for ending in await endings(workspace, run.id)] == ["waiting"] * 2
    release()
    assert told in (await answer(workspace, decision, "Checked.")).reply
    ledger = lines(workspace.folder, "ledger")
    assert ledger == ledger[:1] * payments  # with the same key


async def test_a_repeatable_effect_is_tried_again_with_one_key_but_not_for_ever(build, monkeypatch):
    monkeypatch.setattr(effects, "PAUSE_SECONDS", 0)
    workspace = await build(tools=TOOLS, main=flow(p=pay("A", timeout=0.05, repeatable=True)))
    hold(workspace.folder, "A")
    await workspace.run("main")
    assert (await answer(workspace, "done")).status == "completed"
    ledger = lines(workspace.folder, "ledger")
    assert ledger == ledger[:1] * 3


async def test_cancelling_an_uncertain_child_tells_its_parent_what_may_have_happened(build):
    child = flow(p=pay("A", timeout=0.05))
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=SYNC, child=child)
    hold(workspace.folder, "A")
    run = await workspace.run("main", "Hi")
    await workspace.runs.cancel((await one_task(workspace)).run)
    assert "May have been done: p." in (await quiet(workspace, run.id)).reply


async def test_a_tool_that_raises_cancelled_error_does_not_strand_its_run(build):
    tools = "import asyncio\n@depute.tool\nasync def odd(): raise asyncio.CancelledError"
    workspace = await build(tools=tools, main=flow(p=python("odd")))
    assert (await workspace.run("main")).status == "waiting"
    assert (await one_task(workspace)).kind == "uncertain"


async def test_an_effect_that_outlives_the_grace_period_is_uncertain(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "GRACE_SECONDS", 0.05)
    write_workspace(tmp_path, tools=TOOLS, main=flow(p=pay("A")))
    hold(tmp_path, "A")
    async with reopen(tmp_path) as workspace:
        await workspace.run("main", draft=True, wait=False)
        await until(lambda: paid(tmp_path))
    async with reopen(tmp_path) as workspace:
        assert ((await one_task(workspace)).kind, paid(tmp_path)) == ("uncertain", ["A"])


async def test_a_bug_fails_its_run_once_and_is_not_replayed_for_ever(build, monkeypatch):
    workspace = await build(ScriptedModel(obey), main=SYNC, child=flow(e=end("Hi")))
    monkeypatch.setattr(End, "visit", lambda *_: 1 / 0)
    run = await workspace.run("main", "Hi")
    assert (await endings(workspace, run.id))[1] == ("child", "failed", "error")
    assert "bug of its own" in run.reply


async def test_a_run_goes_on_after_a_failed_write_and_its_effect_waits_for_the_disk(
    build, monkeypatch
):
    def fail_once(connection, batches):
        if any("try1" in batch.chunk["entries"] for batch in batches) and not failed:
            failed.append(paid(workspace.folder))
            connection.execute(text("insert into full_disk values (1)"))
        append(connection, batches)

    append, failed = database.append, []
    monkeypatch.setattr(database, "append", fail_once)
    workspace = await build(tools=TOOLS, main=flow(l=look("A", next="p"), p=pay("A")))
    release = hold(workspace.folder, "A")
    run = await workspace.run("main", wait=False)
    tree = workspace.engine.trees[run.id]
    release()
    await tree.done.wait()
    assert (await quiet(workspace, run.id)).status == "completed"
    assert (failed, paid(workspace.folder)) == ([[]], ["A"])


async def test_a_tree_that_cannot_be_resumed_neither_starves_others_nor_spins(
    build, monkeypatch, caplog
):
    monkeypatch.setattr(lookout, "MAX_ADOPTED_AT_ONCE", 1)
    workspace = await build(main=flow(h={"type": "handoff"}))
    broken, sound = [await workspace.run("main") for _ in range(2)]
    damage = text("update journal set entries = replace(entries, :a, :b) where root = :root")
    change = {"a": '"bundle":"', "b": '"bundle":"gone', "root": broken.id}
    await workspace.database.write(lambda connection: connection.execute(damage, change))
    for task in await open_tasks(workspace):
        await workspace.answer(task.id, "done")
    assert (await quiet(workspace, sound.id)).status == "completed"
    with pytest.raises(Unavailable, match="cannot go on"):
        await quiet(workspace, broken.id)
    assert len(caplog.records) <= setbacks.STUCK_AFTER + 2

    repair = change | {"a": change["b"], "b": change["a"]}
    await workspace.database.write(lambda connection: connection.execute(damage, repair))

    async def completed():
        return (await workspace.runs.get(broken.id)).status == "completed"

    assert await until(completed)


async def test_a_living_processs_tree_is_not_adopted(build):
    workspace = await build(tools=TOOLS, main=flow(p=pay("A")))
    release = hold(workspace.folder, "A")
    run = await workspace.run("main", wait=False)
    async with reopen(workspace.folder, resume=True) as other:
        for _ in range(2):
            await other.engine.lookout.next_look()
        assert other.engine.trees == {}
        release()
        assert (await quiet(other, run.id)).status == "completed"


async def test_a_command_is_not_stuck_behind_a_turn_that_a_dead_process_left(tmp_path):
    write_workspace(
        tmp_path, tools=TOOLS, main=flow(l=look("A", next="e"), e=end("{{ message }}!"))
    )
    release = hold(tmp_path, "A")
    async with reopen(tmp_path) as workspace:
        await workspace.run("main", "1", conversation="c", draft=True, wait=False)
    release()
    async with reopen(tmp_path, resume=False) as workspace, asyncio.timeout(20):
        await workspace.run("main", "2", conversation="c", draft=True)
        assert await said(workspace) == ["1", ("1!", "late"), "2", "2!"]


def test_a_repeated_request_stores_no_second_run_however_late_the_loop_gets_to_it(
    tmp_path, monkeypatch
):
    async def main():
        async with reopen(tmp_path) as workspace:
            for _ in range(3):
                await workspace.run("main", draft=True, idempotency_key="k")
            return (await workspace.runs.search()).items

    monkeypatch.setattr(recorder, "FLUSH_SECONDS", 0)
    write_workspace(tmp_path, main=flow(e=end("Hi")))
    # The server's own loop, which runs a timer that is due before a task that has just been made.
    assert [run.status for run in uvloop.run(main())] == ["completed"]
