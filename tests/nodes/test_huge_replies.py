"""Replies of 100 to 300 MB are cut and marked, while memory grows by a fraction of that."""

import asyncio
import io
import json
import sqlite3
import threading
import zlib
from contextlib import AsyncExitStack, closing, contextmanager
from itertools import repeat

import psutil
import psycopg
import pytest
from aiohttp import web
from hypothesis import given as for_all
from hypothesis import strategies as st

from depute.nodes._clients import mcp_relay
from tests.support import flood
from tests.support.files import flow
from tests.support.flood import FLOOD, MEGABYTE
from tests.support.services import serving
from tests.support.tools import doubt_of, given, static, step_of

HUGE = FLOOD * len(MEGABYTE)


@contextmanager
def little_memory():
    """Watches resident memory, which counts what C libraries hold, here and in the MCP relay."""
    own = psutil.Process()
    watched = [own, *(p for p in own.children() if mcp_relay.__file__ in command_of(p))]
    sizes, done = [], threading.Event()

    def measure():
        sizes.append(sum(process.memory_info().rss for process in watched))

    def watch():
        while not done.wait(0.002):
            measure()

    measure()
    (watcher := threading.Thread(target=watch)).start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
    assert max(sizes) - sizes[0] < HUGE / 3


def command_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


@pytest.fixture
def open_with(build):
    def opened(connection, node, **others):
        flows = {id: flow(tool=one | {"connection": "it"}) for id, one in others.items()}
        main = flow(tool=node | {"connection": "it"})
        return build(config={"connections": {"it": connection}}, main=main, **flows)

    return opened


@pytest.fixture(scope="module")
def packed():
    """300 MB in 300 KB, which arrive all at once."""
    packer = zlib.compressobj(wbits=31)
    return b"".join([*map(packer.compress, repeat(MEGABYTE, FLOOD)), packer.flush()])


@pytest.fixture(params=["endless", "packed"])
def flooding(request, service, packed):
    async def answer(asked):
        if request.param == "packed":
            return web.Response(body=packed, headers={"Content-Encoding": "gzip"})
        return await flood.stream(asked, repeat(MEGABYTE))

    service.answer = answer
    return {"type": "http", "base_url": service.url, "openapi": f"{service.url}/document"}


async def test_an_http_reply(open_with, flooding):
    workspace = await open_with(flooding, {"type": "http", "method": "POST"})
    with little_memory():
        output = (await step_of(workspace))["output"]
    assert output == {"status": 200, "body": MEGABYTE.decode(), "truncated": True}


async def test_an_openapi_document(open_with, flooding):
    workspace = await open_with(flooding, {"type": "integration", "operations": "pay"})
    with little_memory():
        assert "over the limit of 30,000,000 bytes" in (await step_of(workspace))["error"]


@pytest.fixture(params=["stdio", "json", "events", "packed json", "packed events"])
async def mcp_server(request):
    how = request.param
    async with AsyncExitStack() as stack:
        if how == "stdio":
            yield {"type": "mcp", "command": ["python", flood.__file__]}
        else:
            handler = flood.handler("events" in how, "packed" in how)
            yield {"type": "mcp", "url": await stack.enter_async_context(serving(handler))}


def mcp(tool, *fields):
    return {"type": "mcp", "tools": tool, "inputs": given(*fields)}


async def test_an_mcp_read_is_cut_and_the_calls_beside_it_go_on(open_with, mcp_server):
    workspace = await open_with(mcp_server, mcp("look", "size", "last"))
    assert len((await step_of(workspace, size=1, last=False))["output"]) == len(MEGABYTE)
    for last in (False, True):
        with little_memory():
            huge, small = await asyncio.gather(
                step_of(workspace, size=FLOOD, last=last), step_of(workspace, size=0, last=last)
            )
        assert (huge["output"]["truncated"], set(huge["output"]["text"])) == (True, {"x"})
        assert small["output"] == ""


async def test_an_mcp_effect_is_left_in_doubt(open_with, mcp_server):
    why = await doubt_of(await open_with(mcp_server, mcp("pay", "size")), size=17)
    assert why == "The server got the call, but its reply is over the limit of 16,000,000 bytes."


@pytest.mark.parametrize("noise", ["stdout", "stderr"])
async def test_a_huge_line_that_is_no_reply_is_passed_over(open_with, noise):
    program = {"type": "mcp", "command": ["python", flood.__file__]}
    workspace = await open_with(program, mcp("pay", "size", "noise"))
    await step_of(workspace, size=0, noise="")
    with little_memory():
        assert (await step_of(workspace, size=0, noise=noise))["ok"]


