"""The Chat Completions adapter against a strict loopback server."""

import asyncio
import json
import time
from contextlib import aclosing, asynccontextmanager
from email.utils import formatdate

import pytest

from depute.core.chat import Message, ModelError
from depute.core.config import ModelConfig
from depute.models import chat_completions
from depute.models.chat_completions import ChatCompletions
from depute.models.chat_request import RequestWriter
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
from tests.support.chat_server import Raw, Reply, call, chat_server, delta, error, events, script

KEY = "fake-key-for-tests"


def config(base_url, **fields):
    defaults = {"provider": "openai-compatible", "name": "m", "api_key": KEY}
    return ModelConfig(base_url=base_url, **defaults | fields)


@asynccontextmanager
async def serving(*answers, **fields):
    async with chat_server(script(*answers)) as server:
        yield server, config(server.url, **fields)


async def one_try(settings):
    async with aclosing(ChatCompletions(settings)) as model:
        with pytest.raises(ModelError) as raised:
            await model.complete(request(), None)
    return raised.value


def body_for(asked, base_url="http://models.example.com", stream=False, **fields):
    return json.loads(RequestWriter(config(base_url, **fields)).body(asked, stream))


@pytest.fixture(params=["whole", "streamed"])
def sink(request):
    return Sink() if request.param == "streamed" else None


async def test_a_tool_turn(sink):
    calls = [call("lookup", {"id": "A1"}, "one"), call("lookup", {"id": "é"}, "two")]
    async with serving(Reply("Looking now.", calls), "Found.") as (server, settings):
        first = await ask(settings, sink=sink)
        second = await ask(settings, request(HELLO, *answered(first, "shipped", "lost")))

    assert (first.input_tokens, first.output_tokens, first.cost, first.echo) == (10, 5, None, None)
    assert sink is None or sink.pieces == ["Looking", " now."]
    assert (second.text, second.finish) == ("Found.", "stop")
    assert server.headers[0]["Authorization"] == f"Bearer {KEY}"
    function = {"name": "lookup", "description": "Finds an order.", "parameters": LOOKUP.parameters}
    assert server.requests[1] == {
        "model": "m",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Hello."},
            {"role": "assistant", "content": "Looking now.", "tool_calls": calls},
            {"role": "tool", "tool_call_id": "one", "content": "shipped"},
            {"role": "tool", "tool_call_id": "two", "content": "lost"},
        ],
        "tools": [{"type": "function", "function": function}],
    }


async def test_an_untidy_foreign_history_and_awkward_tools_are_accepted():
    history = [*untidy_history(), Message("user", "half \ud83d")]
    async with serving("Fine.") as (server, settings):
        await ask(settings, request(*history[:-3], tools=AWKWARD_TOOLS))
        await ask(settings, request(*history, tools=AWKWARD_TOOLS))

    earlier, messages = (body["messages"] for body in server.requests)
    results = [each["content"] for each in messages if each["role"] == "tool"]
    assert results[:3] == ["first", "second", '{"error": "No such tool."}']
    assert "interrupted" in results[3] and results[4:] == ["third"]
    assert "FOREIGN" not in json.dumps(messages)
    assert messages[: len(earlier) - 1] == earlier[:-1]
    assert AWKWARD_TOOLS[0].parameters == {}


