"""NUL is kept wherever text is kept, and half a character is replaced."""

import asyncio
import json

import pytest

import depute
from depute.core.chat import ModelReply
from depute.testing import ScriptedModel
from tests.support.chat_server import Raw, call, chat_server
from tests.support.files import agent, end, flow, model_at, python
from tests.support.hosting import hosting

ODD = "a\x00b\ud83dc"
KEPT = "a\x00b\ufffdc"
TOOLS = f"""
@depute.tool
def odd(text: str, fail: bool = False):
    if fail:
        raise ValueError({ODD!a})
    return {{{ODD!a}: [text, {ODD!a}, b"\\xff"]}}
"""
TALK = flow(a=agent("odd"), odd=python("odd"))
HANDOFF = flow(
    h={"type": "handoff", "team": "a\x00b", "note": "{{ message }}", "next": "e"},
    e=end("{{ steps.h.reply }}"),
)
MAIN = flow(e=end("{{ message }}"))
CALLS = [
    call("odd", f'{{"text": "{ODD[2:]}"}}', id=ODD),
    call("odd", {"text": "", "fail": True}),
    call(ODD),
]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("served", [False, True])
async def test_from_a_user_a_model_and_a_tool(build, served, stream):
    def answer(body):
        return CALLS if body["messages"][-1]["role"] == "user" else ODD

    own = [{"id": each["id"], **each["function"]} for each in CALLS]
    async with chat_server(answer) as server:
        scripted = ScriptedModel(ModelReply(ODD, calls=own), ODD)
        models = {} if served else {"default": scripted}
        workspace = await build(models=models, config=model_at(server.url), tools=TOOLS, main=TALK)
        given = {"ctx": {ODD: ODD}, "conversation": "c", "idempotency_key": ODD}
        if stream:
            events = [event async for event in workspace.stream("main", ODD, **given)]
            assert events[-1]["status"] == "completed"
        run = await workspace.run("main", ODD, **given)
    steps = (await workspace.get(run.id)).steps
    result, raised, unknown = (step for step in steps if step["kind"] == "tool")
    assert result["output"][KEPT][1] == KEPT
    assert (KEPT in raised["error"], "no tool" in unknown["error"]) == (True, True)
    asked, answered = await workspace.conversations.messages("main", "c")
    assert asked["content"] == KEPT
    assert answered["content"] in (KEPT, "a\x00b?c")


@pytest.mark.parametrize("status", [200, 400])
async def test_a_model_that_answers_with_broken_bytes_ends_only_its_own_run(build, status):
    said = {"choices": [{"message": {"content": "?"}, "finish_reason": "stop"}]}
    body = json.dumps(said).encode().replace(b"?", b"\xff\xed\xa0\x80\\u0000")
    async with chat_server(lambda _: Raw(body, status)) as server:
        config = model_at(server.url)
        workspace = await build(models={}, config=config, talk=flow(a=agent()), main=MAIN)
        odd, other = await asyncio.gather(workspace.run("talk"), workspace.run("main", "Hi"))
    assert odd.status in ("completed", "failed")
    assert (await workspace.get(odd.id), other.reply) == (odd, "Hi")


async def test_in_a_task_and_its_answer(build):
    workspace = await build(main=HANDOFF)
    run = await workspace.run("main", ODD)
    [task] = await workspace.open_tasks()
    assert task.data["note"] == KEPT
    await workspace.answer(task.id, "done", ODD, {ODD: ODD}, by=ODD)
    assert (await workspace.wait(run.id)).reply == KEPT


async def test_in_an_id_from_python_or_the_command_line(build):
    workspace = await build(main=MAIN)
    for ask in (workspace.get, workspace.cancel, workspace.tasks.get, workspace.run):
        with pytest.raises(depute.DeputeError) as raised:
            await ask(ODD)
        assert raised.value.status == 404
    with pytest.raises(depute.DeputeError, match="no such conversation"):
        await workspace.conversations.messages("main", ODD)


def filled(schema, document):
    """A body with odd text in every field that takes text."""
    if "$ref" in schema:
        return filled(document["components"]["schemas"][schema["$ref"].split("/")[-1]], document)
    if "anyOf" in schema:
        return filled(schema["anyOf"][0], document)
    if "properties" in schema:
        return {name: filled(field, document) for name, field in schema["properties"].items()}
    if "items" in schema:
        return [filled(schema["items"], document)]
    simple = {"object": {ODD: ODD}, "boolean": False, "integer": 1}
    return schema.get("enum", [simple.get(schema.get("type"), ODD)])[0]


async def test_in_every_path_query_header_and_body(build):
    odd = "a%00b%ED%A0%BDc%FF"
    headers = {"Idempotency-Key": "é\x80", "Depute-Context": json.dumps({ODD: ODD})}
    async with hosting(await build(main=MAIN)) as host:
        document = host.app.openapi()
        for path, methods in document["paths"].items():
            for method, operation in methods.items():
                if path.endswith("events") or path.startswith("/api/settings"):
                    continue
                content = operation.get("requestBody", {}).get("content")
                body = content and filled(content["application/json"]["schema"], document)
                queries = [p["name"] for p in operation.get("parameters", ()) if p["in"] == "query"]
                for id in (odd, "main") if method != "delete" else (odd,):
                    address = path.format(id=id, name=odd, hash=odd, number=1)
                    for query in ("", *(f"?{name}=1_{odd}" for name in queries)):
                        status = await host.admin.status(method, address + query, body, headers)
                        assert status < 500, (method, address + query)
        assert await host.admin.status("GET", f"/api/runs/{odd}") == 404
        assert (await host.admin.get(f"/api/runs?conversation={odd}"))["items"] == []
        run = await host.admin.run("main", ODD, conversation="half \ud83d")
        assert (run["reply"], run["conversation"]) == (KEPT, "half \ufffd")
        status, made = await host.admin.send("POST", "/api/keys", {"role": "caller", "name": ODD})
        assert (status, "control characters" in made["error"]["message"]) == (400, True)
