"""Keys and tokens: what each reaches, what it is shown, and how it ends."""

import asyncio
import json

import pytest

from depute.core.errors import Unavailable
from depute.store import keys
from depute.testing import ScriptedModel, call
from tests.support.files import action, agent, end, flow, write_workflow
from tests.support.process import depute
from tests.support.waiting import until

RUNS = "/api/workflows/front/runs"
TOKENS = "/api/workflows/front/tokens"
CHAT = "/api/workflows/front/conversations/chat"
ECHO = flow(e=end("Hello {{ ctx.id | default('nobody') }}"))
SHOP = {"Origin": "https://shop.example.com"}


def handoff(team=None):
    return flow(h={"type": "handoff", "team": team, "next": "e"}, e=end("Settled."))


async def test_the_command_makes_rotates_and_revokes_keys_beside_a_server(host, tmp_path):
    host = await host(front=ECHO)
    options = ("--role", "caller", "--name", "Shop", "--workflow", "front", "--ctx", '{"id": "c1"}')
    made = await depute(tmp_path, "keys", "create", *options)
    old = host.holding(made.out.removesuffix("\n"))
    assert (await old.run("front", conversation="chat"))["reply"] == "Hello c1"

    new = host.holding((await depute(tmp_path, "keys", "rotate", "Shop", "--json")).json["key"])
    assert len((await new.get(CHAT))["messages"]) == 2
    assert await old.status("GET", CHAT) == 401

    late = new.events(f"{CHAT}/events")
    listening = asyncio.ensure_future(anext(late))
    await depute(tmp_path, "keys", "revoke", "Shop")
    assert (await listening)["error"]["code"] == "unauthorized"
    assert await new.status("GET", CHAT) == 401

    listed = await depute("/", "keys", "--json", "--workspace", tmp_path, "list")
    assert [(k["name"], bool(k["revoked_at"])) for k in listed.json["items"]] == [
        ("Root", False),
        ("Shop", True),
    ]
    assert "revoked" in (await depute(tmp_path, "keys")).out
    stored = b"".join(path.read_bytes() for path in (tmp_path / ".depute").glob("depute.db-wal"))
    assert keys.hash_of(new.key).encode() in stored
    assert new.key.encode() not in stored


async def test_a_key_that_could_mislead_is_not_made(host):
    host = await host(front=ECHO, inner=flow({"internal": True}, e=end("x")))
    for body, status, told in [
        ({"role": "builder", "workflows": ["front"]}, 400, "Only a caller"),
        ({"role": "admin", "ctx": {}}, 400, "Only a caller"),
        ({"role": "caller", "teams": ["a"]}, 400, "Only an operator"),
        ({"role": "caller", "workflows": ["frnt"]}, 404, 'Did you mean "front"?'),
        ({"role": "caller", "workflows": ["inner"]}, 400, "internal"),
        ({"role": "caller", "name": "Root"}, 409, "already"),
        ({"role": "caller", "name": "admin"}, 409, "already"),
        ({"role": "browser"}, 400, '"role"'),
    ]:
        got, answer = await host.admin.send("POST", "/api/keys", body)
        assert (got, told in answer["error"]["message"]) == (status, True), answer
    assert await host.admin.status("DELETE", "/api/keys/admin") == 409


async def test_a_known_key_or_token_costs_no_database_read(host, monkeypatch):
    host = await host(front=ECHO)
    access, caller = host.workspace.access, await host.key("caller")
    token = await host.token(caller, "front")
    await token.run("front")
    with monkeypatch.context() as patch:
        patch.setattr(access, "database", None)
        assert (await access.identify(caller.key)).role == "caller"
        assert (await access.identify(token.key)).role == "browser"


async def test_what_is_closed_to_a_caller_looks_like_what_does_not_exist(host, tmp_path):
    host = await host(front=ECHO, other=ECHO, inner=flow({"internal": True}, e=end("Inside")))
    write_workflow(tmp_path, "unpublished", ECHO)
    free, held = await host.key("caller"), await host.key("caller", workflows=["front"])
    for caller, id in [(free, "inner"), (free, "unpublished"), (free, "innr"), (held, "other")]:
        message = f'There is no published workflow "{id}" that this key may start.'
        for route, body in (("runs", {}), ("tokens", {"conversation": "c"})):
            answer = await caller.send("POST", f"/api/workflows/{id}/{route}", body)
            assert answer == (404, {"error": {"code": "not_found", "message": message}})
    assert await free.status("POST", RUNS, {"draft": True}) == 403
    builder = await host.key("builder")
    assert (await builder.run("inner"))["reply"] == "Inside"
    assert await builder.status("POST", "/api/workflows/inner/tokens", {"conversation": "c"}) == 404


