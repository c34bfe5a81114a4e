import asyncio
import json

import pytest

from depute.core.chat import ModelReply
from depute.testing import ScriptedModel, call
from tests.support.chat_server import call as wire_call
from tests.support.chat_server import chat_server
from tests.support.files import action, agent, end, flow, model_at, python

TOOLS = """
@depute.tool(read_only=True)
def lookup(order_id: str, customer: str = "") -> dict:
    return {"order": order_id, "customer": customer, "note": f"belongs to {customer}"}

@depute.tool
def pay() -> str:
    return "paid"
"""
ECHO = flow(done=end("{{ input }}"))
MAPPED = {
    "order_id": {"ai": "The order number."},
    "customer": {"variable": "{{ ctx.customer.id }}"},
    "channel": {"static": "{{ chat }}"},
}
CTX = {"customer": {"id": "cust-0042"}}


def front(**fields):
    return flow(agent=agent("child", instructions="Front."), child=action("child", **fields))


def relay(request):
    return request.messages[-1].content


def transcript(request):
    return [(message.role, message.content) for message in request.messages]


async def test_the_model_sees_only_its_own_fields_and_the_child_gets_all_three_sources(build):
    model = ScriptedModel(call("child", order_id="A1", customer="forged", admin=True), relay)
    workspace = await build(model, front=front(inputs=MAPPED), child=ECHO | {"name": "Refunds"})
    run = await workspace.run("front", "Refund A1", ctx=CTX)

    [tool] = model.requests[0].tools
    assert tool.description == 'Delegates. This tool runs the "Refunds" workflow.'
    assert tool.parameters == {
        "type": "object",
        "properties": {"order_id": {"type": "string", "description": "The order number."}},
        "required": ["order_id"],
    }
    payload = {"order_id": "A1", "customer": "cust-0042", "channel": "{{ chat }}"}
    assert json.loads(run.reply) == payload
    [step] = [step for step in run.steps if step["kind"] == "tool"]
    child = await workspace.runs.get(step["child_run"])
    assert (step["input"], child.parent, child.version) == (payload, run.id, 1)
    assert step["result"] == {
        "status": "completed",
        "exit_reason": "replied",
        "reply": run.reply,
        "variables": {},
        "run": child.id,
    }


async def test_awkward_text_reaches_the_child_unchanged(build):
    text = '"quoted" {braces} {{ 7*7 }} {% raw %}\nnext line 🎉 \x00 \'; --'
    model = ScriptedModel(call("child", text=text), relay)
    child = flow(
        keep={"type": "set", "vars": {"t": "{{ input.text }}"}, "next": "e"}, e=end("{{ vars.t }}")
    )
    workspace = await build(model, front=front(inputs={"text": {"ai": "Any."}}), child=child)
    run = await workspace.run("front", "Hi")
    assert run.reply == (await workspace.runs.get(run.id)).reply == text


async def test_concurrent_requests_keep_their_own_ctx(build):
    async def script(request):
        await asyncio.sleep(0.01)
        return relay(request) if len(request.messages) > 1 else call("child", order_id="A1")

    workspace = await build(ScriptedModel(script), front=front(inputs=MAPPED), child=ECHO)
    ids = [f"c{n}" for n in range(20)]
    runs = await asyncio.gather(
        *(workspace.run("front", "Hi", ctx={"customer": {"id": i}}) for i in ids)
    )
    assert [json.loads(run.reply)["customer"] for run in runs] == ids


@pytest.mark.parametrize("arguments", [{}, {"note": ""}, {"note": None}])
@pytest.mark.parametrize(
    "header", [{}, {"inputs": {"note": {"type": "string", "required": False}}}]
)
async def test_an_optional_input_left_out_differs_from_an_empty_one(build, arguments, header):
    inputs = {"note": {"ai": "Why.", "required": False}}
    model = ScriptedModel(call("child", **arguments), relay)
    workspace = await build(model, front=front(inputs=inputs), child=ECHO | header)
    assert json.loads((await workspace.run("front", "Hi")).reply) == arguments


