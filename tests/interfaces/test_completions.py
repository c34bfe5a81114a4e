"""`/v1`, through the official client with its default retries."""

import asyncio
import json

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depute.app.narration import HELD_CHARACTERS, Narration, RunFailed
from depute.app.principal import Principal
from depute.core.chat import ModelReply
from depute.core.records import Run
from depute.core.workflow import read_workflow
from depute.testing import ScriptedModel, call
from tests.support.chat_server import chat_server, events, script
from tests.support.files import action, agent, end, flow, model_at

HI = [{"role": "user", "content": "Hi"}]
LONG = "word " * HELD_CHARACTERS
CHILD = flow({"internal": True}, a=agent())
DELEGATES = flow(a=agent("child"), child=action("child"))


async def client_of(host, role="caller", **fields):
    key = (await host.key(role, **fields)).key
    return openai.AsyncOpenAI(base_url=f"{host.url}/v1", api_key=key)


async def whole(client, model="front", messages=HI, **options):
    done = await client.chat.completions.create(model=model, messages=messages, **options)
    return done.choices[0].message.content


async def streamed(client, model="front", messages=HI, **options):
    async with client.chat.completions.stream(model=model, messages=messages, **options) as stream:
        return (await stream.get_final_completion()).choices[0].message.content or ""


def saying(text):
    return ModelReply(text, [call("child") | {"id": "1"}])


async def test_models_are_the_published_workflows_open_to_the_key(host):
    host = await host(front=DELEGATES, child=CHILD, other=flow(e=end("x")))
    admin, held = await client_of(host, "admin"), await client_of(host, workflows=["other"])
    assert [model.id async for model in admin.models.list()] == ["front", "other"]
    assert [model.id async for model in held.models.list()] == ["other"]
    assert (await held.models.retrieve("other")).owned_by == "depute"
    for client, id in ((admin, "child"), (admin, "nope"), (held, "front")):
        for asking in (client.models.retrieve(id), whole(client, id), streamed(client, id)):
            with pytest.raises(openai.NotFoundError) as raised:
                await asking
            assert raised.value.code == "model_not_found"


@pytest.mark.parametrize(
    ("front", "replies", "text"),
    [
        (flow(a=agent()), ["Hello there."], "Hello there."),
        (DELEGATES, [saying("Let me see."), "Child text", "Done."], "Done."),
        (DELEGATES, [saying("Let me see."), LONG, LONG], LONG),
        (DELEGATES, [saying(LONG), "Child text", "Done."], f"{LONG}\n\nDone."),
        (flow(a=agent("c"), c=action("child", direct=True)), [saying("Hm."), LONG], LONG),
        (flow(a=agent(next="e"), e=end("From the end.")), [LONG], "From the end."),
        (flow(a=agent(next="b"), b=agent()), [LONG, "Second."], "Second."),
        (
            flow(a=agent(on_error="e"), e=end("Sorry.")),
            [ModelReply(LONG, finish="length")],
            "Sorry.",
        ),
        (flow(s={"type": "set", "vars": {"a": "1"}}), [], ""),
    ],
)
async def test_streamed_text_is_the_unstreamed_reply(host, front, replies, text):
    client = await client_of(await host(ScriptedModel(*replies * 2), front=front, child=CHILD))
    assert await whole(client) == text
    assert await streamed(client) == text


class Halting(ScriptedModel):
    """Streams its first piece, and the rest only once that has reached the client."""

    def __init__(self, first):
        super().__init__()
        self.first, self.heard = first, asyncio.Event()

    async def complete(self, request, on_text):
        on_text(self.first)
        await self.heard.wait()
        on_text(" End.")
        return ModelReply(f"{self.first} End.", input_tokens=7, output_tokens=3)