async def test_a_ctx_fixed_in_a_key_cannot_be_changed(host):
    host = await host(front=ECHO)
    caller = await host.key("caller", ctx={"id": "c1"})
    assert (await caller.run("front"))["reply"] == "Hello c1"
    assert (await caller.run("front", ctx={"id": "c1"}))["reply"] == "Hello c1"
    assert (await (await host.token(caller, "front")).run("front"))["reply"] == "Hello c1"
    for ctx in ({"id": "c2"}, {}, {"id": "c1", "vip": True}):
        assert await caller.status("POST", RUNS, {"ctx": ctx}) == 403
        assert await caller.status("POST", TOKENS, {"conversation": "c", "ctx": ctx}) == 403


def inside(request):
    """Everything that is not the final reply has SECRET in it."""
    last = request.messages[-1]
    if request.system != "front":
        return "SECRET text"
    return "The public reply." if last.role == "tool" else call("SECRET_child")


PRIVATE = {
    "front": flow(
        SECRET_notes=agent(next="SECRET_set"),
        SECRET_set={"type": "set", "vars": {"v": "SECRET"}, "next": "SECRET_agent"},
        SECRET_agent=agent("SECRET_tool", instructions="front"),
        SECRET_tool=action("SECRET_child"),
    ),
    "SECRET_child": flow({"internal": True}, a=agent()),
    "broken": flow(SECRET_end=end("{{ vars.SECRET.x }}")),
}


@pytest.mark.parametrize("role", ["caller", "browser"])
async def test_nothing_but_the_reply_gets_out(host, role):
    host = await host(ScriptedModel(inside), **PRIVATE)
    caller = await host.key("caller")
    seen = []
    for workflow in ("broken", "front"):
        holder = caller if role == "caller" else await host.token(caller, workflow)
        run = await holder.run(workflow, conversation="chat")
        live = await holder.stream(workflow)
        stored = [event async for event in holder.events(f"/api/runs/{run['id']}/events")]
        seen += [run, live, stored, await holder.get(f"/api/runs/{run['id']}")]
        seen.append(await holder.get(f"/api/workflows/{workflow}/conversations/chat"))
    seen += [await caller.get("/api/runs"), await caller.post(f"/api/runs/{run['id']}/cancel")]
    assert "SECRET" not in json.dumps(seen)
    assert (seen[0]["status"], seen[0]["error"]) == ("failed", "The run failed.")
    assert ("exit_reason" in run) == ("usage" in live[-1]) == (role == "caller")
    for events in (live, stored):
        assert {event["type"] for event in events} == {"run.started", "text", "run.finished"}
        assert "".join(event.get("text", "") for event in events) == run["reply"]
        assert events[-1]["reply"] == "The public reply."

    resume = {"Last-Event-ID": live[1]["id"]}
    rest = [e async for e in holder.events(f"/api/runs/{live[0]['run']}/events", headers=resume)]
    assert "".join(e.get("text", "") for e in [live[1], *rest]) == "The public reply."

    child = (await host.admin.get(f"/api/runs/{run['id']}/tree"))["items"][1]["id"]
    for path in (f"/api/runs/{child}", f"/api/runs/{child}/events"):
        assert await holder.status("GET", path) == 404
    assert (await caller.get(f"/api/runs?parent={run['id']}"))["items"] == []


async def test_the_servers_own_trouble_is_not_described_to_a_caller(host, monkeypatch):
    host = await host(front=ECHO)

    async def fail(*args, **kwargs):
        raise Unavailable("The database /srv/SECRET cannot be used.")

    monkeypatch.setattr(host.workspace.runs, "start", fail)
    status, body = await (await host.key("caller")).send("POST", RUNS, {})
    assert (status, "SECRET" in str(body)) == (503, False)
    assert "SECRET" in str(await host.admin.send("POST", RUNS, {}))


async def test_callers_do_not_reach_each_others_runs(host):
    host = await host(front=handoff())
    one, two = await host.key("caller"), await host.key("caller")
    id = (await one.run("front", conversation="chat"))["id"]
    for method, path in [
        ("GET", f"/api/runs/{id}"),
        ("GET", f"/api/runs/{id}/events"),
        ("POST", f"/api/runs/{id}/cancel"),
        ("GET", CHAT),
        ("DELETE", CHAT),
    ]:
        assert await two.status(method, path) == 404
    assert (await two.get("/api/runs"))["items"] == []
    assert [run["status"] for run in (await one.get("/api/runs"))["items"]] == ["waiting"]


