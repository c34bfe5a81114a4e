"""A Chat Completions server on loopback that is as strict as the strictest real one.

    async with chat_server(lambda body: "Hello.") as server:
        ...  # use server.url as the base_url; server.requests holds each body

The function, sync or async, gets the request's body and returns text, a `call(...)`, a list of
calls, a `Reply`, or a `Raw` to be sent as it is. `script(...)` makes one from a fixed series.
A request that breaks a rule gets a 400, and fails the test when the block ends.
"""

import asyncio
import inspect
import json
import re
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from aiohttp import web
from aiohttp.test_utils import RawTestServer

Json = dict[str, Any]

_ids = count(1)


@dataclass
class Reply:
    text: str | None = None
    calls: Sequence[Json] = ()
    finish: str | None = None
    input_tokens: int = 10
    output_tokens: int = 5
    extra: Json = field(default_factory=dict)  # further fields of the message, such as `refusal`


@dataclass
class Raw:
    """An exact answer. With `drop`, the connection is cut after the body."""

    body: Any = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    drop: bool = False


@dataclass
class Server:
    url: str = ""
    requests: list[Json] = field(default_factory=list)
    headers: list[Any] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    violations: list[str] = field(default_factory=list)


def call(name: str, arguments: Json | str | None = None, id: str | None = None) -> Json:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments or {})
    return {
        "id": f"call_{next(_ids)}" if id is None else id,
        "type": "function",
        "function": {"name": name, "arguments": text},
    }


def error(status: int, message: str = "No.", headers: Json | None = None, **fields: Any) -> Raw:
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


def events(*items: Any, drop: bool = False) -> Raw:
    """A stream with one `data:` event for each item."""
    lines = (item if isinstance(item, str) else json.dumps(item) for item in items)
    body = "".join(f"data: {line}\n\n" for line in lines)
    return Raw(body.encode(), headers={"Content-Type": "text/event-stream"}, drop=drop)


def delta(finish: str | None = None, **fields: Any) -> Json:
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def script(*answers: Any) -> Callable[..., Any]:
    """Gives the answers in order, and then the last one again and again."""
    left = list(answers)
    return lambda *_: left.pop(0) if len(left) > 1 else left[0]


@asynccontextmanager
async def chat_server(answer: Callable[[Json], Any]) -> AsyncIterator[Server]:
    async def respond(body: Json, path: str) -> Raw:
        result = answer(body)
        return _rendered(await result if inspect.isawaitable(result) else result, body)

    async with strict_server(_broken_rules, respond) as server:
        server.url += "/v1"
        yield server


@asynccontextmanager
async def strict_server(
    rules: Callable[[Json], Iterator[str]], respond: Callable[[Json, str], Any]
) -> AsyncIterator[Server]:
    """What any provider's stand-in does: record, check the rules, answer."""
    server = Server()

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        body = json.loads(await request.content.read())
        server.requests.append(body)
        server.headers.append(request.headers)
        server.paths.append(request.raw_path)
        if broken := list(rules(body)):
            server.violations += broken
            return await _send(request, error(400, broken[0], type="invalid_request_error"))
        return await _send(request, await respond(body, request.path))

    async with RawTestServer(handle, host="127.0.0.1") as running:
        server.url = f"http://127.0.0.1:{running.port}"
        yield server
    assert not server.violations, server.violations


async def _send(request: web.BaseRequest, raw: Raw) -> web.StreamResponse:
    body = raw.body if isinstance(raw.body, bytes) else json.dumps(raw.body).encode()
    headers = {"Content-Type": "application/json", **raw.headers}
    if not raw.drop:
        return web.Response(body=body, status=raw.status, headers=headers)
    response = web.StreamResponse(status=raw.status, headers=headers)
    await response.prepare(request)
    await response.write(body)
    await asyncio.sleep(0.05)  # a client that sees the cut first discards what came before it
    request.transport.close()
    return response