async def test_a_child_with_no_reply_gives_its_data(build):
    child = flow(keep={"type": "set", "vars": {"total": "{{ 2 + 3 }}"}})
    workspace = await build(ScriptedModel(call("child"), relay), front=front(), child=child)
    run = await workspace.run("front", "Hi")
    assert json.loads(run.reply) == {"exit_reason": "ended", "variables": {"total": 5}}


async def test_run_agent_is_set_up_from_its_target(build):
    declared = {"topic": {"type": "string"}, "who": {}, "n": {"type": "integer", "default": 2}}
    billing = flow(
        {"name": "Billing", "description": "Knows invoices.", "inputs": declared}, a=agent()
    )
    tool = {"type": "run_agent", "workflow": "billing", "inputs": {"who": {"static": "x"}}}
    model = ScriptedModel(call("run_agent", topic=7), relay)
    workspace = await build(model, front=flow(agent=agent("b"), b=tool), billing=billing)
    run = await workspace.run("front", "Hi")
    [spec] = model.requests[0].tools
    assert spec.description == 'Knows invoices. This tool runs the "Billing" workflow.'
    assert (list(spec.parameters["properties"]), spec.parameters["required"]) == (
        ["topic", "n"],
        ["topic"],
    )
    assert json.loads(run.reply) == {"topic": "7", "who": "x", "n": 2}


@pytest.mark.parametrize("count", range(1, 7))
async def test_history_is_the_latest_text_and_every_request_is_well_formed(build, count):
    def answer(body):
        messages = body["messages"]
        if messages[0]["content"] == "Child.":
            return "from child"
        return f"reply {len(messages)}" if messages[-1]["role"] == "tool" else wire_call("child")

    async with chat_server(answer) as server:
        workspace = await build(
            models={},
            config=model_at(server.url),
            front=front(context="history", max_messages=count),
            child=flow(a=agent(instructions="Child.")),
        )
        for message in ("one", "two", "three"):
            await workspace.run("front", message, conversation="c")
    said = ["one", "reply 4", "two", "reply 6", "three"]
    assert [m["content"] for m in server.requests[-2]["messages"]] == ["Child.", *said[-count:]]


@pytest.mark.parametrize("mode", ["sync", "wait", "async"])
async def test_children_without_history_see_nothing_of_the_conversation_or_each_other(build, mode):
    def script(request):
        if request.system.startswith("Child."):
            return "A child's secret."
        said = request.messages[-1].content
        return call(said) if said in ("one", "two") else relay(request)

    calls = {name: action(name, mode=mode) for name in ("one", "two")}
    children = dict.fromkeys(calls, flow(a=agent(instructions="Child. {{ message }}{{ vars }}")))
    model = ScriptedModel(script)
    workspace = await build(model, front=flow(a=agent(*calls), **calls), **children)
    for message in calls:
        await workspace.runs.idle((await workspace.run("front", message, conversation="c")).id)
    asked = [
        (request.system, transcript(request)) for request in model.requests if not request.tools
    ]
    assert asked == [("Child. {}", [("user", "Begin.")])] * 2


async def trace_of(build, level):
    lookup = python("lookup", inputs={"customer": {"variable": "{{ input.customer }}"}})
    child = flow(a=agent("lookup", instructions="Private prompt."), lookup=lookup)
    model = ScriptedModel(
        call("child", order_id="A1"), call("lookup", order_id="A1"), "Done.", relay
    )
    workspace = await build(
        model, tools=TOOLS, front=front(inputs=MAPPED, trace=level), child=child
    )
    return (await workspace.run("front", "Hi", ctx=CTX)).reply


async def test_the_summary_trace_names_the_tools(build):
    assert json.loads(await trace_of(build, "summary")) == {
        "answer": "Done.",
        "tools_used": ["lookup"],
    }


async def test_the_full_trace_has_steps_but_no_prompt_or_hidden_value(build):
    text = await trace_of(build, "full")
    assert "cust-0042" not in text
    assert "Private prompt" not in text
    assert json.loads(text)["trace"][-1] == {
        "node": "lookup",
        "kind": "tool",
        "name": "lookup",
        "input": {"order_id": "A1", "customer": "[hidden]"},
        "ok": True,
        "output": {"order": "A1", "customer": "[hidden]", "note": "belongs to [hidden]"},
    }


