"""Who is asked, what the user is told meanwhile, and what a flow learns of the answer."""

import pytest

from depute.testing import ScriptedModel
from tests.engine.desk import HOLDING, TOOLS, answer, caller, obey, one_task, paid, pay
from tests.support.files import action, end, flow

MANAGER = "{{ ctx.manager }}"
ASKERS = {
    "approval": flow(pay=pay("A", approval=True, team=MANAGER)),
    "handoff": flow(review={"type": "handoff", "team": MANAGER}),
    "question": flow(
        a={"type": "agent", "instructions": "call ask_operator", "operator": "desk"},
        desk={"type": "operator", "team": MANAGER},
    ),
}


@pytest.mark.parametrize("kind", ASKERS)
async def test_a_team_may_depend_on_the_run(build, kind):
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=ASKERS[kind])
    await workspace.run("main", "Hi", ctx={"manager": "mira"})
    task = await one_task(workspace)
    assert (task.kind, task.team) == (kind, "mira")


@pytest.mark.parametrize("ctx", [{}, {"manager": None}, {"manager": ["a", "b"]}])
async def test_a_team_with_no_one_name_fails_the_step_and_asks_nobody(build, ctx):
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=ASKERS["approval"])
    run = await workspace.run("main", "Hi", ctx=ctx)
    assert (run.status, await workspace.open_tasks(), paid(workspace.folder)) == ("failed", [], [])
    assert ('"team" must give one name' if ctx else "ctx.manager") in run.error


async def test_an_unknown_outcome_is_asked_about_even_if_its_team_has_no_value(build):
    tools = "@depute.tool\ndef pay(order: str):\n    raise TimeoutError"
    workspace = await build(ScriptedModel(obey), tools=tools, main=flow(pay=pay("A", team=MANAGER)))
    assert (await workspace.run("main", "Hi")).status == "waiting"
    task = await one_task(workspace)
    assert (task.kind, task.team) == ("uncertain", None)


@pytest.mark.parametrize(("decision", "reason"), [("reject", "rejected"), ("approve", "error")])
async def test_a_flow_can_tell_a_rejection_from_a_failure(build, decision, reason):
    tools = "@depute.tool\ndef pay(order: str):\n    raise ValueError('Billing is down.')"
    main = flow(pay=pay("A", approval=True, on_error="why"), why=end("{{ steps.pay.reason }}"))
    workspace = await build(ScriptedModel(obey), tools=tools, main=main)
    await workspace.run("main", "Hi")
    assert (await answer(workspace, decision)).reply == reason


async def test_a_rejection_that_ends_the_run_is_its_exit_reason(build):
    main = flow(pay=pay("A", approval=True))
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=main)
    await workspace.run("main", "Hi")
    run = await answer(workspace, "reject")
    assert (run.status, run.exit_reason) == ("failed", "rejected")


@pytest.mark.parametrize(
    ("root", "child", "told"),
    [
        (None, None, HOLDING),
        (None, "Asking.", "Asking."),
        ("Wait.", "Asking.", "Wait."),
    ],
)
async def test_the_nearest_holding_message_that_is_set_is_used(build, root, child, told):
    workspace = await build(
        ScriptedModel(obey),
        tools=TOOLS,
        main=flow({"holding": root}, a=caller("child"), child=action("child", mode="wait")),
        child=flow({"holding": child}, pay=pay("A", approval=True)),
    )
    assert (await workspace.run("main", "Hi")).reply == told
