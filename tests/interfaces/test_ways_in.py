"""Each route into a workflow, crossed with each way of calling a child: what arrives, and once."""

import asyncio
import json
import sys

import pytest
from aiohttp import web

from depute.core.chat import ModelReply
from depute.testing import ScriptedModel, call
from tests.engine.desk import TOOLS, caller, hold, lines, look, obey, open_tasks, pay, quiet
from tests.support import mcp_server, services
from tests.support.files import action, agent, end, flow, python, write_workspace
from tests.support.otlp import attributes, otlp_receiver
from tests.support.process import serving
from tests.support.waiting import until

AWKWARD = '"quoted" {braces} {{ 7*7 }} {% raw %} ${HOME} :name %41 &a=b \\n\nnext line 🎉 \'; --'
MAPPED = {"text": {"ai": "Any."}, "who": {"variable": "{{ ctx.who }}"}}
PASSED_ON = {"text": {"variable": "{{ chain.text }}"}, "who": MAPPED["who"]}
CHILD = flow(
    {"inputs": {"text": {"type": "string"}, "who": {"type": "string"}}},
    a=agent(instructions="{{ ctx.who }}"),
)
CALLS = {
    "sync": {"child": action("child", inputs=MAPPED)},
    "run_agent": {"child": action("child", inputs=MAPPED) | {"type": "run_agent"}},
    "job": {"child": action("child", inputs=MAPPED, mode="async")},
    "approved": {"child": action("child", inputs=MAPPED, mode="wait", approval=True)},
    "chain": {
        "child": action("pause", name="child", inputs={"text": MAPPED["text"]}, next="then"),
        "then": action("child", inputs=PASSED_ON),
    },
}


