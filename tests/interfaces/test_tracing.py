import asyncio
import json
import re
import socket
import sys

import pytest

import depute
from depute.testing import ScriptedModel, call
from tests.support import chat_server as chat
from tests.support.files import action, agent, end, flow, model_at, python, write_workspace
from tests.support.otlp import attributes, otlp_receiver
from tests.support.pages import ROOT
from tests.support.process import depute as command
from tests.support.process import serving
from tests.support.waiting import until

PAGE = "docs/tracing.md"
SECRET = "sk-very-secret-123"
CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
TOOLS = """
@depute.tool
def pay(order: str) -> str:
    if order == "private-bad":
        raise ValueError("private-fault")
    return "private-receipt"
"""


@pytest.fixture
async def receiver():
    async with otlp_receiver() as receiver:
        yield receiver


def refunds(mode="wait", **paying):
    order = {"order": {"variable": "{{ input.order }}"}}
    fields = {"name": "request_refund", "mode": mode, "inputs": {"order": {"ai": "Which."}}}
    always = [{"name": "yes", "if": "{{ true }}", "next": "issue_credit"}]
    return {
        "tools": TOOLS,
        "support": flow(agent=agent("refund"), refund=action("refund", **fields)),
        "refund": flow(
            eligible={"type": "condition", "branches": always},
            issue_credit=python("pay", inputs=order, next="done", **paying),
            done=end("private-reply"),
        ),
    }


def set_up(folder, receiver, **more):
    """The page's variables, with this receiver."""
    text = re.search(r"# \.env\n(.*?)```", (ROOT / PAGE).read_text(), re.S)[1]
    lines = [f"{name}={value}\n" for name, value in more.items()]
    (folder / ".env").write_text(re.sub(r"http://\S+", receiver.url, text) + "".join(lines))


def refunding(body):
    last = body["messages"][-1]
    return "Done." if last["role"] == "tool" else chat.call("request_refund", {"order": "A1"}, "c9")


async def test_a_tree_is_one_trace_across_a_wait_and_processes(tmp_path, receiver):
    async with chat.chat_server(refunding) as model:
        config = model_at(model.url)
        config["models"]["default"]["name"] = "my-model"
        write_workspace(tmp_path, config, **refunds(approval=True))
        set_up(tmp_path, receiver, OTEL_EXPORTER_OTLP_HEADERS="x-team=acme")
        await command(tmp_path, "run", "support", "Hi", "--conversation", "c1")
        assert {span.name for span in receiver.spans} == {"chat my-model", "condition eligible"}
        (task,) = (await command(tmp_path, "tasks", "--json")).json["items"]
        assert (await command(tmp_path, "tasks", task["id"], "approve")).code == 0

    shown = re.search(r"```text\n(.*?)```", (ROOT / PAGE).read_text(), re.S)[1]
    assert receiver.outline() == shown
    assert len({span.span_id for span in receiver.spans}) == len(receiver.spans) == 10
    assert len({span.trace_id for span in receiver.spans}) == 1
    assert receiver.resources[0]["service.name"] == "acme-support"
    assert receiver.headers[0]["x-team"] == "acme"
    first = receiver.named("chat my-model")[0]
    assert first.kind == first.SPAN_KIND_CLIENT
    assert (
        attributes(first).items()
        >= {
            "gen_ai.operation.name": "chat",
            "gen_ai.conversation.id": "c1",
            "gen_ai.provider.name": "openai-compatible",
            "gen_ai.request.model": "my-model",
            "gen_ai.response.finish_reasons": ["tool_call"],
            "gen_ai.usage.input_tokens": 10,
            "gen_ai.usage.output_tokens": 5,
            "server.address": "127.0.0.1",
        }.items()
    )
    (tool,) = receiver.named("execute_tool request_refund")
    assert attributes(tool)["gen_ai.tool.call.id"] == "c9"
    (wait,) = receiver.named("wait approval")
    assert attributes(wait)["depute.task.decision"] == "approve"
    assert tool.start_time_unix_nano < wait.start_time_unix_nano < wait.end_time_unix_nano


async def test_a_killed_server_sends_no_span_twice_and_none_of_fastapi(tmp_path, receiver):
    held = asyncio.Event()

    async def slow(body):
        if body["messages"][-1]["role"] == "tool":
            await held.wait()
        return refunding(body)

    async with chat.chat_server(slow) as model:
        write_workspace(tmp_path, model_at(model.url), **refunds())
        set_up(tmp_path, receiver, OTEL_BSP_SCHEDULE_DELAY=20)
        env = {"FASTAPI_OTEL_AUTO_CONFIGURE": "true", "OTEL_EXPORTER_OTLP_ENDPOINT": receiver.url}
        async with serving(tmp_path, env) as server:
            await server.run("support", draft=True, wait=False)
            await until(lambda: receiver.named("execute_tool request_refund"))
            await server.kill()
        held.set()
        async with serving(tmp_path, env) as server:
            await server.send("GET", "/api/runs?status=private")
            await until(lambda: receiver.named("invoke_workflow support"))
    assert len(receiver.outline().splitlines()) == len(receiver.spans) == 9
    assert b"private" not in receiver.raw