@pytest.mark.parametrize(("front", "first"), [(flow(a=agent()), "One"), (DELEGATES, LONG)])
async def test_text_arrives_while_the_model_is_writing(host, front, first):
    model = Halting(first)
    client = await client_of(await host(model, front=front, child=CHILD))
    options = {"stream": True, "stream_options": {"include_usage": True}}
    chunks = []
    async for chunk in await client.chat.completions.create(model="front", messages=HI, **options):
        chunks.append(chunk)
        if chunk.choices and chunk.choices[0].delta.content:
            model.heard.set()
    assert [chunk.choices[0].delta.content for chunk in chunks[:-1]] == ["", first, " End.", None]
    assert (chunks[-2].choices[0].finish_reason, chunks[-1].usage.total_tokens) == ("stop", 10)


async def test_a_model_that_breaks_off_and_is_tried_again_leaves_no_trace(host):
    cut = events({"choices": [{"index": 0, "delta": {"content": "First tr"}}]}, drop=True)
    async with chat_server(script(cut, "Second try.")) as model:
        files = {"config": model_at(model.url), "front": DELEGATES, "child": CHILD}
        assert await streamed(await client_of(await host(models={}, **files))) == "Second try."


TEXTS = st.builds(lambda word, n: word * n, st.sampled_from(["a", "b "]), st.integers(0, 260))


@given(
    st.lists(st.lists(TEXTS, min_size=1, max_size=2), min_size=1, max_size=3), st.integers(1, 90)
)
def test_whatever_is_streamed_is_the_whole_text_or_ends_in_an_error(calls, size):
    """Each model call is a list of tries, of which the last is the one that counts."""
    workflow, who = read_workflow("w", json.dumps(DELEGATES)), Principal("", "", "", "caller")
    run = Run("r", "w", 1, None, None, 0, status="completed", reply=calls[-1][-1])
    narration, sent = Narration("r", workflow), ""
    for n, tries in enumerate(calls):
        head = {"run": "r", "step": f"2:a/{n}"}
        for text in tries:
            sent += narration.hear([head | {"type": "text.reset"}])
            for at in range(0, len(text), size):
                sent += narration.hear([head | {"type": "text", "text": text[at : at + size]}])
        step = {"key": head["step"], "kind": "model", "ok": True, "output": tries[-1]}
        run.steps.append(step | ({"calls": [{}]} if n < len(calls) - 1 else {}))
    try:
        assert sent + narration.rest(who, run) == Narration("r", workflow).rest(who, run)
    except RunFailed:
        assert any(len(text) > HELD_CHARACTERS for tries in calls for text in tries[:-1])


async def test_earlier_text_is_the_history_and_a_system_message_is_not(host):
    model = ScriptedModel("Fine.")
    client = await client_of(await host(model, front=flow(a=agent(instructions="Ours."))))
    parts = [{"type": "text", "text": "Two"}, {"type": "text", "text": "parts"}]
    messages = [
        {"role": "system", "content": "Theirs."},
        *HI,
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "A result", "tool_call_id": "1"},
        {"role": "assistant", "content": "Hello."},
        {"role": "user", "content": parts},
    ]
    await whole(client, messages=messages, temperature=2)
    (request,) = model.requests
    assert (request.system, request.temperature) == ("Ours.", None)
    assert [m.content for m in request.messages] == ["Hi", "Hello.", "Two\nparts"]


async def test_ctx_comes_from_the_key_or_the_header(host):
    host = await host(front=flow({"inputs": {"n": {"default": 1}}}, e=end("{{ctx.id}}{{input.n}}")))
    stated = {"extra_headers": {"Depute-Context": json.dumps({"id": "é"})}}
    assert await whole(await client_of(host), **stated, extra_body={"input": {"n": 2}}) == "é2"
    fixed = await client_of(host, ctx={"id": "c"})
    assert await whole(fixed, extra_body={"ctx": {"id": "other"}}) == "c1"
    with pytest.raises(openai.PermissionDeniedError):
        await whole(fixed, **stated)