def requests_for(text, who):
    """The same message and ctx, as each route takes them."""
    ctx = {"who": who}
    header = {"Depute-Context": json.dumps(ctx)}
    run = {"message": text, "ctx": ctx, "conversation": who}
    chat = {"model": "front", "messages": [{"role": "user", "content": text}]}
    params = {"name": "front", "arguments": {"message": text}}
    return [
        ("/api/workflows/front/runs", run, {}),
        ("/api/workflows/front/runs", run | {"stream": True}, {}),
        ("/v1/chat/completions", chat, header),
        ("/v1/chat/completions", chat | {"stream": True}, header),
        ("/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}, header),
    ]


@pytest.mark.parametrize("how", CALLS)
async def test_requests_at_once_bring_each_child_its_own_text_and_ctx(host, how):
    arrived = []

    async def script(request):
        await asyncio.sleep(0.01)
        last = request.messages[-1]
        if not request.tools:
            arrived.append((request.system, json.loads(last.content)))
            return "The child's words."
        return call("child", text=last.content) if len(request.messages) == 1 else "The parent's."

    async def send(path, body, headers):
        async with key.http.post(key.url + path, json=body, headers=headers) as response:
            return response.status, "child" in await response.text()

    front = flow(a=agent("child"), **CALLS[how])
    served = await host(ScriptedModel(script), front=front, child=CHILD, pause=flow(e=end("ok")))
    key, people = await served.key("caller"), [f"c{n}" for n in range(10)]
    requests = [requests_for(AWKWARD + who, who)[n % 5] for n, who in enumerate(people)]
    assert await asyncio.gather(*(send(*each) for each in requests)) == [(200, False)] * 10
    for task in await open_tasks(served.workspace):
        await served.workspace.answer(task.id, "approve")
    await until(lambda: len(arrived) == 10)
    assert dict(arrived) == {who: {"text": AWKWARD + who, "who": who} for who in people}


async def test_awkward_text_reaches_every_kind_of_tool_unchanged(build, mailbox):
    async def service(request):
        sent = await request.json() if request.can_read_body else request.query
        return web.json_response(sent["words"])

    to = {"to": {"static": "a@example.com"}, "subject": {"static": "Hi"}}
    words = {"words": {"ai": "Any."}}
    nodes = {
        "same": python("same"),
        "row": {"type": "sql", "connection": "db", "query": "select :words as words"},
        "get": {"type": "http", "connection": "api", "method": "GET", "inputs": words},
        "post": {"type": "http", "connection": "api", "method": "POST", "inputs": words},
        "docs_search": {"type": "mcp", "connection": "docs", "tools": ["docs_search"]},
        "mail": {"type": "email", "connection": "mail", "inputs": to},
    }
    calls = [call(name, **{"body" if name == "mail" else "words": AWKWARD}) for name in nodes]
    async with services.serving(service) as url:
        connections = {
            "db": {"type": "sql", "url": "sqlite:///empty.db"},
            "api": {"type": "http", "base_url": url},
            "docs": {"type": "mcp", "command": [sys.executable, mcp_server.__file__]},
            "mail": {"type": "smtp", "url": mailbox.url, "from": "b@example.com"},
        }
        workspace = await build(
            ScriptedModel(calls, "Done."),
            config={"connections": connections},
            tools="@depute.tool\ndef same(words: str): return words",
            main=flow(a=agent(*nodes), **nodes),
        )
        (workspace.folder / "empty.db").touch()
        run = await workspace.run("main", "Hi")
    got = {step["name"]: step["output"] for step in run.steps if step["kind"] == "tool"}
    assert got["same"] == got["row"]["rows"][0]["words"] == AWKWARD
    assert got["get"]["body"] == got["post"]["body"] == AWKWARD
    assert got["docs_search"] == f"underscored {AWKWARD}"
    assert mailbox.messages[0].get_content().splitlines() == AWKWARD.splitlines()


@pytest.mark.parametrize("role", ["builder", "caller"])
async def test_a_chat_that_is_reloaded_shows_the_parents_text_as_it_was_watched(host, role):
    model = ScriptedModel(call("child"), "The child's own words", "What the parent says")
    front = flow(a=agent("child"), child=action("child"))
    key = await (await host(model, front=front, child=flow(a=agent()))).key(role)
    body = {"message": "Hi", "conversation": "c", "stream": True}
    live = [event async for event in key.events("/api/workflows/front/runs", body)]
    root = live[0]["run"]
    again = [event async for event in key.events(f"/api/runs/{root}/events")]
    shown = [
        "".join(e["text"] for e in events if e["type"] == "text" and e["run"] == root)
        for events in (live, again)
    ]
    messages = (await key.get("/api/workflows/front/conversations/c"))["messages"]
    assert shown == [m["content"] for m in messages[1:]] * 2 == ["What the parent says"] * 2


async def test_a_slow_grandchilds_steps_arrive_over_http_while_it_runs(host):
    served = await host(
        tools=TOOLS,
        front=flow(go=action("child")),
        child=flow(go=action("slow")),
        slow=flow(l=look("A")),
    )
    release, seen = hold(served.workspace.folder, "A"), []
    async with asyncio.timeout(20):
        async for event in served.admin.events("/api/workflows/front/runs", {"stream": True}):
            if event.get("node") == "l":
                seen.append(event["type"])
                if event["type"] == "step.started":
                    release()
    assert seen == ["step.started", "step.finished"]


async def test_a_childs_email_waits_through_restarts_and_is_sent_once(tmp_path, mailbox):
    letter = {"to": "a@example.com", "subject": "Hi", "body": "{{ input.text }}"}
    inputs = {name: {"variable": value} for name, value in letter.items()}
    mail = {"type": "email", "connection": "mail", "inputs": inputs, "approval": True}
    smtp = {"type": "smtp", "url": mailbox.url, "from": "b@example.com"}
    write_workspace(
        tmp_path,
        {"connections": {"mail": smtp}},
        TOOLS,
        main=flow(go=action("child", mode="wait", inputs={"text": {"variable": "{{ message }}"}})),
        child=flow(first=pay("A", next="mail"), mail=mail | {"next": "h"}, h={"type": "handoff"}),
    )
    async with serving(tmp_path) as server:
        run = await server.run("main", AWKWARD, draft=True)
        await server.kill()
    assert (run["status"], mailbox.messages) == ("waiting", [])

    for decision, status in (("approve", "waiting"), ("done", "completed")):
        async with serving(tmp_path) as server:
            (task,) = (await server.get("/api/tasks"))["items"]
            await server.post(f"/api/tasks/{task['id']}", decision=decision)
            async for _ in server.events(f"/api/runs/{run['id']}/events"):
                pass
            (child,) = (await server.get(f"/api/runs?parent={run['id']}"))["items"]
            assert (child["id"], child["status"]) == (run["steps"][-1]["child_run"], status)
            await server.kill()
    (message,) = mailbox.messages
    assert message.get_content().splitlines() == AWKWARD.splitlines()
    assert len(lines(tmp_path, "ledger")) == 1


async def test_a_childs_parallel_steps_appear_and_count_once_across_a_wait(build, monkeypatch):
    def counted(request):
        reply = obey(request)
        parts = {"text": reply} if isinstance(reply, str) else {"calls": reply}
        return ModelReply(**parts, input_tokens=10, output_tokens=1, cost=0.25)

    async with otlp_receiver() as receiver:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiver.url)
        monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "20")
        both = {name: action("leaf", name=name, mode="wait") for name in "xy"}
        workspace = await build(
            ScriptedModel(counted),
            tools=TOOLS,
            main=flow(a=caller("child"), child=action("child", mode="wait")),
            child=flow(a=caller("x", "y", "p"), **both, p=pay("P", approval=True)),
            leaf=flow(a=caller("l"), l=look("A")),
        )
        run = await workspace.run("main", "Hi")
        await workspace.answer((await open_tasks(workspace))[0].id, "approve")
        await quiet(workspace, run.id)
        await until(lambda: receiver.named("invoke_workflow main"))

    root, child, *leaves = tree = await workspace.runs.tree(run.id)
    tools = [[step["name"] for step in each.steps if step["kind"] == "tool"] for each in tree]
    assert tools == [["child"], ["x", "y", "p"], ["l"], ["l"]]
    assert [each.parent for each in tree] == [None, root.id, child.id, child.id]
    assert {step.get("child_run") for step in child.steps} == {None, *(x.id for x in leaves)}
    assert [each.usage["input_tokens"] for each in tree] == [80, 60, 20, 20]
    assert root.usage == {"model_calls": 8, "input_tokens": 80, "output_tokens": 8, "cost": 2.0}
    spent = [attributes(span).get("gen_ai.usage.input_tokens", 0) for span in receiver.spans]
    assert sum(spent) == 80
    assert len(receiver.outline().splitlines()) == len(receiver.spans)
