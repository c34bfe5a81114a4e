"""Approvals, handoffs and questions, in the modes that can and cannot wait for them."""

import asyncio
import gc
import json
import time

import pytest

from depute import DeputeError
from depute.core.errors import Conflict
from depute.engine.tree import Tree
from depute.store import tasks
from depute.testing import ScriptedModel, call
from tests.engine.desk import (
    HOLDING,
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
from tests.support.files import action, agent, end, flow, python, write_workspace
from tests.support.waiting import until

WAITS = flow(a=caller("child"), child=action("child", mode="wait"))
SYNC = flow(a=caller("child"), child=action("child"))
APPROVED = flow(a=caller("pay"), pay=pay("A", approval=True, team="money"))
ASKS = flow(a=agent(instructions="call ask_user", ask=True))


async def test_a_nested_approval_survives_a_restart_and_repeats_no_earlier_effect(tmp_path):
    child = flow(first=pay("first", next="a"), a=caller("pay"), pay=pay("A", approval=True))
    write_workspace(tmp_path, tools=TOOLS, main=WAITS, child=child)
    async with reopen(tmp_path) as workspace:
        run = await workspace.run("main", "Hi", conversation="c", draft=True)
        task = await one_task(workspace)
    assert (run.status, run.reply, paid(tmp_path)) == ("waiting", HOLDING, ["first"])
    assert (task.kind, task.data) == ("approval", {"tool": "pay", "payload": {"order": "A"}})
    assert [message["content"] for message in task.messages] == ["Hi", HOLDING]

    write_workspace(tmp_path, child=flow(e=end("A tree keeps the files that it began with.")))
    async with reopen(tmp_path) as workspace:
        assert (await answer(workspace, "approve")).reply == "paid A"
        assert [r.id for r in await workspace.runs.tree(run.id)] == [run.id, task.run]
        assert await said(workspace) == ["Hi", HOLDING, ("paid A", "late")]
    assert paid(tmp_path) == ["first", "A"]


async def test_a_task_is_answered_once_and_records_by_whom(build):
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=APPROVED)
    run = await workspace.run("main", "Hi")
    task = await one_task(workspace)
    for decision, values in (("done", None), ("approve", {"order": "B"})):
        with pytest.raises(DeputeError, match="approve"):
            await workspace.answer(task.id, decision, values=values)
    both = (workspace.answer(task.id, "reject", "Too much.", by=by) for by in ("ops", "ops"))
    results = await asyncio.gather(*both, return_exceptions=True)
    taken, refused = sorted(results, key=lambda result: isinstance(result, Conflict))
    assert (taken.team, taken.answered_by, bool(taken.answered_at)) == ("money", "ops", True)
    assert "answered by ops" in str(refused)
    assert "Too much." in json.loads((await quiet(workspace, run.id)).reply)["error"]
    assert paid(workspace.folder) == []


@pytest.mark.parametrize(("order", "status"), [("big", "waiting"), ("small", "completed")])
async def test_approval_can_depend_on_the_payload(build, order, status):
    main = flow(pay=pay(order, approval="{{ payload.order == 'big' }}"))
    assert (await (await build(tools=TOOLS, main=main)).run("main")).status == status


@pytest.mark.parametrize(
    "changed",
    [
        "",
        "@depute.tool\ndef send(amount: int): raise SystemExit('ran without its currency')",
        "@depute.tool\ndef send(amount: str, currency: str): raise SystemExit('ran with text')",
        "@depute.tool(read_only=True)\ndef send(amount: int, currency: str): raise SystemExit",
    ],
)
async def test_an_approved_call_does_not_run_if_its_tool_has_changed(build, changed):
    model = ScriptedModel(call("send", amount=5, currency="JPY"), obey)
    tools = "@depute.tool\ndef send(amount: int, currency: str): ..."
    main = flow(a=agent("send"), send=python("send", approval=True))
    workspace = await build(model, tools=tools, main=main)
    await workspace.run("main", "Hi")
    (workspace.folder / "tools.py").write_text(f"import depute\n{changed}")
    await workspace.reload()
    assert "has changed or gone" in (await answer(workspace, "approve")).reply


async def test_a_handoffs_form_is_checked_and_lands_in_vars(build):
    handoff = {"type": "handoff", "note": "About {{ message }}", "next": "e"}
    handoff["outputs"] = {"amount": {"type": "number"}}
    workspace = await build(main=flow(h=handoff, e=end("{{ steps.h.reply }} {{ vars.amount }}")))
    await workspace.run("main", "A7")
    task = await one_task(workspace)
    assert task.data == {"note": "About A7", "form": {"amount": {"type": "number"}}}
    with pytest.raises(DeputeError, match="amount"):
        await workspace.answer(task.id, "done", values={"amount": "lots"})
    assert (await answer(workspace, "done", "Pay", {"amount": "12"})).reply == "Pay 12"


