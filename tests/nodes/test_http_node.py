import asyncio
import json
from urllib.parse import unquote

import pytest
from aiohttp import web
from hypothesis import given as for_all
from hypothesis import strategies as st

from depute.core.errors import StepError
from depute.nodes._request import fill_path
from depute.testing import call
from tests.support.files import end, flow
from tests.support.services import serving
from tests.support.tools import converse, doubt_of, given, static, step_of

AWKWARD = "a/b?c=d&e#f %41 {{ 7*7 }}\r\nX-Evil: 1 é😀"


def config(url):
    return {"connections": {"api": {"type": "http", "base_url": f"{url}/v1"}}}


def http(method="GET", path="/things", **fields):
    return {"type": "http", "connection": "api", "method": method, "path": path, **fields}


@pytest.fixture
def open_with(build, service):
    return lambda node, **more: build(config=config(service.url), main=flow(tool=node, **more))


async def test_a_model_fills_the_path_and_cannot_reach_a_hidden_field(build, service):
    inputs = {"note": {"ai": "Why."}, "customer": {"variable": "{{ ctx.id }}"}} | static(cents=5)
    tools, results = await converse(
        build,
        call("credit", order=AWKWARD, note=AWKWARD, customer="other", admin=True),
        config=config(service.url),
        ctx={"id": "c1"},
        credit=http("post", "/orders/{order}/credits", inputs=inputs),
    )
    assert list(tools["credit"].parameters["properties"]) == ["order", "note"]
    assert results == [{"status": 200, "body": {"ok": True}}]
    parts = [unquote(part) for part in service.requests[0].raw_path.split("/")]
    assert parts == ["", "v1", "orders", AWKWARD, "credits"]
    assert json.loads(service.bodies[0]) == {"note": AWKWARD, "customer": "c1", "cents": 5}


@pytest.mark.parametrize("method", ["GET", "DELETE"])
async def test_other_inputs_go_to_the_query(open_with, service, method):
    inputs = given("q") | static(all=False, tag=["a", 2], none=None)
    await step_of(await open_with(http(method, "/things?v=2", inputs=inputs)), q=AWKWARD)
    expected = [("v", "2"), ("q", AWKWARD), ("all", "false"), ("tag", "a"), ("tag", "2")]
    assert (list(service.requests[0].query.items()), service.bodies) == (expected, [""])


@pytest.mark.parametrize("id", ["..", ".", "", "../admin", "a/../..", "%2e%2e", "..\\x", "..;"])
async def test_a_parameter_cannot_climb_out(open_with, service, id):
    step = await step_of(await open_with(http(path="/things/{id}", inputs=given("id"))), id=id)
    assert '"id"' in step["error"]
    assert service.requests == []


@for_all(st.text(), st.text("./\\%2eE;a"))
def test_any_text_is_one_segment_or_is_refused(first, second):
    try:
        parts = fill_path("/x/{a}/{b}", {"a": first, "b": second}).split("/")
    except StepError:
        assert not (first.isalnum() and second.isalnum())
    else:
        assert [unquote(part) for part in parts] == ["", "x", first, second]
        assert not {first, second} & {"", ".", ".."}


@pytest.mark.parametrize(
    ("method", "status", "location", "sent", "ok"),
    [
        ("GET", 302, "/v1/moved", 2, True),
        ("POST", 307, "/v1/moved", 2, True),
        ("POST", 303, "/v1/moved", 1, True),
        ("POST", 301, "/v1/moved", 1, False),
        ("GET", 302, "/admin", 1, False),
        ("GET", 302, "/v1-admin", 1, False),
        ("GET", 302, "/v1/%2e%2e/admin", 1, False),
        ("POST", 307, "http://localhost:{port}/v1/moved", 1, False),
        ("GET", 302, "/v1/things", 6, False),
    ],
)
async def test_redirects_stay_below_the_base_url(
    open_with, service, method, status, location, sent, ok
):
    async def answer(request):
        if request.path != "/v1/things":
            return web.Response(text="here")
        moved = location.format(port=request.url.port)
        return web.Response(status=status, headers={"Location": moved})

    service.answer = answer
    step = await step_of(await open_with(http(method)))
    assert (len(service.requests), step["ok"]) == (sent, ok)


@pytest.mark.parametrize("status", [404, 503])
async def test_a_refusal_is_a_plain_error_that_the_flow_can_handle(open_with, service, status):
    async def answer(request):
        return web.json_response({"why": "closed"}, status=status)

    service.answer = answer
    sorry = end("{{ steps.tool.error }}")
    run = await (await open_with(http("POST", on_error="sorry"), sorry=sorry)).run("main")
    assert run.reply == f'The service answered {status}. {{"why":"closed"}}'


@pytest.mark.parametrize(("method", "status"), [("POST", "waiting"), ("GET", "failed")])
async def test_a_gateway_that_gave_up_leaves_a_write_uncertain(open_with, service, method, status):
    async def answer(request):
        return web.Response(status=504)

    service.answer = answer
    run = await (await open_with(http(method))).run("main")
    assert (run.status, len(service.requests)) == (status, 1)


async def hang_up(request):
    request.transport.abort()
    return web.Response()


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
async def test_an_effect_dropped_on_a_reused_connection_is_not_sent_again(
    open_with, service, method
):
    workspace = await open_with(http(method))
    await step_of(workspace)
    service.answer = hang_up
    assert "was lost during the call" in await doubt_of(workspace)
    assert (len(service.requests), len(service.peers)) == (2, 1)


async def test_a_repeat_has_the_same_key_and_another_step_has_its_own(open_with, service):
    async def answer(request):
        return await hang_up(request) if len(service.requests) == 1 else web.Response()

    service.answer = answer
    workspace = await open_with(http("POST", repeatable=True))
    assert (await step_of(workspace))["ok"] and (await step_of(workspace))["ok"]
    first, repeat, other = (request.headers["Idempotency-Key"] for request in service.requests)
    assert first == repeat != other


async def test_a_timeout_after_sending_is_a_doubt_only_for_an_effect(open_with, service):
    service.answer = lambda request: asyncio.Event().wait()
    assert "no answer within" in (await step_of(await open_with(http(timeout=1))))["error"]
    assert "no answer within" in await doubt_of(await open_with(http("POST", timeout=1)))


async def test_runs_share_a_connection_but_no_cookies(build, service):
    async def answer(request):
        return web.Response(headers={"Set-Cookie": "who=first"})

    service.answer = answer
    named = config(service.url.replace("127.0.0.1", "localhost"))
    workspace = await build(config=named, main=flow(tool=http()))
    for _ in range(3):
        await step_of(workspace)
    assert len(service.peers) == 1
    assert [request.cookies for request in service.requests] == [{}, {}, {}]


async def test_json_with_a_byte_order_mark_is_json(build):
    async def marked(request):
        return web.Response(body='{"a": 1}'.encode("utf-8-sig"))

    async with serving(marked) as url:
        step = await step_of(await build(config=config(url), main=flow(tool=http())))
    assert step["output"]["body"] == {"a": 1}


async def test_a_credential_is_scrubbed_from_an_error_before_its_lines_are_escaped(build):
    async def refuse(request):
        key = request.headers["X-Key"]
        return web.json_response({"got": f"{key[:6]}\n{key[6:]}"}, status=401)

    async with serving(refuse) as url:
        api = {"type": "http", "base_url": url, "headers": {"X-Key": "open-sesame-1234"}}
        workspace = await build(config={"connections": {"api": api}}, main=flow(tool=http()))
        assert (await step_of(workspace))["error"].endswith('{"got":"[secret]"}')