def _rendered(answer: Any, body: Json) -> Raw:
    if isinstance(answer, Raw):
        return answer
    if isinstance(answer, str):
        answer = Reply(answer)
    elif not isinstance(answer, Reply):
        answer = Reply(calls=[answer] if isinstance(answer, dict) else answer)
    finish = answer.finish or ("tool_calls" if answer.calls else "stop")
    usage = {"prompt_tokens": answer.input_tokens, "completion_tokens": answer.output_tokens}
    if body.get("stream"):
        counted = body.get("stream_options", {}).get("include_usage")
        last = [{"choices": [], "usage": usage}] if counted else []
        return events(*_deltas(answer), delta(finish), *last, "[DONE]")
    message = {"role": "assistant", "content": answer.text, **answer.extra}
    if answer.calls:
        message["tool_calls"] = list(answer.calls)
    choice = {"index": 0, "message": message, "finish_reason": finish}
    return Raw({"model": body["model"], "choices": [choice], "usage": usage})


def _deltas(reply: Reply) -> Iterator[Json]:
    yield delta(role="assistant", **reply.extra)
    for word in re.findall(r"\s*\S+|\s+", reply.text or ""):
        yield delta(content=word)
    for index, each in enumerate(reply.calls):
        name, arguments = each["function"]["name"], each["function"]["arguments"]
        yield delta(tool_calls=[{**each, "index": index, "function": {"name": name}}])
        for piece in (arguments[:3], arguments[3:]):
            yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])


def _broken_rules(body: Json) -> Iterator[str]:
    if not body.get("model") or not body.get("messages"):
        yield "model and messages are required"
    if "stream_options" in body and not body.get("stream"):
        yield "stream_options needs stream"
    if "tools" in body and not 1 <= len(body["tools"]) <= 128:
        yield "tools must hold 1 to 128 items"
    if "tools" not in body and body.keys() & {"tool_choice", "parallel_tool_calls"}:
        yield "tool settings need tools"
    yield from broken_tools([tool["function"] for tool in body.get("tools", [])], "parameters")
    yield from _broken_messages(body.get("messages", []))


def broken_tools(tools: list[Json], schema_key: str) -> Iterator[str]:
    if len({tool["name"] for tool in tools}) < len(tools):
        yield "tool names must be unique"
    for tool in tools:
        yield from broken_name(tool["name"])
        if tool[schema_key].get("type") != "object":
            yield f"the parameters of {tool['name']} must be an object"
        yield from _broken_schema(tool[schema_key])


def broken_name(name: str) -> Iterator[str]:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name):
        yield f"bad tool name {name!r}"


def _broken_schema(schema: Any) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    for kind, key in (("object", "properties"), ("array", "items")):
        if schema.get("type") == kind and key not in schema:
            yield f"an {kind} schema needs {key}"
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", []), schema.get("items")]
    for each in inner:
        yield from _broken_schema(each)


def _broken_messages(messages: list[Json]) -> Iterator[str]:
    seen: set[str] = set()
    unanswered: set[str] = set()
    for at, message in enumerate(messages):
        calls = message.get("tool_calls")
        if calls == [] or not (calls or isinstance(message.get("content"), str)):
            yield f"message {at} has neither content nor calls"
        if message["role"] == "system" and at:
            yield "a system message must come first"
        if message["role"] == "tool":
            if message["tool_call_id"] not in unanswered:
                yield f"message {at} answers no open call"
            unanswered.discard(message["tool_call_id"])
        elif unanswered:
            yield f"calls without a result: {sorted(unanswered)}"
        for each in calls or ():
            yield from _broken_call(each, seen)
            seen.add(each["id"])
            unanswered.add(each["id"])
    if unanswered:
        yield f"calls without a result: {sorted(unanswered)}"


def _broken_call(each: Json, seen: set[str]) -> Iterator[str]:
    if each["id"] in seen or not re.fullmatch(r"[A-Za-z0-9_-]{1,40}", each["id"]):
        yield f"bad or repeated call id {each['id']!r}"
    yield from broken_name(each["function"]["name"])
    try:
        json.loads(each["function"]["arguments"]).keys()
    except (TypeError, ValueError, AttributeError):
        yield "arguments must be a string that holds a JSON object"
