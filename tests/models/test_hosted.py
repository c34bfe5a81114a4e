"""OpenAI, Anthropic, Google and Bedrock, through their real SDKs to loopback stand-ins."""

import base64
import json
import sys

import pytest

from depute.core.chat import Message, ModelError, ToolSpec
from depute.core.config import read_config
from tests.models.asking import (
    AWKWARD_TOOLS,
    HELLO,
    LOOKUP,
    Sink,
    answered,
    ask,
    request,
    untidy_history,
)
from tests.models.stand_ins import (
    KEY,
    SIGNATURE,
    Anthropic,
    Bedrock,
    Google,
    OpenAI,
    Turn,
    stand_in,
)
from tests.support.chat_server import Raw, script

pytest.importorskip("pydantic_ai")

LOOKING = Turn("Looking.", [("lookup", {"id": "A1"}), ("lookup", {"id": "B2"})])


@pytest.fixture(autouse=True)
def no_cloud_account(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(params=[OpenAI, Anthropic, Google, Bedrock])
def provider(request):
    return request.param()


@pytest.fixture(params=["whole", "streamed"])
def sink(request):
    return Sink() if request.param == "streamed" else None


async def test_a_tool_turn_comes_back_with_its_reasoning(provider, sink):
    answers = script(LOOKING, Turn("Both found."))
    async with stand_in(provider, answers, headers={"X-Team": "blue"}) as (server, config):
        first = await ask(config, request(temperature=0.2, max_tokens=4321), sink)
        results = answered(first, "shipped", '{"error": "No such order."}')
        second = await ask(config, request(HELLO, *results), sink)

    assert (first.text, first.finish, first.model) == ("Looking.", "stop", provider.model)
    assert (first.input_tokens, first.output_tokens) == (10, 5)
    assert [(c["name"], json.loads(c["arguments"])) for c in first.calls] == LOOKING.calls
    assert (second.text, list(second.calls)) == ("Both found.", [])
    assert sink is None or "".join(sink.pieces) == "Looking.Both found."
    assert KEY in server.headers[0][provider.key_header]
    assert server.headers[0]["X-Team"] == "blue"
    asked, told = map(json.dumps, server.requests)
    assert "4321" in asked and asked.count("Be brief.") == told.count("Be brief.") == 1
    assert SIGNATURE in told or SIGNATURE.replace("/", "_").replace("+", "-") in told
    assert "shipped" in told
    assert told.count('error\\"') + told.count('"error":') == 1  # wrapped once, not twice


async def test_an_untidy_foreign_history_and_awkward_tools_are_accepted(provider):
    async with stand_in(provider, script(Turn("Fine."))) as (server, config):
        reply = await ask(config, request(*untidy_history(), tools=[LOOKUP, *AWKWARD_TOOLS]))
        await ask(config, request(HELLO, Message("assistant", "Hi."), tools=[]))

    sent = json.dumps(server.requests[0])
    assert reply.text == "Fine."
    assert "FOREIGN" not in sent and "orphan" not in sent
    order = ["How can I help?", "Hello.", "Two orders", "first", "second", "third", "Well?"]
    assert sorted(order, key=sent.index) == order


@pytest.mark.parametrize("finish", ["length", "refusal"])
async def test_calls_in_an_unfinished_reply_are_dropped(provider, sink, finish):
    async with stand_in(provider, script(Turn("I", LOOKING.calls, finish))) as (_, config):
        reply = await ask(config, sink=sink)
    assert (reply.finish, list(reply.calls)) == (finish, [])


async def test_a_malformed_turn_is_asked_for_again(provider, sink):
    answers = script(Turn("", LOOKING.calls, "malformed"), Turn("Fine."))
    async with stand_in(provider, answers) as (_, config):
        reply = await ask(config, sink=sink)
    assert (reply.text, list(reply.calls)) == ("Fine.", [])


@pytest.mark.parametrize("dropped", [False, True])
async def test_a_stream_that_just_ends_is_taken_back_and_retried(provider, dropped):
    sink = Sink()
    half = provider.render(Turn("Half a", cut=True), {"stream": True}, "converse-stream")
    half.drop = dropped
    async with stand_in(provider, script(half, Turn("Whole."))) as (_, config):
        reply = await ask(config, sink=sink)
    assert (reply.text, "".join(sink.pieces), sink.resets) == ("Whole.", "Whole.", 1)


@pytest.mark.parametrize("status", [429, 503])
async def test_a_busy_provider_is_tried_four_times_and_no_more(provider, sink, status):
    async with stand_in(provider, script(provider.error(status, "Busy.", {}))) as (server, config):
        with pytest.raises(ModelError, match=rf'Tried 4 times. It answered {status}: "Busy."'):
            await ask(config, sink=sink)
    assert len(server.requests) == 4


async def test_a_long_retry_after_is_read(provider):
    busy = provider.error(429, "Busy.", {"Retry-After": "3600"})
    async with stand_in(provider, script(busy)) as (_, config):
        with pytest.raises(ModelError, match="a wait of 3600 seconds"):
            await ask(config)


async def test_billing_and_key_failures_are_final(provider):
    answers = script(provider.billing, provider.error(401, f"Bad key {KEY}.", {}))
    async with stand_in(provider, answers) as (server, config):
        with pytest.raises(ModelError, match=r"Pay up.*Check its billing"):
            await ask(config)
        with pytest.raises(ModelError, match=r'Bad key \*\*\*.*"api_key"'):
            await ask(config)
    assert len(server.requests) == 2


async def test_a_redirect_is_not_followed(provider):
    moved = Raw({}, 307, {"Location": "/elsewhere"})
    async with stand_in(provider, script(moved)) as (server, config):
        with pytest.raises(ModelError):
            await ask(config)
    assert "/elsewhere" not in server.paths


async def test_a_page_that_is_no_reply_is_a_model_error(provider, sink):
    page = Raw(b"<html>Sign in</html>", headers={"Content-Type": "text/html"})
    async with stand_in(provider, script(page)) as (_, config):
        with pytest.raises(ModelError, match='Model "default"'):
            await ask(config, sink=sink)


async def test_a_server_that_is_gone_is_named_without_its_password(provider):
    async with stand_in(provider, script(Turn())) as (server, config):
        config = config.model_copy(update={"base_url": server.url.replace("//", "//me:pw1@")})
    with pytest.raises(ModelError, match=r"Tried 4 times.*127\.0\.0\.1") as raised:
        await ask(config)
    assert "pw1" not in str(raised.value)


async def test_gemini_gets_plain_parameter_names_and_the_tool_its_own():
    item = {"type": "object", "properties": {"unit.price": {"type": "number"}}}
    properties = {
        "order-id": {"type": "string"},
        "order_id": {"type": "string"},
        "2nd": {"type": "array", "items": item},
    }
    tool = ToolSpec("save", "Saves.", {"properties": properties, "required": ["order-id"]})
    aliased = {"order_id_": "a", "order_id": "b", "_2nd": [{"unit_price": 3}]}
    async with stand_in(Google(), script(Turn("", [("save", aliased)]))) as (server, config):
        reply = await ask(config, request(tools=[tool]))
        await ask(config, request(HELLO, *answered(reply, "ok"), tools=[tool]))
        reply.echo = None
        await ask(config, request(HELLO, *answered(reply, "ok"), tools=[tool]))

    arguments = json.loads(reply.calls[0]["arguments"])
    assert arguments == {"order-id": "a", "order_id": "b", "2nd": [{"unit.price": 3}]}
    own, foreign = (body["contents"][1]["parts"][0] for body in server.requests[1:])
    assert own["functionCall"]["args"] == foreign["functionCall"]["args"] == aliased
    assert base64.b64decode(foreign["thoughtSignature"]) == b"skip_thought_signature_validator"


@pytest.mark.parametrize("claude", [Anthropic, Bedrock])
async def test_claude_gets_legal_parameter_names_and_the_tool_its_own(claude, sink):
    own = {"$top": "a", "filter[id]": "b", "金额": "c", "order-id": "d", "x" * 65: "e"}
    aliased = {"_top": "a", "filter_id_": "b", "__": "c", "order-id": "d", "x" * 56: "e"}
    tool = ToolSpec("find", "Finds.", {"properties": {name: {"type": "string"} for name in own}})
    async with stand_in(claude(), script(Turn("", [("find", aliased)]))) as (server, config):
        reply = await ask(config, request(tools=[tool]), sink)
    assert json.loads(reply.calls[0]["arguments"]) == own
    assert json.dumps("金额") in json.dumps(server.requests[0])


async def test_claude_drops_thinking_that_was_bound_to_another_prompt():
    claude = Anthropic()
    stale = claude.error(400, "The block is bound to a different conversation.", {})
    async with stand_in(claude, script(LOOKING, stale, Turn("Done."))) as (server, config):
        first = await ask(config)
        reply = await ask(config, request(HELLO, *answered(first, "a", "b"), tools=AWKWARD_TOOLS))
    assert reply.text == "Done."
    binding = server.requests[-1]["thinking"]["block_binding"]
    assert binding == {"prefix_mismatch_behavior": "drop_block"}


async def test_claude_takes_a_large_token_cap_without_a_sink():
    async with stand_in(Anthropic(), script(Turn("Long."))) as (server, config):
        assert (await ask(config, request(max_tokens=60_000))).text == "Long."
    assert server.requests[0]["max_tokens"] == 60_000


async def test_claude_pausing_or_filling_its_context_is_no_answer():
    answers = script(
        Turn("Wait", finish="pause_turn"), Turn("Full", finish="model_context_window_exceeded")
    )
    async with stand_in(Anthropic(), answers) as (_, config):
        reply = await ask(config)
    assert (reply.text, reply.finish) == ("Full", "length")


async def test_options_are_model_settings_and_a_refusal_keeps_its_wording(sink):
    options = {"openai_reasoning_effort": "high"}
    answers = script(Turn("I cannot.", finish="refusal"))
    async with stand_in(OpenAI(), answers, options=options) as (server, config):
        reply = await ask(config, sink=sink)
    assert server.requests[0]["reasoning"]["effort"] == "high"
    assert (reply.finish, reply.text) == ("refusal", "I cannot.")


async def test_bedrock_signs_with_aws_keys_when_it_has_no_api_key(monkeypatch):
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK", raising=False)
    options = {"region_name": "eu-west-1", "aws_access_key_id": "ID", "aws_secret_access_key": "x"}
    async with stand_in(Bedrock(), script(Turn("Hi.")), api_key=None, options=options) as found:
        server, config = found
        await ask(config)
    assert server.headers[0]["Authorization"].startswith("AWS4-HMAC-SHA256 Credential=ID/")


async def test_the_key_comes_from_the_usual_variable_or_is_asked_for():
    async with stand_in(Anthropic(), script(Turn("Hi.")), api_key=None) as (server, config):
        with pytest.raises(ModelError, match="Set ANTHROPIC_API_KEY"):
            await ask(config)
        text = json.dumps({"models": {"default": config.model_dump()}})
        await ask(read_config(text, {"ANTHROPIC_API_KEY": KEY}).models["default"])
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"


async def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pydantic_ai.models.anthropic", None)
    async with stand_in(Anthropic(), script(Turn())) as (_, config):
        with pytest.raises(ModelError, match=r'pip install "depute\[anthropic\]"'):
            await ask(config)