async def test_an_operator_sees_and_answers_only_its_teams_tasks(host):
    host = await host(billing=handoff("billing"), legal=handoff("legal"), anyone=handoff())
    for workflow in ("billing", "legal", "anyone"):
        await host.admin.run(workflow)
    everything = (await (await host.key("operator")).get("/api/tasks"))["items"]
    ids = {task["team"]: task["id"] for task in everything}
    operator = await host.key("operator", name="Billing desk", teams=["billing"])
    assert [task["team"] for task in (await operator.get("/api/tasks"))["items"]] == ["billing"]
    assert (await operator.get("/api/tasks?team=legal"))["items"] == []
    for team in ("legal", None):
        assert await operator.status("GET", f"/api/tasks/{ids[team]}") == 404
        assert await operator.status("POST", f"/api/tasks/{ids[team]}", {"decision": "done"}) == 404
    answered = await operator.post(f"/api/tasks/{ids['billing']}", decision="done")
    assert answered["answered_by"] == "Billing desk"
    assert len((await host.admin.get("/api/tasks"))["items"]) == 2


async def test_a_token_is_held_to_all_that_is_fixed_in_it(host):
    host = await host(front=ECHO, other=ECHO)
    caller = await host.key("caller")
    theirs = await caller.run("front", conversation="theirs", ctx={"id": "c2"})
    token = await host.token(caller, "front", ctx={"id": "c1"}, input={"plan": "free"})
    run = await token.run("front")
    assert (run["reply"], run["conversation"]) == ("Hello c1", "chat")
    assert (await host.admin.get(f"/api/runs/{run['id']}"))["input"] == {"plan": "free"}
    assert len((await caller.get(CHAT))["messages"]) == 2
    for method, path, body, status in [
        ("POST", RUNS, {"ctx": {"id": "c2"}}, 403),
        ("POST", RUNS, {"conversation": "theirs"}, 403),
        ("POST", RUNS, {"input": {"plan": "gold"}}, 403),
        ("POST", RUNS, {"draft": True}, 403),
        ("POST", RUNS, {"message": "x" * 40_000}, 413),
        ("POST", "/api/workflows/other/runs", {}, 404),
        ("GET", f"/api/runs/{theirs['id']}", None, 404),
        ("GET", f"/api/runs/{theirs['id']}/events", None, 404),
        ("GET", "/api/workflows/front/conversations/theirs", None, 404),
        ("GET", "/api/workflows/front/conversations/theirs/events", None, 404),
    ]:
        assert await token.status(method, path, body) == status, (path, body)


async def test_a_page_sends_input_only_if_its_token_was_opened_for_that(host):
    host = await host(front=flow(e=end("{{ input.discount | default(0) }}")))
    closed = await host.token(host.admin, "front")
    assert await closed.status("POST", RUNS, {"input": {"discount": 100}}) == 403
    assert (await closed.run("front"))["reply"] == "0"
    opened = await host.token(host.admin, "front", open_input=True)
    assert (await opened.run("front", input={"discount": 5}))["reply"] == "5"


async def test_a_token_never_reads_a_conversation_that_has_another_ctx(host):
    host = await host(front=ECHO)
    early = await host.token(host.admin, "front", ctx={"id": "c1"})
    run = await host.admin.run("front", conversation="chat", ctx={"id": "c2"})
    assert await early.status("GET", CHAT) == 404
    assert await early.status("GET", f"/api/runs/{run['id']}") == 404
    assert await early.status("POST", RUNS, {}) == 409
    assert await host.admin.status("POST", TOKENS, {"conversation": "chat"}) == 409


async def test_two_visitors_may_use_the_same_idempotency_key(host):
    host = await host(front=ECHO)
    ids = []
    for name in ("a", "a", "b"):
        token = await host.token(host.admin, "front", name)
        ids.append((await token.send("POST", RUNS, {}, {"Idempotency-Key": "1"}))[1]["id"])
    assert ids[0] == ids[1] != ids[2]


