"""`/mcp`, through the official client."""

import json
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from depute.testing import ScriptedModel, call
from tests.support.files import agent, end, flow

INPUTS = {"name": "Tax", "description": "Adds tax.", "inputs": {"amount": {"type": "number"}}}
FILES = {
    "echo": flow(e=end("{{ ctx.id | default('nobody') }} said {{ message }}")),
    "tax": flow(INPUTS, e=end("It is {{ input.amount * 2 }}")),
    "inner": flow({"internal": True}, e=end("Inside")),
    "broken": flow(e=end("{{ vars.SECRET.x }}")),
    "quiet": flow(s={"type": "set", "vars": {"a": "SECRET"}}),
    "waits": flow({"holding": "One moment."}, h={"type": "handoff"}),
}


@asynccontextmanager
async def connected(holder, mode="auto", **headers):
    headers["Authorization"] = f"Bearer {holder.key}"
    async with (
        httpx2.AsyncClient(headers=headers, timeout=30) as http,
        mcp.Client(
            streamable_http_client(f"{holder.url}/mcp", http_client=http), mode=mode
        ) as made,
    ):
        yield made


async def answer(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return ("Error: " if result.is_error else "") + result.content[0].text


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_published_workflows_are_tools(host, mode):
    host = await host(**FILES)
    async with connected(await host.key("caller"), mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert set(tools) == set(FILES) - {"inner"}
        assert (tools["tax"].title, tools["tax"].description) == ("Tax", "Adds tax.")
        assert tools["tax"].input_schema["properties"] == INPUTS["inputs"]
        assert tools["echo"].input_schema["required"] == ["message"]

        assert await answer(client, "tax", amount=4) == "It is 8"
        assert await answer(client, "echo", message="hi") == "nobody said hi"
        assert await answer(client, "quiet", message="hi") == '{"exit_reason":"ended"}'
        held = await answer(client, "waits", message="hi")
        assert held == f"One moment.\n\nRun: {(await host.workspace.runs.search()).items[0].id}"
        for tool, arguments, told in [
            ("tax", {"amount": "much"}, '"amount"'),
            ("echo", {}, "required"),
            ("echo", {"message": "hi", "ctx": {"id": "c2"}}, 'no field "ctx"'),
            ("inner", {"message": "hi"}, "no published workflow"),
            ("broken", {"message": "hi"}, "failed"),
        ]:
            text = await answer(client, tool, **arguments)
            assert (text[:7], told in text, "SECRET" in text) == ("Error: ", True, False), text


async def test_each_key_has_its_own_tools_and_ctx(host):
    host = await host(**FILES)
    stated = {"Depute-Context": json.dumps({"id": "c2"})}
    held = await host.key("caller", workflows=["echo"], ctx={"id": "c1"})
    async with connected(host.admin, **stated) as admin, connected(held) as caller:
        assert await answer(admin, "echo", message="hi") == "c2 said hi"
        assert "no published workflow" in await answer(admin, "inner", message="hi")
        assert [tool.name for tool in (await caller.list_tools()).tools] == ["echo"]
        assert await answer(caller, "echo", message="hi") == "c1 said hi"
        assert "no published workflow" in await answer(caller, "tax", amount=1)
    async with connected(held, **stated) as caller:
        assert "is fixed in this key" in await answer(caller, "echo", message="hi")


def test_the_server_starts_without_importing_the_sdk():
    code = "import sys, depute.server.serve; sys.exit('mcp' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_declared_outputs_come_with_the_reply_for_those_who_may_see_variables(host):
    def model(request):
        filled = request.messages[-1].role == "tool"
        return "Counted." if filled else call(request.tools[0].name, n=3)

    counter = flow(a=agent(outputs={"n": {"type": "integer"}}))
    host = await host(ScriptedModel(model), count=counter, quiet=FILES["quiet"])
    async with connected(host.admin) as admin, connected(await host.key("caller")) as caller:
        whole = json.loads(await answer(admin, "count", message="hi"))
        assert whole == {"reply": "Counted.", "outputs": {"n": 3}}
        assert "SECRET" in await answer(admin, "quiet", message="hi")
        assert await answer(caller, "count", message="hi") == "Counted."