async def test_bad_requests_raise_the_clients_typed_errors(host):
    host = await host(front=flow(e=end("x")))
    client = await client_of(host)
    image = [{"type": "image_url", "image_url": {"url": "data:,"}}]
    for options, told in [
        ({"messages": []}, '"user"'),
        ({"messages": [*HI, {"role": "assistant", "content": "x"}]}, '"user"'),
        ({"messages": [{"role": "user", "content": image}]}, "text only"),
        ({"messages": [{"role": "user", "content": 5}]}, "content"),
        ({"n": 2}, '"n"'),
        ({"response_format": {"type": "json_object"}}, "response_format"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"extra_headers": {"Depute-Context": "[1]"}}, "JSON object"),
    ]:
        with pytest.raises(openai.BadRequestError, match=told) as raised:
            await whole(client, **options)
        assert raised.value.type == "invalid_request_error"
    with pytest.raises(openai.AuthenticationError):
        await whole(client.with_options(api_key="wrong"))
    with pytest.raises(openai.PermissionDeniedError):
        await whole(await client_of(host, "operator"))
    once = {"extra_headers": {"Idempotency-Key": "1"}}
    assert await whole(client, **once) == await streamed(client, **once) == "x"
    with pytest.raises(openai.ConflictError):
        await whole(client, messages=HI * 2, **once)
    assert len((await host.workspace.runs.search()).items) == 1


async def test_a_failed_run_is_an_error_that_the_client_does_not_retry(host):
    host = await host(front=flow(e=end("{{ vars.SECRET.x }}")))
    client = await client_of(host)
    for count, ask in enumerate((whole, streamed), 1):
        with pytest.raises(openai.APIError) as raised:
            await ask(client)
        runs = (await host.workspace.runs.search()).items
        assert (raised.value.code, len(runs)) == ("run_failed", count)
        assert runs[0].id in str(raised.value)
        assert "SECRET" not in str(raised.value)
    with pytest.raises(openai.APIStatusError, match="SECRET"):
        await whole(await client_of(host, "builder"))


async def test_a_retry_after_a_timeout_joins_the_run_that_it_started(host):
    tries, retried = [], asyncio.Event()

    async def slow(request):
        await retried.wait()
        return "Once."

    async def on_request(request):
        tries.append(request)
        if len(tries) > 1:
            retried.set()

    model = ScriptedModel(slow)
    client = await client_of(await host(model, front=flow(a=agent())))
    http = openai.DefaultAsyncHttpxClient(event_hooks={"request": [on_request]})
    assert await whole(client.with_options(timeout=2, http_client=http)) == "Once."
    assert (len(tries) > 1, len(model.requests)) == (True, 1)
    await whole(client)
    assert len(model.requests) == 2


async def test_a_run_that_waits_answers_with_its_holding_message_and_id(host):
    host = await host(front=flow({"holding": "One moment."}, h={"type": "handoff"}))
    client = await client_of(host)
    for ask in (whole, streamed):
        text = await ask(client)
        run = (await host.workspace.runs.search()).items[0]
        assert text == f"One moment.\n\nRun: {run.id}"


async def test_a_run_that_its_client_gave_up_on_does_not_answer_a_later_retry(host, monkeypatch):
    monkeypatch.setattr("depute.server.routes.completions.RETRY_SECONDS", 0)
    asked, gone = asyncio.Event(), asyncio.Event()

    async def slow(request):
        asked.set()
        await gone.wait()
        return "Old."

    host = await host(ScriptedModel(slow, "New."), front=flow(a=agent()))
    client = await client_of(host)
    first = asyncio.ensure_future(whole(client))
    await asked.wait()
    first.cancel()
    await asyncio.wait([first])
    await host.admin.get("/api/me")  # by its answer the server has seen the client go
    (run,) = host.workspace.engine.trees
    gone.set()
    await host.workspace.wait(run)
    await host.admin.get("/api/runs")  # by its answer the first request's handler is over
    assert await whole(client, extra_headers={"X-Stainless-Retry-Count": "1"}) == "New."