async def test_reasoning_and_signatures_go_back_to_the_model_that_gave_them(sink):
    signed = call("lookup") | {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    said = {
        "reasoning": "Hm.",
        "reasoning_content": "Hm.",
        "reasoning_details": [{"type": "reasoning.encrypted", "data": "x"}],
    }
    calls = [signed, call("lookup")]
    async with serving(Reply(None, calls, extra=said), "Done.", name="gemini-3") as found:
        server, settings = found
        history = request(HELLO, *answered(await ask(settings, sink=sink), "a", "b"))
        await ask(settings, history)
        await ask(settings.model_copy(update={"name": "other"}), history)

    own, other = (body["messages"][2] for body in server.requests[1:])
    assert own == {"role": "assistant", "content": None, "tool_calls": calls, **said}
    assert other.keys() == {"role", "content", "tool_calls"} and "c2ln" not in str(other)


def test_gemini_and_deepseek_get_stand_ins_for_the_reasoning_of_another_model():
    history = request(*untidy_history())
    gemini = body_for(history, name="gemini-3.5-flash")["messages"][5]["tool_calls"][0]
    assert "skip_thought_signature_validator" in gemini["extra_content"]["google"].values()
    assert body_for(history, "https://api.deepseek.com")["messages"][5]["reasoning_content"] == ""


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, {"temperature": 0, "max_tokens": 9}),
        ({"provider": "ollama", "name": "o1-like"}, {"temperature": 0, "max_tokens": 9}),
        ({"name": "openai/gpt-5.5"}, {"temperature": 0, "max_tokens": 9}),
        ({"name": "gpt-5.5"}, {"max_completion_tokens": 9}),
        (
            {"base_url": "https://x.openai.azure.com"},
            {"temperature": 0, "max_completion_tokens": 9},
        ),
        (
            {"name": "gpt-6-sol", "options": {"reasoning_effort": "none"}},
            {"reasoning_effort": "none", "temperature": 0, "max_completion_tokens": 9},
        ),
        (
            {"options": {"seed": 1, "temperature": 1, "parallel_tool_calls": False}},
            {"seed": 1, "temperature": 0, "max_tokens": 9},
        ),
    ],
)
def test_settings_are_spelled_as_each_server_wants(fields, expected):
    body = body_for(request(tools=[], temperature=0, max_tokens=9), **fields)
    assert {key: body[key] for key in body.keys() - {"model", "messages"}} == expected


def test_a_null_option_leaves_out_the_request_for_usage():
    assert "stream_options" not in body_for(
        request(), stream=True, options={"stream_options": None}
    )


@pytest.mark.parametrize(
    ("answer", "finish", "text"),
    [
        (Reply("Half", [call("lookup", '{"id": "A')], "length"), "length", "Half"),
        (Reply(None, finish="content_filter"), "refusal", ""),
        (Reply(None, extra={"refusal": "I cannot."}), "refusal", "I cannot."),
        (error(400, "Filtered.", code="content_filter"), "refusal", "Filtered."),
    ],
)
async def test_a_cut_or_refused_reply_says_so_and_has_no_calls(sink, answer, finish, text):
    async with serving(answer) as (_, settings):
        reply = await ask(settings, sink=sink)
    assert (reply.finish, reply.text, list(reply.calls)) == (finish, text, [])


async def test_a_server_may_ignore_whether_a_stream_was_asked_for(sink):
    whole = Raw({"choices": [{"message": {"content": "Hi."}}]})
    async with serving(whole, events(delta("stop", content="Hi."))) as (_, settings):
        assert [(await ask(settings, sink=sink)).text for _ in range(2)] == ["Hi.", "Hi."]
    assert sink is None or sink.pieces == ["Hi.", "Hi."]


@pytest.mark.parametrize(
    "broken",
    [
        events(delta(content="Half")),
        events(delta(content="Half"), drop=True),
        events(delta(content="Half"), '{"choices": [{"del'),
        events(delta(content="Half"), {"error": {"message": "Overloaded."}}, "[DONE]"),
        events(delta(content="Half"), delta("error"), "[DONE]"),
        events(delta("function_call_filter: MALFORMED_FUNCTION_CALL", content="Half"), "[DONE]"),
    ],
)
async def test_a_broken_stream_is_taken_back_and_retried(broken):
    sink = Sink()
    async with serving(broken, "Whole.") as (_, settings):
        reply = await ask(settings, sink=sink)
    assert (reply.text, sink.pieces, sink.resets) == ("Whole.", ["Whole."], 1)


async def test_a_stream_that_loses_only_its_usage_is_kept():
    async with serving(events(delta("stop", content="All."), drop=True)) as (server, settings):
        reply = await ask(settings, sink=Sink())
    assert (reply.text, reply.output_tokens, len(server.requests)) == ("All.", 0, 1)


