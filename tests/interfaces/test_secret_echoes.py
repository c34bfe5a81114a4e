"""Every kind of service repeats its credential, and everything that leaves a server is searched."""

import asyncio
import json
import sqlite3
import sys
from base64 import b64encode
from contextlib import closing
from urllib.parse import quote

from aiohttp import web

from tests.support import mcp_server, services
from tests.support.chat_server import Reply, call, chat_server, error
from tests.support.files import action, agent, flow, model_at, python, write_workspace
from tests.support.otlp import otlp_receiver
from tests.support.process import depute, serving
from tests.support.waiting import until

CORE = "Qx7LmPq2Zk9wVt"  # what no escaping changes
SECRET = f"tok/{CORE}+end"
ENCODED = b64encode(SECRET.encode()).decode()
TOOLS = """
import os

@depute.tool(read_only=True)
def raw() -> bytes:
    return os.environ["SHOP_TOKEN"].encode()

@depute.tool(read_only=True)
def fail() -> None:
    raise ValueError(os.environ["SHOP_TOKEN"])

@depute.tool
def lose() -> None:
    raise TimeoutError(os.environ["SHOP_TOKEN"])
"""
ECHOES = {
    "ok": {"type": "http", "connection": "api", "path": "/200"},
    "refused": {"type": "http", "connection": "api", "path": "/403"},
    "rows": {"type": "sql", "connection": "shop", "query": "select * from tokens"},
    "setting": {
        "type": "mcp",
        "connection": "tools",
        "tools": ["setting"],
        "inputs": {"name": {"static": "SHOP_TOKEN"}},
    },
    "raw": python("raw"),
    "fail": python("fail"),
}
WORKFLOWS = {
    "echoes": flow(a=agent(*ECHOES), **ECHOES),
    "chained": flow(a=agent("ok"), ok=ECHOES["ok"] | {"next": "fail"}, fail=python("fail")),
    "traced": flow(a=agent("echoes"), echoes=action("echoes", trace="full")),
    "job": flow(a=agent("echoes"), echoes=action("echoes", mode="async")),
    "uncertain": flow(lose=python("lose")),
    "denied": flow(a=agent(instructions="Deny.")),
}


async def service(request):
    token = request.headers["Authorization"].removeprefix("Bearer ")
    echoes = [
        token,
        quote(token),
        b64encode(token.encode()).decode(),
        f"{token[:11]}\n{token[11:]}",
    ]
    return web.Response(text=" ".join(echoes), status=int(request.path[1:]))


def model(body):
    if body["messages"][0]["content"] == "Deny.":
        return error(401, f"The key {SECRET} is wrong.")
    if results := [m["content"] for m in body["messages"] if m["role"] == "tool"]:
        return f"{SECRET} {' '.join(results)}"
    if "background job" in body["messages"][-1]["content"]:
        return body["messages"][-1]["content"]
    calls = [call(tool["function"]["name"]) for tool in body["tools"]]
    return Reply(calls=calls, extra={"reasoning_content": f"I was sent {SECRET}."})


def settings(model_url, api_url, hook_url):
    config = model_at(model_url, notify={"url": hook_url, "secret": "whsec_c2lnbmluZy1rZXk="})
    config["models"]["default"]["api_key"] = "${SHOP_TOKEN}"
    headers = {"Authorization": "Bearer ${SHOP_TOKEN}"}
    command = [sys.executable, mcp_server.__file__]
    config["connections"] = {
        "api": {"type": "http", "base_url": api_url, "headers": headers},
        "shop": {"type": "sql", "url": "sqlite:///shop.db"},
        "tools": {"type": "mcp", "command": command, "env": {"SHOP_TOKEN": "${SHOP_TOKEN}"}},
    }
    return config


async def replies_of(server):
    """Runs each workflow by each route, and then reads back all that can be read."""
    seen = []
    for id in WORKFLOWS:
        body = {"message": "Hi", "stream": True, "conversation": "c"}
        seen += [event async for event in server.events(f"/api/workflows/{id}/runs", body)]
        chat = {"model": id, "messages": [{"role": "user", "content": "Hi"}]}
        seen.append(await server.send("POST", "/v1/chat/completions", chat))
        params = {"name": id, "arguments": {"message": "Hi"}}
        rpc = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        seen.append(await server.post("/mcp", **rpc))

    async def is_quiet():
        return not (await server.get("/api/runs?status=running"))["items"]

    await until(is_quiet)
    paths = [f"/api/runs/{run['id']}" for run in (await server.get("/api/runs"))["items"]]
    paths += ["/api/tasks", "/api/settings", "/api/workflows/job/conversations/c"]
    return seen + await asyncio.gather(*map(server.get, paths))


async def test_an_echoed_secret_leaves_by_no_way(tmp_path, capfd):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript(f"create table tokens as select '{SECRET}', cast('{SECRET}' as blob)")
    hooks = services.Recorder()
    async with (
        chat_server(model) as models,
        services.serving(service) as api,
        services.serving(hooks) as hook,
        otlp_receiver() as spans,
    ):
        write_workspace(tmp_path, settings(models.url, api, hook), TOOLS, **WORKFLOWS)
        env = {"SHOP_TOKEN": SECRET, "OTEL_EXPORTER_OTLP_ENDPOINT": spans.url}
        env["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "true"
        await depute(tmp_path, "publish", env=env)
        async with serving(tmp_path, env) as server:
            replies = await replies_of(server)
            await until(lambda: any("task.opened" in body for body in hooks.bodies))
        exported = await depute(tmp_path, "export", "traced", env=env)

    stored = [path.read_bytes() for path in (tmp_path / ".depute").rglob("*") if path.is_file()]
    ways = {"replies": replies, "stored": stored, "model": models.requests, "spans": spans.raw}
    ways["webhooks"] = hooks.bodies
    assert [way for way, text in ways.items() if "[secret]" not in str(text)] == []
    ways |= {"export": exported.out, "log": capfd.readouterr().err}
    parts = (CORE[:7], CORE[7:], ENCODED[:-4], SECRET.encode().hex())
    assert [(way, part) for way, text in ways.items() for part in parts if part in str(text)] == []
    told = {m["content"] for body in models.requests for m in body["messages"] if "content" in m}
    assert json.dumps({"error": '"fail" failed. ValueError: [secret]'}, separators=",:") in told