async def test_tasks_time_out(build):
    main = flow(
        h={"type": "handoff", "timeout": 0.01, "on_timeout": "a"},
        a=agent("pay", instructions="call pay ask_operator ask_user", operator="o")
        | {"ask": True, "ask_timeout": 0.01},
        pay=pay("A", approval=True, approval_timeout=0.01),
        o={"type": "operator", "timeout": 0.01},
    )
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=main)
    run = await workspace.run("main", "Hi", conversation="c")

    async def reply():
        return (found := await workspace.runs.get(run.id)).ended_at and found.reply

    assert (await until(reply)).count("in time") == 3
    assert (paid(workspace.folder), await open_tasks(workspace)) == ([], [])


async def test_an_answer_after_the_deadline_is_refused_though_nothing_expired_it(
    build, monkeypatch
):
    monkeypatch.setattr(tasks, "any_due", lambda connection: False)
    workspace = await build(
        tools=TOOLS, main=flow(p=pay("A", approval=True, approval_timeout=0.01))
    )
    await workspace.run("main")
    task = await one_task(workspace)
    await until(lambda: time.time() > task.due_at)
    with pytest.raises(Conflict, match="in time"):
        await workspace.answer(task.id, "approve")


async def test_an_operator_answers_the_agents_question(build):
    main = flow(
        a=agent(instructions="call ask_operator", operator="o"), o={"type": "operator", "team": "t"}
    )
    workspace = await build(ScriptedModel(obey), main=main)
    await workspace.run("main", "Hi")
    task = await one_task(workspace)
    assert (task.kind, task.team, task.title) == ("question", "t", "Which?")
    with pytest.raises(DeputeError, match="reply"):
        await workspace.answer(task.id, "done")
    assert (await answer(workspace, "done", "The red one.")).reply == "The red one."


async def test_nothing_below_a_sync_call_waits_even_in_wait_mode(build):
    model = ScriptedModel(obey)
    leaf = flow(
        a=caller("pay", ask=True, operator="o"), pay=pay("A", approval=True), o={"type": "operator"}
    )
    child = flow(a=caller("leaf"), leaf=action("leaf", mode="wait"))
    workspace = await build(model, tools=TOOLS, main=SYNC, child=child, leaf=leaf)
    run = await workspace.run("main", "Hi", conversation="c")
    assert (run.status, "approval" in run.reply) == ("completed", True)
    assert [tool.name for tool in model.requests[2].tools] == ["pay"]
    assert (paid(workspace.folder), await open_tasks(workspace)) == ([], [])


async def test_a_handoff_in_sync_fails_its_run_and_siblings_finish(build):
    main = flow(a=caller("child", "pay"), child=action("child"), pay=pay("A"))
    child = flow(h={"type": "handoff"})
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=main, child=child)
    run = await workspace.run("main", "Hi")
    assert (await endings(workspace, run.id))[1] == ("child", "failed", "paused_in_sync")
    assert "paused_in_sync" in run.reply and run.reply.endswith("paid A")
    assert await open_tasks(workspace) == []


async def test_a_child_that_waits_and_then_fails_gives_its_parent_the_reason(build):
    child = flow(p=pay("A", approval=True, next="e"), e=end("{{ vars.missing }}"))
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=WAITS, child=child)
    await workspace.run("main", "Hi")
    run = await answer(workspace, "approve")
    error = json.loads(run.reply)["error"]
    assert "missing" in error and "Already done, so do not ask for it again: p." in error
    assert [step["ok"] for step in run.steps if step["kind"] == "tool"] == [False]


async def test_a_child_that_ends_on_data_gives_its_parent_the_data(build):
    workspace = await build(ScriptedModel(obey), main=WAITS, child=flow(h={"type": "handoff"}))
    await workspace.run("main", "Hi")
    run = await answer(workspace, "done", values={"amount": 0})
    assert json.loads(run.reply) == {"exit_reason": "ended", "variables": {"amount": 0}}


@pytest.mark.parametrize("order", [("A", "B"), ("B", "A")])
async def test_parallel_children_keep_their_results_in_whichever_order_they_end(build, order):
    main = flow(a=caller("x", "y"), x=action("x", mode="wait"), y=action("y", mode="wait"))
    x, y = (flow(a=caller("pay"), pay=pay(name, approval=True)) for name in "AB")
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=main, x=x, y=y)
    run = await workspace.run("main", "Hi", conversation="c")
    by_order = {task.data["payload"]["order"]: task for task in await open_tasks(workspace)}
    for name in order:
        await workspace.answer(by_order[name].id, "approve")
        run = await quiet(workspace, run.id)
    assert (run.reply, run.usage["model_calls"]) == ("paid A | paid B", 6)
    assert paid(workspace.folder) == list(order)
    assert await said(workspace) == ["Hi", HOLDING, (run.reply, "late")]