async def traced(folder, receiver, *replies, mode="sync", runs=1, **variables):
    config = {"connections": {"b": {"type": "http", "base_url": "http://127.0.0.1:1"}}}
    config["connections"]["b"]["headers"] = {"Authorization": f"Bearer {SECRET}"}
    write_workspace(folder, config, **refunds(mode))
    set_up(folder, receiver, **variables)
    models = {"default": ScriptedModel(*replies)}
    async with depute.Workspace(folder, models=models, temporary=False) as workspace:
        for n in range(runs):
            options = {"draft": True, "conversation": f"{n} {SECRET}"}
            run = await workspace.run("support", f"private-message {SECRET}", **options)
            await workspace.wait(run.id)


BOTH = [call("request_refund", order="private-order"), call("request_refund", order="private-bad")]


async def test_content_is_off_by_default(tmp_path, receiver):
    await traced(tmp_path, receiver, BOTH, "private-answer")
    assert b"private" not in receiver.raw and SECRET.encode() not in receiver.raw
    failed = [span for span in receiver.spans if span.status.code == span.status.STATUS_CODE_ERROR]
    assert len(failed) == 3
    assert {attributes(span)["error.type"] for span in failed} == {"error"}


async def test_content_is_sent_when_asked_for_and_never_a_secret(tmp_path, receiver):
    await traced(tmp_path, receiver, BOTH, "private-answer", **{CONTENT: "true"})
    assert SECRET.encode() not in receiver.raw
    for text in ("order", "receipt", "fault", "answer", "reply"):
        assert f"private-{text}".encode() in receiver.raw
    (root,) = receiver.named("invoke_workflow support")
    assert json.loads(attributes(root)["gen_ai.input.messages"]) == [
        {"role": "user", "parts": [{"type": "text", "content": "private-message [secret]"}]}
    ]


async def test_a_job_and_its_follow_up_are_in_the_trace(tmp_path, receiver):
    await traced(tmp_path, receiver, BOTH[0], lambda request: "Fine.", mode="async")
    lines = receiver.outline().splitlines()
    assert len(lines) == len(receiver.spans)
    assert [line for line in lines if "invoke_workflow" in line] == [
        "invoke_workflow support",
        "      invoke_workflow refund",
        "        invoke_workflow support",
    ]


async def test_a_sampled_trace_is_whole(tmp_path, receiver):
    sampler = {"OTEL_TRACES_SAMPLER": "parentbased_traceidratio", "OTEL_TRACES_SAMPLER_ARG": 0.5}
    await traced(tmp_path, receiver, lambda request: "Hello.", runs=40, **sampler)
    roots = len(receiver.named("invoke_workflow support"))
    assert 0 < roots < 40
    assert len(receiver.outline().splitlines()) == len(receiver.spans) == 3 * roots


@pytest.mark.parametrize(
    ("name", "value", "warning"),
    [
        ("OTEL_SDK_DISABLED", "true", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_TRACES_EXPORTER", "zipkin", '"otlp"'),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc", '"http/protobuf"'),
    ],
)
async def test_the_ways_to_send_nothing(tmp_path, receiver, caplog, name, value, warning):
    await traced(tmp_path, receiver, "Hello.", **{name: value})
    assert receiver.spans == []
    assert warning in caplog.text and bool(caplog.text) == bool(warning)


async def test_nothing_is_imported_when_it_is_off(tmp_path):
    write_workspace(tmp_path, hello=flow(done=end("Hi")))
    program = (sys.executable, "-X", "importtime", "-m", "depute")
    ran = await command(tmp_path, "run", "hello", program=program)
    assert ran.out == "Hi\n" and "depute.app.tracing" in ran.err
    assert "opentelemetry" not in ran.err


async def test_a_receiver_that_never_answers_does_not_hold_a_command(tmp_path):
    write_workspace(tmp_path, hello=flow(done=end("Hi")))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": address, "OTEL_EXPORTER_OTLP_TIMEOUT": "100000"}
        ran = await command(tmp_path, "run", "hello", env=env)
    assert (ran.code, ran.out) == (0, "Hi\n")
    assert "did not take the last spans" in ran.err