ON_THE_SDK = """
from mcp.server import MCPServer
server = MCPServer("big")
server.tool("look", annotations={"readOnlyHint": True})(lambda: "é" * 9_000_000)
server.run()
"""


async def test_a_reply_that_the_sdk_wrote_is_cut(open_with):
    program = {"type": "mcp", "command": ["python", "-c", ON_THE_SDK]}
    output = (await step_of(await open_with(program, mcp("look"))))["output"]
    assert (output["truncated"], set(output["text"])) == (True, {"é"})


@pytest.mark.parametrize("description", ["<filling>", MEGABYTE.decode()], ids=["page", "pages"])
async def test_a_list_of_mcp_tools(open_with, description):
    page = {"tools": [flood.TOOLS[0] | {"description": description}], "nextCursor": "more"}
    async with serving(flood.handler(results=flood.RESULTS | {"tools/list": page})) as url:
        workspace = await open_with({"type": "mcp", "url": url}, mcp("look"))
        with little_memory():
            assert "lists tools past the limit" in (await step_of(workspace))["error"]


@for_all(
    st.permutations(["jsonrpc", "id", "result"]),
    st.sampled_from([(",", ":"), (", ", ": ")]),
    st.integers(0, 300),
)
def test_the_relay_answers_the_right_call_whatever_the_order_of_a_reply(order, separators, length):
    members = {"jsonrpc": "2.0", "id": 7, "result": {"id": 8, "a": "x" * length, "b": {"id": 9}}}
    line = json.dumps({name: members[name] for name in order}, separators=separators).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mcp_relay, "MAX_BYTES", 100)
        reply, following = map(json.loads, mcp_relay.bounded(io.BytesIO(line + b"\n{}\n")))
    assert (reply["id"], "error" in reply, following) == (7, len(line) >= 100, {})


def sql(query, **fields):
    return {"type": "sql", "query": query, **fields}


MANY = "generate_series(1, 3000) n"


@pytest.mark.parametrize(
    ("query", "count", "written"),
    [
        (f"select repeat('x', 100000) from {MANY}", 9, 0),
        (f"select repeat('x', case n when 3 then {HUGE // 3} else 1 end) from {MANY}", 2, 0),
        (f"insert into t select n from {MANY} returning repeat('x', 100000)", 9, 3000),
        (f"insert into t values (1) returning repeat('x', {HUGE // 3})", 0, 1),
        (f"with a as (insert into t values (1)) select repeat('x', 100000) from {MANY}", 9, 1),
    ],
)
async def test_postgres_rows(open_with, postgres, query, count, written):
    with psycopg.connect(postgres, autocommit=True) as admin:
        admin.execute("create table t (n int)")
        workspace = await open_with({"type": "sql", "url": postgres}, sql(query, write=written > 0))
        with little_memory():
            output = (await step_of(workspace))["output"]
        assert (output["count"], output["truncated"]) == (count, True)
        assert admin.execute("select count(*) from t").fetchone() == (written,)


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as admin:
        admin.execute("create table t (n)")
        yield lambda: admin.execute("select count(*) from t").fetchall()[0][0]


SQLITE = {"type": "sql", "url": "sqlite:///shop.db"}
COUNTING = "with recursive c(n) as (select 1 union all select n + 1 from c limit 3000) "
WIDE = "hex(zeroblob(50000)) || n"


@pytest.mark.parametrize(
    ("query", "count", "written"),
    [
        (f"{COUNTING} select {WIDE} from c", 9, 0),
        (f"select zeroblob({HUGE})", 0, 0),
        (f"{COUNTING} insert into t select n from c returning {WIDE}", 9, 3000),
    ],
)
async def test_sqlite_rows(open_with, sqlite, query, count, written):
    workspace = await open_with(SQLITE, sql(query, write=written > 0))
    with little_memory():
        output = (await step_of(workspace))["output"]
    assert (output["count"], output["truncated"], sqlite()) == (count, True, written)


async def test_a_sqlite_write_may_store_a_huge_value_but_not_return_it(open_with, sqlite):
    insert, size = "insert into t values (zeroblob(:size))", static(size=20_000_000)
    returning = sql(f"{insert} returning n", write=True, inputs=size)
    workspace = await open_with(SQLITE, returning, plain=sql(insert, write=True, inputs=size))
    assert ("nothing was changed" in (await step_of(workspace))["error"], sqlite()) == (True, 0)
    assert ((await workspace.run("plain")).status, sqlite()) == ("completed", 1)