async def test_an_answer_is_acted_on_while_a_sibling_is_still_at_work(build):
    main = flow(a=caller("pay", "look"), pay=pay("A", approval=True), look=look("slow"))
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=main)
    release = hold(workspace.folder, "slow")
    running = asyncio.create_task(workspace.run("main", "Hi", conversation="c"))
    await workspace.answer((await one_task(workspace)).id, "approve")
    await until(lambda: paid(workspace.folder))
    release()
    assert (await running).reply == "paid A | saw slow"
    assert await said(workspace) == ["Hi", "paid A | saw slow"]
    assert lines(workspace.folder, "looks") == ["slow"]


async def test_an_answer_that_lands_as_the_tree_parks_is_not_missed(build, monkeypatch):
    def add_and_answer(connection, task, thread):
        add(connection, task, thread)
        tasks.answer(connection, task.id, {"decision": "approve", "reply": "", "by": "x"})

    add = tasks.add
    monkeypatch.setattr(tasks, "add", add_and_answer)
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=WAITS, child=APPROVED)
    runs = await asyncio.gather(*(workspace.run("main", "Hi") for _ in range(30)))
    assert {run.reply for run in runs} == {"paid A"}
    assert len(set(lines(workspace.folder, "ledger"))) == len(paid(workspace.folder)) == 30


async def test_the_next_message_answers_a_childs_question_and_returns_the_same_run(build):
    workspace = await build(ScriptedModel(obey), main=WAITS, child=ASKS)
    asked = await workspace.run("main", "Hi", conversation="c")
    assert (asked.status, asked.reply, await open_tasks(workspace)) == ("waiting", "Which?", [])
    for _ in range(2):
        run = await workspace.run("main", "Red", conversation="c", idempotency_key="k")
        assert (run.id, run.reply) == (asked.id, "Red")
    assert await said(workspace) == ["Hi", "Which?", "Red", "Red"]


async def test_questions_are_answered_oldest_first(build):
    model = ScriptedModel([call("ask_user", question=text) for text in ("One?", "Two?")], obey)
    workspace = await build(model, main=ASKS)
    replies = [(await workspace.run("main", text, conversation="c")).reply for text in "x12"]
    assert replies == ["One?", "Two?", "1 | 2"]


async def test_a_message_sent_right_after_an_answer_waits_its_turn(build):
    workspace = await build(ScriptedModel(obey), main=ASKS)
    await workspace.run("main", "Hi", conversation="c")
    async with reopen(workspace.folder, resume=False) as other:
        workspace.engine.leave()
        other.engine.defers = True  # so the answered run is still waiting when the next turn looks
        await other.run("main", "Red", conversation="c", wait=False)
        last = await other.run("main", "Status?", conversation="c", wait=False)
        await asyncio.sleep(0.1)
        other.engine.defers = False
        await quiet(other, last.id)
    assert (await said(workspace))[:5] == ["Hi", "Which?", "Red", "Red", "Status?"]


async def test_a_conversation_goes_on_while_a_run_waits(build):
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=WAITS, child=APPROVED)
    first = await workspace.run("main", "Hi", conversation="c")
    second = await workspace.run("main", "Status?", conversation="c")
    assert second.id != first.id and "approval of pay, waiting" in second.reply
    await answer(workspace, "approve")
    assert await said(workspace) == ["Hi", HOLDING, "Status?", second.reply, ("paid A", "late")]
    assert "pending" not in (await workspace.run("main", "Status?", conversation="c")).reply


async def test_a_restart_between_two_waits_does_not_repeat_the_holding_message(tmp_path):
    main = flow(h={"type": "handoff", "next": "l"}, l=look("A", next="i"), i={"type": "handoff"})
    write_workspace(tmp_path, tools=TOOLS, main=main)
    release = hold(tmp_path, "A")
    async with reopen(tmp_path) as workspace:
        run = await workspace.run("main", "Hi", conversation="c", draft=True)
        await workspace.answer((await one_task(workspace)).id, "done")
        await until(lambda: lines(tmp_path, "looks"))
    release()
    async with reopen(tmp_path) as workspace:
        assert (await quiet(workspace, run.id)).status == "waiting"
        assert await said(workspace) == ["Hi", HOLDING]


async def test_a_waiting_run_holds_no_task_or_memory(build):
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=WAITS, child=APPROVED)
    ids = {(await workspace.run("main", "Hi", conversation=str(n))).id for n in range(5)}
    gc.collect()
    assert not [found for found in gc.get_objects() if type(found) is Tree and found.id in ids]
    assert (workspace.engine.trees, workspace.engine.wanted) == ({}, set())
