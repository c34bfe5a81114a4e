"""Each stated limit, tried on a real server whose memory and time are capped."""

import asyncio
import io
import json

import pytest

from depute.app import rates
from depute.store import keys
from tests.support.capped import cap
from tests.support.chat_server import call, chat_server
from tests.support.files import agent, end, flow, model_at, python, write_workflow, write_workspace
from tests.support.process import serving
from tests.support.waiting import until

RUNS = "/api/workflows/main/runs"
MAIN = flow(e=end("Done."))
TOOLS = """
@depute.tool(read_only=True)
def give(kind: str, extra: list | None = None):
    deep = []
    for _ in range(100_000):
        deep = [deep]
    loop = []
    loop.append(loop)
    return {"long": "a" * 30_000_000, "deep": deep, "loop": loop}[kind]
"""


def nested(levels):
    return "[" * levels + "]" * levels


def obeying(body):
    """Calls the tool with the user's words as its arguments, then says what came of it."""
    last = body["messages"][-1]
    return call("give", last["content"]) if last["role"] == "user" else last["content"][:200]


@pytest.fixture
async def server(tmp_path):
    async with chat_server(obeying) as model:
        talk = flow(a=agent("give"), give=python("give"))
        write_workspace(tmp_path, model_at(model.url), TOOLS, main=MAIN, talk=talk)
        async with serving(tmp_path) as server:
            cap(server.process.pid)
            await server.post("/api/workflows/main/publish")
            yield server
            assert (await server.run("main"))["reply"] == "Done."


async def refusal(server, path, data, **headers):
    headers = {"Content-Type": "application/json"} | headers
    status, body = await server.send("POST", path, headers=headers, data=data)
    assert 400 <= status < 500, body
    return body["error"]["message"]


async def test_requests(server):
    async def endless():
        while True:
            yield b" " * 1_000_000

    assert "limit of 5,000,000 bytes" in await refusal(server, RUNS, endless())
    for path in (RUNS, "/mcp"):
        assert "limit of 5,000,000 bytes" in await refusal(
            server, path, io.BytesIO(b" " * 5_000_001)
        )
    assert "not UTF-8 at byte 13" in await refusal(server, RUNS, b'{"message": "\xff"}')
    assert "too long" in await refusal(server, RUNS, '{"ctx": {"n": %s}}' % ("9" * 100_000))
    chat = '{"model": "main", "messages": [{"role": "user", "content": "Hi"}]%s}'
    for levels in (41, 900, 400_000):
        deep = f'{{"a": {nested(levels)}}}'
        for path, body in (
            (RUNS, f'{{"ctx": {deep}}}'),
            (RUNS, f'{{"input": {deep}}}'),
            ("/v1/chat/completions", chat % f', "input": {deep}'),
            ("/api/tasks/1", f'{{"decision": "done", "values": {deep}}}'),
            ("/api/keys", f'{{"role": "caller", "ctx": {deep}}}'),
            ("/api/wiring/port", f'{{"data": {deep}, "source": "", "path": [], "targets": []}}'),
        ):
            assert "limit of 40" in await refusal(server, path, body), (path, levels)
        stated = {"Depute-Context": deep}
        assert "limit of 40" in await refusal(server, "/v1/chat/completions", chat % "", **stated)


async def test_headers_that_never_end_are_cut_off(server):
    host, port = server.url.removeprefix("http://").split(":")
    reader, writer = await asyncio.open_connection(host, port)
    writer.write(b"GET /api/me HTTP/1.1\r\nAuthorization: Bearer ".ljust(1_000_001, b"a"))
    assert b"limit of 1,000,000 bytes" in await asyncio.wait_for(reader.read(), 20)
    writer.close()


def doubled(first, times, link="[*a%d, *a%d]"):
    lines = (f"  a{n + 1}: &a{n + 1} {link.replace('%d', str(n))}\n" for n in range(times))
    return f"nodes: {{}}\nlayout:\n  a0: &a0 {first}\n{''.join(lines)}"


FILES = [
    ("#" * 2_000_001, "limit of 2,000,000 bytes"),
    ("nodes: " + "[" * 1_000_000, "limit of 40"),
    ("nodes: [" + "1," * 900_000 + "]", "limit of 200,000 values"),
    (doubled("x", 60), "limit of 200,000 values"),
    (doubled("x" * 1_000_000, 14), "limit of 10,000,000 bytes"),
    (doubled("x", 60, "[" * 30 + "*a%d" + "]" * 30), "limit of 40"),
    ("nodes: " + "a: " * 600_000, "not valid YAML"),
]


async def test_files_whether_saved_imported_or_pasted(server, tmp_path):
    async def problems(text):
        write_workflow(tmp_path, "large", text)
        return (await server.get("/api/workflows/large/draft"))["problems"]

    for text, told in FILES:
        assert told in (await problems(text))[0]["message"]
        for path in ("/api/imports", "/api/wiring/paste"):
            assert told in await refusal(server, path, json.dumps({"text": text}))
    nodes = {f"node-{n}": {"type": "set", "next": f"mode-{n}"} for n in range(2_001)}
    assert "at most 2,000 nodes" in (await problems({"nodes": nodes}))[0]["message"]
    del nodes["node-2000"]
    assert any('mean "node-1234"' in p["message"] for p in await problems({"nodes": nodes}))
    many = json.dumps({"workflows": dict.fromkeys(range(501), "")})
    assert "at most 500" in await refusal(server, "/api/imports", json.dumps({"text": many}))


