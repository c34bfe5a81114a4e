"""Cancels, budgets and time limits."""

import asyncio

import pytest

from depute.core.chat import ModelReply
from depute.core.errors import Conflict
from depute.nodes.python import Python
from depute.store import runs
from depute.testing import ScriptedModel, call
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
)
from tests.support.files import action, agent, flow, write_workspace
from tests.support.waiting import until

WAITS = flow(a=caller("child"), child=action("child", mode="wait"))
BOTH = flow(a=caller("x", "y"), x=action("x", mode="wait"), y=action("y", mode="wait"))
APPROVED = flow(a=caller("pay"), pay=pay("A", approval=True))
CANCELLED = ("cancelled", "cancelled")


async def assert_all_closed(workspace, run_id):
    steps = [step for run in await workspace.runs.tree(run_id) for step in run.steps]
    assert [step["key"] for step in steps if "ok" not in step] == []
    assert await open_tasks(workspace) == []


async def test_cancelling_a_waiting_tree_ends_all_of_it_and_closes_its_tasks(build):
    main = flow(failing=agent(on_error="a"), a=caller("child"), child=action("child", mode="wait"))
    workspace = await build(ScriptedModel("", obey), tools=TOOLS, main=main, child=APPROVED)
    run = await workspace.run("main", "Hi", conversation="c")
    task = await one_task(workspace)
    assert (await workspace.runs.cancel(run.id)).status == "cancelled"
    assert await endings(workspace, run.id) == [("main", *CANCELLED), ("child", *CANCELLED)]
    await assert_all_closed(workspace, run.id)
    with pytest.raises(Conflict, match="closed"):
        await workspace.answer(task.id, "approve")


async def test_the_next_turn_is_told_that_a_cancelled_wait_is_over(build):
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=APPROVED)
    await workspace.runs.cancel((await workspace.run("main", "Hi", conversation="c")).id)
    assert "no longer pending" in (await workspace.run("main", "Status?", conversation="c")).reply


async def test_a_cancelled_child_leaves_its_waiting_sibling_alone(build):
    other = flow(h={"type": "handoff"})
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=BOTH, x=other, y=APPROVED)
    run = await workspace.run("main", "Hi")
    child = (await workspace.runs.tree(run.id))[1]
    assert (await workspace.runs.cancel(child.id)).status == "cancelled"
    assert (await quiet(workspace, run.id)).status == "waiting"
    error, result = (await answer(workspace, "approve")).reply.split(" | ")
    assert ("ended cancelled" in error, result) == (True, "paid A")


async def test_a_cancel_that_lands_as_the_child_returns_allows_no_further_model_call(build):
    async def childs_reply(request):
        cancels.append(asyncio.create_task(workspace.runs.cancel(*workspace.engine.trees)))
        await asyncio.sleep(0)
        return "Done."

    cancels, model = [], ScriptedModel(call("child"), childs_reply, "Too late.")
    workspace = await build(model, main=WAITS, child=flow(a=agent()))
    run = await workspace.run("main", "Hi")
    assert (run.status, (await cancels[0]).status, run.reply) == (*CANCELLED, None)
    assert len(model.requests) == 2
    assert (await quiet(workspace, run.id)).status == "cancelled"


async def test_a_child_cancelled_from_another_process_never_becomes_a_success(build):
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=WAITS, child=flow(p=pay("A")))
    release = hold(workspace.folder, "A")
    run = await workspace.run("main", "Hi", wait=False)
    await until(lambda: paid(workspace.folder))
    async with reopen(workspace.folder) as other:
        child = (await other.runs.tree(run.id))[1]
        cancelling = asyncio.create_task(other.runs.cancel(child.id))
        await until(lambda: workspace.engine.trees[run.id].cancelled)
        release()
        child = await cancelling
    assert (child.status, child.steps[-1]["output"]) == ("cancelled", "paid A")
    assert "do not ask for it again: p" in (await quiet(workspace, run.id)).reply


async def test_a_cancel_stored_while_no_process_runs_is_honoured_on_resume(tmp_path):
    write_workspace(
        tmp_path, tools=TOOLS, main=WAITS, child=flow(l=look("A", next="p"), p=pay("A"))
    )
    release = hold(tmp_path, "A")
    async with reopen(tmp_path) as workspace:
        run = await workspace.run("main", "Hi", draft=True, wait=False)
        await until(lambda: lines(tmp_path, "looks"))
        workspace.engine.leave()
        await workspace.database.write(runs.cancel, run.id)
    release()
    async with reopen(tmp_path) as workspace:
        assert (await quiet(workspace, run.id)).status == "cancelled"
        await assert_all_closed(workspace, run.id)
    assert paid(tmp_path) == []


