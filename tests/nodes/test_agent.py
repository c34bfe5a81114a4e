import json

import pytest

from depute.core.chat import ModelReply
from depute.testing import ScriptedModel, call
from tests.support.chat_server import call as wire_call
from tests.support.chat_server import chat_server, script
from tests.support.files import action, agent, end, flow, model_at, python

TOOLS = '''
import datetime

@depute.tool(read_only=True)
async def quote(amount: int, day: datetime.date | None = None, json: bool = False) -> dict:
    """Prices an amount.

    Args:
        amount: In rupees.
    """
    return {"double": amount * 2, "weekday": day and day.strftime("%A"), "day": day}
'''
QUOTING = flow(a=agent("quote"), quote=python("quote"))


async def test_a_python_tool_is_described_by_its_hints_and_gets_real_types(build):
    model = ScriptedModel(call("quote", amount="21", day="2027-01-02"), "ok")
    run = await (await build(model, tools=TOOLS, main=QUOTING)).run("main", "Hi")
    [tool] = model.requests[0].tools
    assert (tool.description, tool.parameters["required"]) == ("Prices an amount.", ["amount"])
    assert tool.parameters["properties"]["amount"] == {
        "type": "integer",
        "description": "In rupees.",
    }
    assert run.steps[3]["output"] == {"double": 42, "weekday": "Saturday", "day": "2027-01-02"}


@pytest.mark.parametrize(
    ("mistake", "told"),
    [
        (wire_call("qoute", {}), 'no tool of that name. Did you mean "quote"?'),
        (wire_call("quote", '{"amount": '), "not JSON"),
        (wire_call("quote", "[1]"), "one JSON object"),
        (wire_call("quote", {}), '"amount" is required'),
        (wire_call("quote", {"amount": [1]}), 'Field "amount": the value is not of type "integer"'),
        (wire_call("quote", {"amount": 1, "days": "2027-01-02"}), 'Did you mean "day"?'),
        (wire_call("quote", {"amount": 1, "day": "soon"}), '"day" should be a valid date'),
    ],
)
async def test_a_models_mistake_goes_back_to_it_and_its_next_try_works(build, mistake, told):
    async with chat_server(script(mistake, wire_call("quote", {"amount": 1}), "Two.")) as server:
        workspace = await build(models={}, config=model_at(server.url), tools=TOOLS, main=QUOTING)
        run = await workspace.run("main", "Hi")
    assert told in json.loads(server.requests[1]["messages"][-1]["content"])["error"]
    assert [step["ok"] for step in run.steps if step["kind"] == "tool"] == [False, True]
    assert run.reply == "Two."


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (ModelReply("Half a", [call("quote", amount=1)], "length"), "token_limit"),
        (ModelReply("No.", finish="refusal"), "refused"),
        (" \n", "empty_reply"),
    ],
)
async def test_an_unusable_reply_fails_the_run_and_its_calls_are_not_run(build, reply, reason):
    run = await (await build(ScriptedModel(reply), tools=TOOLS, main=QUOTING)).run("main", "Hi")
    assert (run.status, run.exit_reason, run.reply) == ("failed", reason, None)
    assert [step["kind"] for step in run.steps] == ["trigger", "agent", "model"]


async def test_an_agent_that_never_replies_stops_at_max_steps(build):
    main = flow(a=agent("quote", max_steps=3), quote=python("quote"))
    model = ScriptedModel(lambda _: call("quote", amount=1))
    run = await (await build(model, tools=TOOLS, main=main)).run("main", "Hi")
    assert (run.exit_reason, len(model.requests)) == ("max_steps", 3)


@pytest.mark.parametrize(
    ("message", "input", "prompt"),
    [
        ("Hi", {}, "Hi"),
        ("Hi", {"é": 1}, 'Hi\n\n{"é":1}'),
        ("", {"a": 1}, '{"a":1}'),
        ("", {}, "Begin."),
    ],
)
async def test_the_default_prompt(build, message, input, prompt):
    model = ScriptedModel("ok")
    await (await build(model, main=flow(a=agent()))).run("main", message, input=input)
    assert [m.content for m in model.requests[0].messages] == [prompt]


async def test_model_and_personality_nodes_shape_the_request(build):
    main = flow(
        a=agent(instructions="Serve {{ ctx.name }}.", model="m", personality="p"),
        m={"type": "model", "use": "strong", "temperature": 0, "max_tokens": 50},
        p={"type": "personality", "tone": "warm", "language": "Hindi"},
    )
    strong = ScriptedModel("ok")
    await (await build(models={"strong": strong}, main=main)).run(
        "main", "Hi", ctx={"name": "{{ x }}"}
    )
    [request] = strong.requests
    assert request.system == "Serve {{ x }}.\n\nTone: warm\nReply in: Hindi"
    assert (request.temperature, request.max_tokens) == (0, 50)


async def test_declared_outputs_must_be_filled_and_come_back_with_the_reply(build):
    outputs = {"score": {"type": "integer"}, "tier": {"enum": ["a", "b"], "default": "a"}}
    model = ScriptedModel(
        call("child"),
        "Too early.",
        call("set_outputs", score="high"),
        call("set_outputs", score="7"),
        "Scored.",
        lambda request: request.messages[-1].content,
    )
    front = flow(a=agent("child"), child=action("child"))
    workspace = await build(model, front=front, child=flow(a=agent(outputs=outputs)))
    run = await workspace.run("front", "Hi")
    assert json.loads(run.reply) == {"reply": "Scored.", "outputs": {"score": 7, "tier": "a"}}
    assert run.steps[3]["result"]["variables"] == {"score": 7, "tier": "a"}


async def test_a_failed_agent_follows_on_error(build):
    main = flow(a=agent(on_error="sorry"), sorry=end("{{ steps.a.error }}", reason="degraded"))
    run = await (await build(ScriptedModel(""), main=main)).run("main", "Hi")
    assert (run.status, run.exit_reason, run.reply) == (
        "completed",
        "degraded",
        "The model's reply was empty.",
    )


async def test_a_key_that_a_model_service_echoes_is_scrubbed_even_in_mid_stream(build):
    key = "sk-very secret-0123"
    async with chat_server(script(f"Your key is {key}, yes")) as server:
        config = model_at(server.url)
        config["models"]["default"]["api_key"] = key
        workspace = await build(models={}, config=config, main=flow(a=agent()))
        events = [event async for event in workspace.stream("main", "Hi")]
    streamed = "".join(event["text"] for event in events if event["type"] == "text")
    assert streamed == events[-1]["reply"] == "Your key is [secret], yes"
