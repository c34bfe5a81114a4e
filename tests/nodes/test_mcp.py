import asyncio
import logging
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import pytest
from aiohttp import web
from hypothesis import given as for_all
from hypothesis import strategies as st
from mcp import types
from mcp.server import Server

from depute.core.chat import TOOL_NAME
from depute.nodes._toolset import legal
from depute.testing import call
from tests.support import flood
from tests.support.files import flow
from tests.support.services import serving, serving_app
from tests.support.tools import converse, doubt_of, given, static, step_of
from tests.support.waiting import until

SCRIPT = str(Path(__file__).parents[1] / "support" / "mcp_server.py")
CUSTOMER = {"customer": {"variable": "{{ ctx.id }}"}}


def config(**connection):
    return {"connections": {"shop": {"type": "mcp", **connection}}}


def mcp(*tools, **fields):
    return {"type": "mcp", "connection": "shop", **fields} | ({"tools": tools} if tools else {})


class Remote:
    """The test server over HTTP, in a process that can be started again on the same port."""

    def __init__(self, folder):
        self.folder, self.port, self.process = folder, 0, None

    async def start(self):
        await self.stop()
        self.process = await asyncio.create_subprocess_exec(
            sys.executable, SCRIPT, str(self.port), cwd=self.folder, stdout=asyncio.subprocess.PIPE
        )
        self.port = int(await self.process.stdout.readline())

    async def stop(self):
        if self.process and self.process.returncode is None:
            self.process.kill()
            await self.process.wait()


@pytest.fixture(params=["stdio", "http"])
async def remote(request, tmp_path):
    remote = Remote(tmp_path) if request.param == "http" else None
    if remote:
        await remote.start()
    yield remote
    if remote:
        await remote.stop()


@pytest.fixture
def shop(remote):
    if remote:
        return config(url=f"http://127.0.0.1:{remote.port}/mcp")
    return config(command=["python", SCRIPT])


async def test_an_agent_gets_every_tool_and_a_mapping_goes_where_it_fits(build, shop):
    (dotted, _) = legal(["docs.search", "docs_search"])
    tools, results = await converse(
        build,
        call("find_order", order="7", customer="other"),
        call(dotted, words="a"),
        call("docs_search", words="b"),
        call("pay", then="refuse"),
        config=shop,
        ctx={"id": "c1"},
        shop=mcp(inputs=CUSTOMER),
    )
    assert len(tools) == 6 and all(map(TOOL_NAME.fullmatch, tools))
    assert list(tools["find_order"].parameters["properties"]) == ["order"]
    assert results[:3] == [{"customer": "c1", "order": 7}, "dotted a", "underscored b"]
    assert "The card was declined." in results[3]["error"]


async def test_a_server_that_dies_in_a_call_leaves_a_doubt_and_is_used_again(
    build, shop, remote, tmp_path
):
    workspace = await build(config=shop, main=flow(tool=mcp("pay", inputs=given("then"))))
    assert "was lost during the call" in await doubt_of(workspace, then="die")
    if remote:
        await remote.process.wait()
        assert "Could not reach" in (await step_of(workspace, then="reply"))["error"]
        await remote.start()
    assert (await step_of(workspace, then="reply"))["output"] == "paid"
    assert (tmp_path / "paid").read_text() == "xx"


async def test_one_process_serves_all_calls_and_is_replaced_when_it_dies(build):
    shop = config(command=["python", SCRIPT])
    paying = flow(tool=mcp("pay", inputs=static(then="reply")))
    workspace = await build(config=shop, main=flow(tool=mcp("process")), paying=paying)
    steps = await asyncio.gather(*(step_of(workspace) for _ in range(3)))
    (first,) = {step["output"] for step in steps}
    assert "effect" not in steps[0]
    psutil.Process(first).kill()
    await until(lambda: not psutil.pid_exists(first))
    assert (await workspace.run("paying")).status == "completed"
    second = (await step_of(workspace))["output"]
    await workspace.settings.aclose()
    assert second != first and not psutil.pid_exists(second)


async def test_a_timeout_in_an_effect_is_a_doubt(build, shop):
    hanging = flow(tool=mcp("pay", inputs=static(then="hang"), timeout=2))
    workspace = await build(config=shop, main=hanging, warm=flow(tool=mcp("process")))
    await workspace.run("warm")
    assert "no answer within" in await doubt_of(workspace)


async def test_a_program_gets_only_its_own_variables_and_they_are_scrubbed(
    build, monkeypatch, caplog
):
    caplog.set_level(logging.INFO, "depute.mcp")
    monkeypatch.setenv("SHOP", "plain-words-here")
    shop = config(command=["python", SCRIPT], env={"ACCOUNT": "${SHOP}", "MODE": "production"})
    calls = (call("setting", name=name) for name in ("ACCOUNT", "MODE", "SHOP"))
    _, results = await converse(build, *calls, config=shop, shop=mcp("setting"))
    assert results == ["[secret]", "production", "unset"]
    await until(lambda: "production" in caplog.text)
    assert "plain-words-here" not in caplog.text


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["no-such-program"], "No such file"),
        (["python", "-c", "import sys; sys.exit('No licence.')"], "No licence."),
        (["python", "-c", "import sys; sys.stdin.read()"], "Nothing was done"),
    ],
)
async def test_a_server_that_does_not_start_is_a_tool_error(build, command, said):
    _, results = await converse(
        build, call("pay"), config=config(command=command), shop=mcp("pay", "setting", timeout=5)
    )
    assert said in results[0]["error"]