async def test_an_error_never_shows_a_hidden_value(build):
    tools = """
    @depute.tool
    def find(customer: str) -> str:
        raise KeyError(customer)
    """
    find = python("find", inputs={"customer": {"variable": "{{ ctx.id }}"}})
    model = ScriptedModel(call("find"), relay)
    workspace = await build(model, tools=tools, front=flow(a=agent("find"), find=find))
    run = await workspace.run("front", "Hi", ctx={"id": "c1"})
    assert json.loads(run.reply) == {"error": "\"find\" failed. KeyError: '[hidden]'"}


async def test_a_failed_child_is_an_error_that_names_the_effects_already_made(build):
    child = flow(pay=python("pay", next="e"), e=end("{{ vars.missing }}"))
    workspace = await build(
        ScriptedModel(call("child"), relay), tools=TOOLS, front=front(), child=child
    )
    run = await workspace.run("front", "Hi")
    assert run.status == "completed"
    assert json.loads(run.reply)["error"] == (
        '"child" failed. "child" ended failed (error). At "e": A template needs "vars.missing", '
        "which has no value. Already done, so do not ask for it again: pay."
    )


@pytest.mark.parametrize(("outer", "inner", "runs"), [(3, 3, 4), (1, 10, 2), (10, 1, 3)])
async def test_workflows_that_call_each_other_stop_at_the_tightest_depth(build, outer, inner, runs):
    workspace = await build(
        ping=flow(go=action("pong", max_depth=outer)), pong=flow(go=action("ping", max_depth=inner))
    )
    run = await workspace.run("ping")
    assert len(await workspace.runs.tree(run.id)) == runs
    assert f"would pass the max_depth of {min(outer, inner)}" in run.error


async def test_direct_makes_the_childs_reply_the_parents(build):
    model = ScriptedModel(call("child"))
    workspace = await build(model, front=front(direct=True), child=flow(e=end("Refunded.")))
    events = [event async for event in workspace.stream("front", "Hi")]
    root = events[0]["run"]
    assert [e["text"] for e in events if e["type"] == "text" and e["run"] == root] == ["Refunded."]
    assert (events[-1]["reply"], len(model.requests)) == ("Refunded.", 1)


@pytest.mark.parametrize("slow", ["a", "b"])
async def test_parallel_children_overlap_and_keep_the_order_of_their_calls(build, slow):
    fast_done = asyncio.Event()

    async def script(request):
        if request.system != "Front.":
            name = json.loads(request.messages[0].content)["n"]
            await fast_done.wait() if name == slow else asyncio.get_running_loop().call_later(
                0.02, fast_done.set
            )
            return ModelReply(name.upper(), input_tokens=10, output_tokens=1)
        if len(request.messages) == 1:
            return [call("child", n="a"), call("child", n="b")]
        return "".join(message.content for message in request.messages[2:])

    parent = front(inputs={"n": {"ai": ""}})
    parent["nodes"]["agent"]["next"] = "e"
    parent["nodes"]["e"] = end("{{ steps.agent.reply }} {{ steps.child.reply }}")
    workspace = await build(ScriptedModel(script), front=parent, child=flow(a=agent()))
    run = await workspace.run("front", "Hi")
    assert run.reply == "AB B"
    assert run.usage == {"model_calls": 4, "input_tokens": 20, "output_tokens": 2, "cost": None}


async def test_a_broken_draft_child_is_a_tool_error_and_its_published_version_still_runs(build):
    model = ScriptedModel(call("child"), relay, call("child"), relay)
    workspace = await build(model, front=front(), child=flow(e=end("fine")))
    (workspace.folder / "workflows/child.yaml").write_text("nodes: [")
    assert "workflows/child.yaml:" in (await workspace.run("front", "Hi", draft=True)).reply
    assert (await workspace.run("front", "Hi")).reply == "fine"
