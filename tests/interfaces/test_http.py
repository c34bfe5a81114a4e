import asyncio

import pytest

from tests.support.chat_server import call, chat_server
from tests.support.files import (
    action,
    agent,
    end,
    flow,
    model_at,
    python,
    write_workflow,
    write_workspace,
)
from tests.support.process import depute, serving
from tests.support.waiting import until

RUNS = "/api/workflows/front/runs"


@pytest.fixture
def released():
    return asyncio.Event()


@pytest.fixture
async def server(tmp_path, released):
    async def answer(body):
        last = body["messages"][-1]
        if last["content"] == "slow":
            await released.wait()
        return f"It says {last['content']}" if last["role"] == "tool" else call("child")

    async with chat_server(answer) as model:
        front = flow(a=agent("child"), child=action("child"))
        write_workspace(tmp_path, model_at(model.url), front=front, child=flow(e=end("yes")))
        await depute(tmp_path, "publish")
        async with serving(tmp_path) as client:
            yield client


async def test_runs_are_started_listed_paged_and_erased(server):
    first = await server.run("front", conversation="c")
    assert (first["status"], first["reply"], first["version"]) == ("completed", "It says yes", 1)
    assert first["usage"] == {
        "model_calls": 2,
        "input_tokens": 20,
        "output_tokens": 10,
        "cost": None,
    }
    assert await server.get(f"/api/runs/{first['id']}") == first
    second = await server.run("front")

    async def listed(query):
        return [run["id"] for run in (await server.get(f"/api/runs?{query}"))["items"]]

    child = first["steps"][3]["child_run"]
    assert (
        await listed("workflow=front") == await listed("parent=none") == [second["id"], first["id"]]
    )
    assert await listed(f"parent={first['id']}") == [child]
    assert await listed("conversation=c") == [child, first["id"]]
    assert await listed("status=failed") == await listed("since=2999-01-01") == []
    page = await server.get("/api/runs?limit=3")
    assert await listed(f"cursor={page['next']}") == [first["id"]]

    path = "/api/workflows/front/conversations/c"
    said = [(m["role"], m["content"]) for m in (await server.get(path))["messages"]]
    assert said == [("user", "Hi"), ("assistant", "It says yes")]
    assert (await server.send("DELETE", path))[0] == 204
    assert (await server.send("GET", f"/api/runs/{child}"))[0] == 404


async def test_hanging_up_does_not_cancel_and_the_stream_resumes(server, released):
    stream = server.events(RUNS, {"message": "slow", "stream": True})
    first = await anext(stream)
    await stream.aclose()
    released.set()
    path, headers = f"/api/runs/{first['run']}/events", {"Last-Event-ID": first["id"]}
    rest = [event async for event in server.events(path, headers=headers)]
    assert (rest[0]["type"], rest[-1]["reply"]) == ("step.started", "It says yes")


async def test_a_run_that_is_not_waited_for_can_be_cancelled(server, released):
    status, run = await server.send("POST", RUNS, {"message": "slow", "wait": False})
    assert (status, run["status"]) == (202, "running")
    assert (await server.post(f"/api/runs/{run['id']}/cancel"))["status"] == "cancelled"
    released.set()


async def test_wrong_requests_get_an_error_that_names_the_cause(server):
    as_json = {"Content-Type": "application/json"}
    for request, status, told in [
        (("GET", "/api/runs", None, {"Authorization": "Bearer wrong"}), 401, "Bearer KEY"),
        (("GET", "/openapi.json", None, {"Authorization": ""}), 401, "Bearer KEY"),
        (("POST", RUNS, {"mesage": "Hi"}), 400, 'Did you mean "message"?'),
        (("POST", RUNS, {"ctx": []}), 400, '"ctx" must be a map'),
        (("POST", RUNS, [1]), 400, "JSON object"),
        (("POST", RUNS, {"message": "x" * 6_000_000}), 413, "limit"),
        (("POST", "/api/workflows/frnt/runs", {}), 404, 'Did you mean "front"?'),
        (("GET", "/api/runs?status=done"), 400, '"status" should be'),
        (("GET", "/api/runs?cursor=x"), 400, "earlier page"),
        (("GET", "/api/runs/nope/events"), 404, 'no run "nope"'),
        (("GET", "/api/nope"), 404, "no GET /api/nope"),
    ]:
        got, body = await server.send(*request)
        assert (got, told in body["error"]["message"]) == (status, True), (request[:2], body)
    for text in ('{"message": ', '{"ctx": ' + "[" * 100_000):
        assert (await server.send("POST", RUNS, headers=as_json, data=text))[0] == 400
    assert (await server.send("GET", "/healthz", None, {"Authorization": ""}))[0] == 200
    assert RUNS.replace("front", "{id}") in (await server.get("/openapi.json"))["paths"]
    assert (await server.run("front", "half \ud83d pair"))["message"] == "half \ufffd pair"


async def test_a_running_server_picks_up_publishes_and_keeps_its_last_good_tools(server, tmp_path):
    async def replies(text):
        return (await server.run("front"))["reply"] == f"It says {text}"

    tools = "import depute\n@depute.tool\ndef word() -> str:\n    return '{}'\n"
    (tmp_path / "tools.py").write_text(tools.format("one"))
    write_workflow(tmp_path, "child", flow(w=python("word", next="e"), e=end("{{ steps.w }}")))
    assert (await depute(tmp_path, "publish")).out == "Published child as version 2.\n"
    await until(lambda: replies("one"))
    (tmp_path / "tools.py").write_text("raise ValueError('half edited')")
    assert "tools.py:1: error: It raised ValueError" in (await depute(tmp_path, "check")).out
    assert await replies("one")
    (tmp_path / "tools.py").write_text(tools.format("two"))
    await until(lambda: replies("two"))


async def test_a_second_server_is_refused(server, tmp_path):
    again = await depute(tmp_path, "serve", "--port", "0")
    assert (again.code, "already running" in again.err) == (1, True)
    other = write_workspace(tmp_path / "other")
    clash = await depute(other, "serve", "--port", server.url.rpartition(":")[2])
    assert (clash.code, "Choose another --port" in clash.err) == (1, True)