@pytest.mark.parametrize(
    ("answer", "retry", "words"),
    [
        *((error(status), True, "fallback") for status in (408, 409, 429, 500, 503, 529)),
        (error(400, "Bad seed."), False, '400: "Bad seed." Check its settings'),
        (error(400, code="context_length_exceeded"), False, "less history"),
        (error(400, "To use function tools, use /v1/responses."), False, "provider: openai"),
        (error(401), False, "api_key"),
        (Raw({"error": "model not found"}, 404), False, '"model not found" Check its "name"'),
        (Raw([{"error": {"message": "In a list."}}], 400), False, '"In a list."'),
        (Raw(b"<h1>Bad gateway</h1>", 502), True, "Bad gateway"),
        (error(429, type="insufficient_quota"), False, "billing"),
        (error(429, code="credit_balance_exhausted"), False, "billing"),
        (error(429, code="billing_hard_limit_reached"), False, "billing"),
        (error(429, code="project_spend_limit_exceeded"), False, "billing"),
        (error(429, code="organization_usage_limit_exceeded"), False, "billing"),
        (error(402), False, "billing"),
        (error(402, headers={"Retry-After": "1"}), True, "402"),
        (error(500, headers={"x-should-retry": "false"}), False, "500"),
        (error(400, headers={"x-should-retry": "true"}), True, "400"),
        (error(200, "Upstream is down.", code=502), True, "Upstream is down."),
        (error(200, code=401), False, "api_key"),
        (error(200, type="invalid_request_error"), False, "settings"),
        (error(200, code="insufficient_quota"), False, "billing"),
        (Raw(b"<html>Sign in</html>"), True, "not a chat completion"),
        (Raw({"choices": []}), True, "not a chat completion"),
        (Raw(b'{"choices": [', drop=True), True, "broke off"),
        (Raw(b"", 307, {"Location": "/elsewhere"}), False, "base_url"),
    ],
)
async def test_which_failures_are_worth_another_try(answer, retry, words):
    async with serving(answer) as (server, settings):
        failure = await one_try(settings)
    assert (failure.retry, len(server.requests)) == (retry, 1)
    assert words in str(failure)


@pytest.mark.parametrize(
    ("headers", "after"),
    [
        ({"Retry-After": "3"}, 3),
        ({"retry-after-ms": "250", "Retry-After": "1"}, 0.25),
        ({"Retry-After": formatdate(1_800_000_030, usegmt=True)}, 30),
        ({"Retry-After": "soon"}, None),
    ],
)
async def test_each_spelling_of_retry_after(monkeypatch, headers, after):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    async with serving(error(429, headers=headers)) as (_, settings):
        assert (await one_try(settings)).after == after


async def test_a_silent_server_times_out():
    release = asyncio.Event()

    async def stall(_):
        await release.wait()
        return "Late."

    async with chat_server(stall) as server:
        failure = await one_try(config(server.url, timeout=0.05))
        release.set()
    assert failure.retry and 'Raise its "timeout"' in str(failure)


async def test_an_oversized_reply_is_refused(monkeypatch, sink):
    monkeypatch.setattr(chat_completions, "MAX_REPLY_BYTES", 1000)
    async with serving("word " * 1000) as (server, settings):
        with pytest.raises(ModelError, match="larger than"):
            await ask(settings, sink=sink)
    assert len(server.requests) == 1


async def test_credentials_in_the_address_are_sent_but_never_shown():
    async with chat_server(script("Hi.")) as server:
        settings = config(server.url.replace("//", "//me:pw1@") + "/?code=pw2", api_key=None)
        await ask(settings)
    assert server.paths == ["/v1/chat/completions?code=pw2"]
    assert server.headers[0]["Authorization"] == "Basic bWU6cHcx"

    with pytest.raises(ModelError, match=r"Tried 4 times.*127\.0\.0\.1.*refused") as raised:
        await ask(settings)
    assert "pw" not in str(raised.value)


@pytest.mark.parametrize("before", [0, 390])
async def test_an_echoed_key_is_not_shown_even_in_part(before):
    async with serving(error(401, "x" * before + f" {KEY} is wrong.")) as (_, settings):
        with pytest.raises(ModelError) as raised:
            await ask(settings)
    assert "fake" not in str(raised.value)


async def test_a_proxy_is_used_except_for_this_machine(monkeypatch):
    async with chat_server(script("Proxied.")) as proxy, serving("Direct.") as (_, settings):
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "elsewhere.invalid")
        assert (await ask(config("http://models.invalid/v1"))).text == "Proxied."
        assert (await ask(settings)).text == "Direct."
    assert proxy.headers[0]["Host"] == "models.invalid"


async def test_calls_do_not_queue_for_connections():
    everyone = asyncio.Barrier(150)

    async def together(_):
        await everyone.wait()
        return "Hi."

    async with chat_server(together) as server:
        model = ChatCompletions(config(server.url, timeout=20))
        replies = await asyncio.gather(*(model.complete(request(), None) for _ in range(150)))
        await model.aclose()
    assert {reply.text for reply in replies} == {"Hi."}