LONG = "{% set s = 'a' * 10**6 %}"
GROW = (
    "{%% set n = namespace(v=%s) %%}{%% for i in range(10**5) %%}{%% set n.v = %s %%}{%% endfor %%}"
)
WORK = "limit of 2,000,000 operations"
TEMPLATES = [
    ("{{ 'a' * 10**9 }}", WORK),
    ("{{ 'a' * 10**7 }}!", "limit of 10,000,000 characters"),
    ("{{ [" + "ctx.rows," * 1_000 + "] }}", "limit of 10,000,000 characters"),
    ("{{ [1] * 10**9 }}", "cannot repeat a list"),
    ("{% for i in range(10**9) %}{% endfor %}", "too many elements"),
    ("{% for i in range(10**5) %}{{ range(10**5)|sum }}{% endfor %}", WORK),
    ("{% for i in ctx.rows %}{% set n = ctx.rows.count(i) %}{% endfor %}", "limit of 2 seconds"),
    (LONG + "{% for i in range(10**5) %}{{ s }}{% endfor %}", WORK),
    (LONG + "{{ s|replace('a', s) }}", WORK),
    (LONG + "{{ range(10**5)|join(s) }}", WORK),
    ("{{ 'a\nb'|indent(10**10) }}", WORK),
    ("{{ '%9999999999s'|format('a') }}", WORK),
    ("{{ '{:9999999999}'.format('a') }}", "limit of 99,999 characters"),
    ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recursion limit"),
    (GROW % ("'ab'", "n.v ~ n.v"), WORK),
    (GROW % ("[1]", "n.v + n.v") + "{{ n.v }}", WORK),
    (GROW % ("[1]", "[n.v, n.v]") + "{{ n.v }}", WORK),
    (GROW % ("[1]", "[n.v]") + "{{ n.v }}", "limit"),
    (GROW % ("[1]", "n") + "{{ n.v }}", "recursion limit"),
    ("{% set a = [1] %}" + "{% set a = [a, a] %}" * 50 + "{{ a }}", WORK),
    ("{% set a = [1] %}" + "{% set b = a + a %}{% set a = b + b %}" * 25 + "{{ a }}", WORK),
    ("{% macro m(l) %}{{ m(l + l) }}{% endmacro %}{{ m([1]) }}", WORK),
    ("{{ 1" + "+1" * 100_000 + " }}", "limit of 5,000 names"),
    ("{{ " + "not " * 100_000 + "1 }}", "limit of 5,000 names"),
    ("{% if 1 %}" + "{% elif 1 %}" * 50_000 + "{% endif %}", "limit of 5,000 names"),
    ("{{ " + "(" * 1_000 + "1" + ")" * 1_000 + " }}", "recursion limit"),
]


async def test_templates(server, tmp_path):
    body = {"draft": True, "ctx": {"rows": list(range(100_000))}}
    for source, told in TEMPLATES:
        write_workflow(tmp_path, "large", flow(e=end(source)))
        _, answer = await server.send("POST", "/api/workflows/large/runs", body)
        assert told in str(answer["error"]), source[:100]
    # The longest that are allowed are also safe.
    for source in ("{{ 1" + "|abs" * 4_990 + " }}", "{{ 1" + " " * 1_000_000 + "}}"):
        write_workflow(tmp_path, "large", flow(e=end(source)))
        assert (await server.run("large", draft=True))["reply"] == "1"


async def test_what_a_model_or_a_tool_sends(server):
    async def reply(arguments):
        run = await server.run("talk", arguments, draft=True)
        assert run["status"] == "completed", run["error"]
        assert await server.get(f"/api/runs/{run['id']}") == run
        return run["reply"]

    for kind in ("long", "deep", "loop"):
        assert '"truncated":true' in await reply(json.dumps({"kind": kind}))
    for levels in (41, 500, 100_000):
        assert "at most 40 deep" in await reply(f'{{"kind": "long", "extra": {nested(levels)}}}')


async def test_each_key_has_its_own_rate_which_the_settings_can_raise(host):
    host = await host(config="requests_per_minute: 3", main=MAIN)
    busy, other = await host.key("caller"), await host.key("caller")
    token = await host.token(busy, "main")
    assert [await busy.status("GET", "/api/me") for _ in range(3)] == [200, 200, 429]
    async with busy.http.get(f"{host.url}/v1/models") as response:
        assert 'limit of 3 "requests_per_minute"' in (await response.json())["error"]["message"]
        assert 0 < int(response.headers["Retry-After"]) <= 60
        assert "X-Should-Retry" not in response.headers
    assert await other.status("GET", "/api/me") == await token.status("POST", RUNS, {}) == 200

    write_workspace(host.workspace.folder, "requests_per_minute: 4")
    await host.workspace.reload()
    assert [await busy.status("GET", "/api/me") for _ in range(2)] == [200, 429]


async def test_a_refused_key_is_let_in_again_when_its_minute_ends(host, monkeypatch):
    monkeypatch.setattr(rates, "WINDOW_SECONDS", 0.5)
    host = await host(config="requests_per_minute: 1")

    async def gets(status):
        return await host.admin.status("GET", "/api/me") == status

    assert await until(lambda: gets(429))
    assert await until(lambda: gets(200))


async def test_wrong_keys_share_a_few_queries_and_keep_no_good_token_out(host, monkeypatch):
    host = await host(main=MAIN)
    access, queries, read = host.workspace.access, [], keys.token_scopes
    token = await host.token(host.admin, "main")
    monkeypatch.setattr(keys, "token_scopes", lambda *given: queries.append(1) or read(*given))
    assert await access.identify("dpb_first") is None
    wrong = [f"{prefix}{n}" for prefix in ("dpb_", "dpt_", "") for n in range(1_000)]
    *refused, good = await asyncio.gather(*map(access.identify, [*wrong, token.key]))
    assert (set(refused), good.role, len(queries)) == ({None}, "browser", 2)