HANDSHAKING = """
import json, sys
results = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                   "serverInfo": {"name": "old", "version": "1"}},
    "tools/list": {"tools": [{"name": "pay", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": "paid"}]},
    "ping": {},
}
for request in map(json.loads, sys.stdin):
    print(request["method"], file=open("asked", "a"), flush=True)
    if "id" in request:
        known = request["method"] in results
        error = {"error": {"code": -32601, "message": "Unknown method"}}
        reply = {"result": results[request["method"]]} if known else error
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)
"""


async def test_a_server_of_the_older_protocol_is_started_once(build, tmp_path):
    old = config(command=["python", "-c", HANDSHAKING])
    _, results = await converse(build, call("pay"), call("pay"), config=old, shop=mcp())
    asked = (tmp_path / "asked").read_text().split()
    assert (results, asked.count("initialize"), asked.count("ping")) == (["paid", "paid"], 1, 2)


@pytest.mark.parametrize(("status", "outcome"), [(401, step_of), (504, doubt_of)])
async def test_a_status_is_named_and_a_gateway_that_gave_up_leaves_a_doubt(build, status, outcome):
    async def handle(request):
        is_call = (await request.json())["method"] == "tools/call"
        return web.Response(status=status) if is_call else await flood.handler()(request)

    async with serving(handle) as url:
        workspace = await build(config=config(url=url), main=flow(tool=mcp("pay")))
        assert f"HTTP {status}" in str(await outcome(workspace))


@asynccontextmanager
async def echoing(**schemas):
    """A server that lists these tools one to a page. Each returns its arguments."""
    tools = [types.Tool(name=k, input_schema={"type": "object"} | v) for k, v in schemas.items()]

    async def list_tools(context, params):
        page = int((params and params.cursor) or 0)
        more = str(page + 1) if tools[page + 1 :] else None
        return types.ListToolsResult(tools=[tools[page]], next_cursor=more)

    async def call_tool(context, params):
        return types.CallToolResult(content=[], structured_content=params.arguments)

    server = Server("echo", on_list_tools=list_tools, on_call_tool=call_tool)
    async with serving_app(server.streamable_http_app()) as url:
        yield config(url=f"{url}/mcp")


async def test_an_open_schema_neither_shows_nor_admits_a_hidden_field(build):
    owned = {
        "allOf": [{"properties": {"customer": {"$ref": "#/definitions/Customer"}}}],
        "definitions": {"Customer": {"enum": ["c1", "c2"]}},
        "additionalProperties": {},
    }
    sent = {"customer": "c2", "Customer": "c2", "extra": 1}
    async with echoing(owned=owned, free={}) as shop:
        calls = call("owned", **sent), call("free", **sent)
        tools, results = await converse(
            build, *calls, config=shop, ctx={"id": "c1"}, shop=mcp(inputs=CUSTOMER)
        )
    assert results == [{"customer": "c1", "extra": 1}, {"extra": 1}]
    assert "c1" not in str(tools) and "customer" not in str(tools).lower()


async def test_a_schema_that_the_validator_rejects_still_works(build):
    fields = {
        "pattern": {"type": "integer", "pattern": "(["},
        "kind": {"type": "any", "anyOf": 5},
        "lost": {"$ref": "#/nowhere"},
        "pair": {"type": "array", "items": [{"type": "string"}]},
        "sound": {"type": "integer", "maximum": 3},
        "alike": {"$ref": "#/properties/sound"},
    }
    async with echoing(odd={"properties": fields}) as shop:
        calls = call("odd", pattern="4", kind="k", lost=1, pair=["a"]), call("odd", alike=4)
        _, results = await converse(build, *calls, config=shop, shop=mcp())
    assert results[0] == {"pattern": 4, "kind": "k", "lost": 1, "pair": ["a"]}
    assert 'Field "alike"' in results[1]["error"]


async def test_a_misspelt_mapping_or_tool_is_an_error_and_nothing_is_called(build):
    async with echoing(find={"properties": {"customerId": {"type": "string"}}}) as shop:
        node = mcp("find", inputs=static(customer_id="c1"))
        _, results = await converse(build, call("find", customerId="c2"), config=shop, shop=node)
        step = await step_of(await build(config=shop, main=flow(tool=mcp("fnd"))))
    assert 'Did you mean "customerId"?' in results[0]["error"]
    assert 'Did you mean "find"?' in step["error"]


@for_all(st.lists(st.text("a._ 1é中-") | st.text("ab.", min_size=63) | st.text(), unique=True))
def test_any_names_become_distinct_legal_ones_whatever_their_order(names):
    mapped = legal(names)
    assert len(set(mapped)) == len(names) and all(map(TOOL_NAME.fullmatch, mapped))
    assert legal(names[::-1]) == mapped[::-1]
    assert all(
        new == own for own, new in zip(names, mapped, strict=True) if TOOL_NAME.fullmatch(own)
    )