async def test_a_token_works_from_its_origins_and_a_key_from_none(host):
    host = await host(front=ECHO)
    token = await host.token(host.admin, "front", origins=["HTTPS://Shop.example.com:443/"])

    async def post(holder, headers):
        async with holder.http.post(host.url + RUNS, json={}, headers=headers) as response:
            return response.status, "Access-Control-Allow-Origin" in response.headers

    assert await post(token, SHOP) == (200, True)
    assert await post(token, {"Origin": host.url}) == (200, True)
    assert await post(token, {"Origin": "https://shop.example.com.example.org"}) == (403, True)
    assert await post(token, {"Origin": "null"}) == (403, True)
    assert await post(host.admin, SHOP) == (200, False)
    asking = SHOP | {"Access-Control-Request-Method": "POST"}
    for path, allowed in ((RUNS, True), (TOKENS, False), ("/api/keys", False)):
        async with host.holding(None).http.options(host.url + path, headers=asking) as response:
            assert ("Access-Control-Allow-Origin" in response.headers) == allowed
    for origin in ("*", "shop.example.com", "https://*.example.com", "https://example.com/shop"):
        body = {"conversation": "c", "origins": [origin]}
        assert await host.admin.status("POST", TOKENS, body) == 400


async def test_a_fresh_token_is_no_fresh_allowance(host):
    host = await host(front=ECHO)
    tokens = [await host.token(host.admin, "front", n, messages_per_minute=2) for n in "aaab"]
    assert [await token.status("POST", RUNS, {}) for token in tokens] == [200, 200, 429, 200]
    async with tokens[0].http.post(host.url + RUNS, json={}) as response:
        assert 0 < int(response.headers["Retry-After"]) <= 60
    assert await tokens[0].status("GET", "/api/workflows/front/conversations/a") == 200


@pytest.mark.parametrize("how", ["expiry", "revoke", "rotate"])
async def test_a_token_and_its_stream_end(host, how):
    host = await host(front=ECHO)
    caller = await host.key("caller", name="Shop")
    token = await host.token(caller, "front", expires_in=3 if how == "expiry" else 900)
    holder = await host.workspace.access.identify(token.key)
    listening = asyncio.ensure_future(anext(token.events(f"{CHAT}/events")))
    await until(lambda: holder.on_end)
    if how != "expiry":
        await getattr(host.workspace.keys, how)("Shop")
    assert (await listening)["error"]["code"] == "unauthorized"
    assert await token.status("POST", RUNS, {}) == 401


async def test_expired_tokens_are_deleted_and_keys_are_not(host):
    host = await host(front=ECHO)
    database = host.workspace.database
    await database.write(keys.add_token, "old", 1000.0, {})
    old = keys.hash_of("old")
    assert await database.read(keys.token_scopes, [old]) == {old: {}}
    await host.token(host.admin, "front")
    assert await database.read(keys.token_scopes, [old]) == {}
    assert [key["name"] for key in (await host.admin.get("/api/keys"))["items"]] == ["Root"]


async def test_an_admin_alone_reads_and_erases_another_keys_conversation(host):
    host = await host(front=ECHO)
    shop = await host.key("caller", name="Shop")
    await shop.run("front", conversation="chat")
    for other in (shop, await host.key("builder"), await host.token(shop, "front")):
        for method, path in (("GET", CHAT), ("GET", f"{CHAT}/events"), ("DELETE", CHAT)):
            assert await other.status(method, f"{path}?key=Shop") == 403
    assert await host.admin.status("GET", CHAT) == 404
    assert len((await host.admin.get(f"{CHAT}?key=Shop"))["messages"]) == 2

    revoked = await host.workspace.keys.revoke("Shop")
    assert await host.admin.status("DELETE", f"{CHAT}?key={revoked.id}") == 204
    assert (await host.workspace.runs.search()).items == []


async def test_a_query_parameter_with_no_value_counts_as_left_out(host):
    host = await host(front=handoff())
    await host.admin.run("front", conversation="a=")
    for path in (
        "/api/runs?workflow=&status=&parent=&conversation=&since=&cursor=&limit=",
        "/api/runs?conversation=a=",
        "/api/tasks?status=&team=&cursor=",
    ):
        assert len((await host.admin.get(path))["items"]) == 1, path


async def test_every_route_with_a_body_answers_an_unknown_key_without_a_fault_of_its_own(host):
    host = await host(front=ECHO)
    for path, methods in host.app.openapi()["paths"].items():
        for method in (m for m, operation in methods.items() if "requestBody" in operation):
            address = path.format(id="front", number=1, section="models", name="x")
            assert await host.admin.status(method, address, {"unknown": 1}) == 400, path