async def test_a_budget_passed_in_one_branch_ends_the_branch_that_waits(build):
    async def script(request):
        if request.system != "costly":
            return obey(request)
        await one_task(workspace)
        return ModelReply("Long.", output_tokens=101)

    config, x = {"limits": {"tokens": 100}}, flow(a=agent(instructions="costly"))
    model = ScriptedModel(script)
    workspace = await build(model, config=config, tools=TOOLS, main=BOTH, x=x, y=APPROVED)
    run = await workspace.run("main", "Hi")
    assert {ending[1:] for ending in await endings(workspace, run.id)} == {("failed", "budget")}
    await assert_all_closed(workspace, run.id)


async def test_model_calls_are_counted_across_a_wait_failed_ones_too(build):
    main = flow(a=agent(on_error="h"), h={"type": "handoff", "next": "b"}, b=agent())
    model = ScriptedModel()
    workspace = await build(model, config={"limits": {"model_calls": 1}}, main=main)
    await workspace.run("main", "Hi")
    assert ((await answer(workspace, "done")).exit_reason, len(model.requests)) == ("budget", 1)


async def test_the_seconds_limit_lets_an_effect_in_flight_finish(build):
    main = flow(p=pay("A", next="q"), q=pay("B"))
    workspace = await build(config={"limits": {"seconds": 1}}, tools=TOOLS, main=main)
    release = hold(workspace.folder, "A")
    run = await workspace.run("main", wait=False)
    await until(lambda: workspace.engine.trees[run.id].live[run.id].stopped)
    release()
    run = await quiet(workspace, run.id)
    assert (run.exit_reason, run.steps[-1]["output"]) == ("budget", "paid A")
    assert paid(workspace.folder) == ["A"]


async def test_a_workflows_timeout_does_not_count_waiting_even_while_its_tree_is_busy(build):
    main = flow(
        a=caller("child", "look"), child=action("child", mode="wait", timeout=1), look=look("slow")
    )
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=main, child=APPROVED)
    release = hold(workspace.folder, "slow")
    await workspace.run("main", "Hi", wait=False)
    await one_task(workspace)
    await asyncio.sleep(1.2)
    release()
    assert (await answer(workspace, "approve")).reply == "paid A | saw slow"


async def test_a_workflows_timeout_adds_up_across_waits(build):
    async def slowly(request):
        if request.system != "slow":
            return obey(request)
        await asyncio.sleep(0.9)
        return "Thought."

    think = agent(instructions="slow")
    child = flow(a=think | {"next": "h"}, h={"type": "handoff", "next": "b"}, b=think)
    main = flow(a=caller("child"), child=action("child", mode="wait", timeout=1.7))
    workspace = await build(ScriptedModel(slowly), main=main, child=child)
    await workspace.run("main", "Hi")
    assert "did not finish within 1.7 seconds" in (await answer(workspace, "done")).reply


async def test_time_in_line_behind_another_turn_is_not_running_time(build):
    main = flow(
        c={"type": "condition", "branches": [{"name": "b", "if": "{{ message == 'Pay' }}"}]},
        p=pay("A"),
        h={"type": "handoff"},
    )
    main["nodes"]["c"]["branches"][0]["next"], main["nodes"]["c"]["else"] = "p", "h"
    workspace = await build(config={"limits": {"seconds": 1}}, tools=TOOLS, main=main)
    release = hold(workspace.folder, "A")
    await workspace.run("main", "Pay", conversation="c", wait=False)
    await workspace.run("main", "Hi", conversation="c", wait=False)
    await asyncio.sleep(1.2)
    release()
    assert (await answer(workspace, "done")).status == "completed"


async def test_a_cancel_ends_all_below_an_agent_whose_tools_must_be_listed_again(
    build, monkeypatch
):
    async def listed(self, run):
        return await run.read(lambda: tools(self, run), None)

    tools = Python.tools
    monkeypatch.setattr(Python, "tools", listed)  # as a server's tools are
    monkeypatch.setattr(Python, "listing_seconds", 0)
    main = flow(a=caller("child", "pay"), child=action("child", mode="wait"))
    main["nodes"]["pay"] = pay("B", timeout=0.05)
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=main, child=APPROVED)
    hold(workspace.folder, "B")
    run = await workspace.runs.cancel((await workspace.run("main", "Hi")).id)
    assert await endings(workspace, run.id) == [("main", *CANCELLED), ("child", *CANCELLED)]
    assert [step["reason"] for step in run.steps if step.get("effect")] == ["uncertain"]
    await assert_all_closed(workspace, run.id)
