import pytest

from depute import DeputeError
from depute.core.values import digest
from depute.store import versions
from tests.support.files import action, end, flow, python

GRADING = """
format: 1
inputs:
  amount: {type: number}
nodes:
  start: {type: trigger, next: size}
  size:
    type: condition
    branches:
      - {name: large, if: "{{ input.amount > 1000 }}", next: big}
      - {name: positive, if: "{{ input.amount > 0 }}", next: small}
    else: none
  big: {type: end, reply: Large., reason: escalated}
  small: {type: end, reply: "{{ input.amount }} it is."}
  none: {type: end}
"""


@pytest.mark.parametrize(
    ("amount", "branch", "reply", "reason"),
    [
        (5000, "large", "Large.", "escalated"),
        ("9", "positive", "9 it is.", "replied"),
        (0, "else", None, "ended"),
    ],
)
async def test_the_first_true_branch_wins_and_is_recorded(build, amount, branch, reply, reason):
    run = await (await build(main=GRADING)).run("main", input={"amount": amount})
    assert [step["kind"] for step in run.steps] == ["trigger", "condition", "end"]
    assert (run.steps[1]["branch"], run.reply, run.exit_reason) == (branch, reply, reason)


@pytest.mark.parametrize(
    ("input", "told"),
    [
        ({}, '"amount" is required'),
        ({"amount": "lots"}, '"amount"'),
        ({"amont": 1}, 'mean "amount"'),
    ],
)
async def test_wrong_input_is_refused_before_a_run_exists(build, input, told):
    workspace = await build(main=GRADING)
    with pytest.raises(DeputeError, match=told):
        await workspace.run("main", input=input)
    assert (await workspace.runs.search()).items == []


@pytest.mark.parametrize(("laps", "status"), [(10, "completed"), (10_000, "failed")])
async def test_a_flow_may_loop_up_to_the_limit(build, laps, status):
    test = {"name": "again", "if": "{{ vars.n < input.laps }}", "next": "count"}
    main = flow(
        count={"type": "set", "vars": {"n": "{{ vars.n|default(0) + 1 }}"}, "next": "more"},
        more={"type": "condition", "branches": [test]},
    )
    run = await (await build(main=main)).run("main", input={"laps": laps})
    assert (run.status, len(run.steps)) == (status, min(1 + 2 * laps, 1000))


async def test_a_failed_step_fails_the_run_unless_it_has_on_error(build):
    tools = """
    import asyncio

    @depute.tool(read_only=True)
    async def slow() -> None:
        await asyncio.sleep(60)
    """
    workspace = await build(
        tools=tools,
        bare=flow(slow=python("slow", timeout=0.01)),
        guarded=flow(
            slow=python("slow", timeout=0.01, on_error="e"), e=end("{{ steps.slow.error }}")
        ),
    )
    assert (await workspace.run("bare")).error.startswith('At "slow": "slow" failed. There was no')
    assert (await workspace.run("guarded")).reply == "There was no answer within 0.01 seconds."


async def test_a_tool_cannot_change_the_shared_context(build):
    tools = """
    @depute.tool
    def spoil(data: dict) -> None:
        data["tags"].append("spoiled")
    """
    spoil = python("spoil", inputs={"data": {"variable": "{{ ctx }}"}}, next="e")
    workspace = await build(tools=tools, main=flow(spoil=spoil, e=end("{{ ctx.tags }}")))
    run = await workspace.run("main", ctx={"tags": []})
    assert (run.reply, run.steps[1]["input"]) == ("[]", {"data": {"tags": []}})


async def test_a_published_version_never_runs_without_a_field_that_no_longer_reads(build):
    workspace = await build()
    text = "nodes: {start: {type: trigger, next: e}, e: {type: end, reply: '{{ x. }}'}}"

    def store(connection):
        versions.save_sources(connection, {digest(text): text})
        versions.publish(connection, {"old": digest(text)}, versions.generation(connection))

    await workspace.database.write(store)
    with pytest.raises(DeputeError, match="does not parse"):
        await workspace.run("old")


async def test_a_direct_call_in_the_flow_gives_the_run_its_reply(build):
    workspace = await build(
        main=flow(call=action("child", direct=True)), child=flow(e=end("Paid."))
    )
    assert (await workspace.run("main")).reply == "Paid."
