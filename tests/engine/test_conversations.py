import asyncio

import pytest

import depute
from depute.core.errors import Conflict, NotFound
from depute.engine import turns
from depute.testing import ScriptedModel, call
from tests.support.files import agent, end, flow, python

CHAT = flow(a=agent())


def contents(request):
    return [message.content for message in request.messages]


async def test_turns_run_in_order_even_from_two_processes(build):
    async def script(request):
        await asyncio.sleep(0.02)
        return f"after {len(request.messages)}"

    first = await build(ScriptedModel(script), main=CHAT)
    models = {"default": ScriptedModel(script)}
    async with depute.Workspace(first.folder, models=models, temporary=False) as second:
        runs = [
            await w.run("main", str(n), conversation="c", wait=False)
            for n, w in enumerate([first, second] * 2)
        ]
        await second.runs.idle(runs[-1].id)
    said = [message["content"] for message in await first.conversations.messages("main", "c")]
    assert said == ["0", "after 1", "1", "after 3", "2", "after 5", "3", "after 7"]


async def test_a_conversation_keeps_its_first_ctx(build):
    workspace = await build(main=flow(e=end("{{ ctx.a }}")), other=flow(e=end("{{ ctx.a }}")))
    await workspace.run("main", "Hi", conversation="c", ctx={"a": 1, "b": 2})
    assert (await workspace.run("main", "Hi", conversation="c")).reply == "1"
    assert (await workspace.run("main", "Hi", conversation="c", ctx={"b": 2, "a": 1})).reply == "1"
    assert (await workspace.run("other", "Hi", conversation="c", ctx={"a": 5})).reply == "5"
    with pytest.raises(Conflict, match="different ctx"):
        await workspace.run("main", "Hi", conversation="c", ctx={"a": 2})


async def test_after_a_failed_turn_the_agent_is_told_what_was_already_done(build):
    tools = """
    @depute.tool
    def pay() -> str:
        return "paid"
    """
    model = ScriptedModel(call("pay"), "", "It is paid.")
    workspace = await build(model, tools=tools, main=flow(a=agent("pay"), pay=python("pay")))
    assert (await workspace.run("main", "Pay me", conversation="c")).status == "failed"
    assert (await workspace.run("main", "Well?", conversation="c")).reply == "It is paid."
    assert model.requests[-1].system.endswith("do not ask for it again: pay.")
    said = [message["content"] for message in await workspace.conversations.messages("main", "c")]
    assert said == ["Pay me", "Well?", "It is paid."]


async def test_a_long_conversation_is_trimmed_by_whole_turns(build, monkeypatch):
    monkeypatch.setattr(turns, "MAX_MESSAGES", 5)
    model = ScriptedModel(lambda request: "ok")
    workspace = await build(model, main=CHAT)
    for n in range(5):
        await workspace.run("main", str(n), conversation="c")
    assert contents(model.requests[-1]) == ["2", "ok", "3", "ok", "4"]


async def test_erasing_stops_and_deletes_its_runs_and_no_others(build):
    workspace = await build(
        ScriptedModel("kept", "ok", lambda _: asyncio.Event().wait()), main=CHAT
    )
    kept = await workspace.run("main", "Hi", conversation="other")
    await workspace.run("main", "Hi", conversation="c")
    await workspace.run("main", "Slow", conversation="c", wait=False)
    await workspace.conversations.erase("main", "c")
    assert [run.id for run in (await workspace.runs.search()).items] == [kept.id]
    with pytest.raises(NotFound):
        await workspace.conversations.messages("main", "c")


async def test_the_same_idempotency_key_gives_the_same_run(build):
    model = ScriptedModel("once")
    workspace = await build(model, main=CHAT)
    runs = await asyncio.gather(
        *(workspace.run("main", "Hi", idempotency_key="k") for _ in range(5))
    )
    assert {(run.id, run.reply) for run in runs} == {(runs[0].id, "once")}
    with pytest.raises(Conflict, match="different request"):
        await workspace.run("main", "Other", idempotency_key="k")
    assert len(model.requests) == 1


@pytest.mark.parametrize("name", ["a/b", "..", "a\x00"])
async def test_a_name_that_no_address_could_reach_is_refused(build, name):
    with pytest.raises(depute.DeputeError, match="goes into addresses"):
        await (await build(main=CHAT)).run("main", "Hi", conversation=name)
