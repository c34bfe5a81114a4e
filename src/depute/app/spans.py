"""Journal entries as spans, by OpenTelemetry's GenAI conventions.

A span is made from the entry that ends it, and its ids from the run's id and the step's key. So
any process, however much later, adds to the same trace, and none needs to remember anything.
"""

from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from depute.core.records import Run, Step, origin_of, reported_by
from depute.core.values import Json, digest, to_json
from depute.engine.tree import Tree

_OPERATIONS = {"agent": "invoke_agent", "model": "chat", "tool": "execute_tool", "task": "wait"}
_PROVIDERS = {"google": "gcp.gemini", "bedrock": "aws.bedrock"}
_FINISHES = {"refusal": "content_filter"}


@dataclass(slots=True)
class Span:
    name: str
    trace: int
    id: int
    parent: int | None
    start: float
    end: float
    attributes: Json
    content: Json = field(default_factory=dict)  # attributes that are sent only if asked for
    error: str | None = None  # which is content too
    is_client: bool = False


def span_of(tree: Tree, entry: Json) -> Span | None:
    run = tree.journal.runs[entry["run"]]
    if entry["type"] == "run.finished":
        span = _run_span(tree, run, entry["at"])
    elif entry["type"] == "step.finished" and entry["kind"] != "trigger":
        span = _step_span(tree, run, tree.journal.steps[run.id, entry["step"]], entry["at"])
    else:
        return None
    span.attributes |= {
        "gen_ai.operation.name": span.name.partition(" ")[0],
        "gen_ai.conversation.id": run.conversation,
        "depute.run.id": run.id,
    }
    return span


def _trace(run: Run) -> int:
    return int(digest(origin_of(run.id), 16), 16)


def _id(run_id: str, key: str = "") -> int:
    return int(digest(f"{run_id}/{key}", 8), 16)


def _run_span(tree: Tree, run: Run, end: float) -> Span:
    attributes = {
        "gen_ai.workflow.name": run.workflow,
        "depute.workflow.version": run.version,
        "depute.run.status": run.status,
        "depute.run.exit_reason": run.exit_reason,
        "error.type": run.exit_reason if run.status == "failed" else None,
    }
    name, parent = f"invoke_workflow {run.workflow}", _caller(tree, run)
    span = Span(name, _trace(run), _id(run.id), parent, run.started_at, end, attributes)
    span.content = {
        "gen_ai.input.messages": _said(
            "user", run.message, to_json(run.input) if run.input else ""
        ),
        "gen_ai.output.messages": _said("assistant", run.reply, finish_reason="stop"),
    }
    span.error = run.error
    return span


def _caller(tree: Tree, run: Run) -> int | None:
    if run.parent is None:  # a follow-up turn goes under the job that it reports on
        return _id(job) if (job := reported_by(run.id)) else None
    if run.id == tree.id:
        return _id(run.parent, tree.journal.entries[0]["step"])
    steps = reversed(tree.journal.runs[run.parent].steps)
    return _id(run.parent, next(step["key"] for step in steps if step.get("child_run") == run.id))


def _step_span(tree: Tree, run: Run, step: Step, end: float) -> Span:
    key, kind = step["key"], step["kind"]
    within = key.rpartition("/")[0]
    parent = _id(run.id, within if (run.id, within) in tree.journal.steps else "")
    name = f"{_OPERATIONS.get(kind, kind)} {step.get('name', step['node'])}"
    attributes = {
        "depute.node": step["node"],
        "depute.branch": step.get("branch"),
        "error.type": None if step["ok"] else step.get("reason", "error"),
    }
    span = Span(name, _trace(run), _id(run.id, key), parent, step["started_at"], end, attributes)
    span.error = step.get("error")
    if kind == "agent":
        span.attributes["gen_ai.agent.name"] = step["node"]
        span.attributes["gen_ai.agent.id"] = f"{run.workflow}/{step['node']}"
    elif kind == "model":
        _describe_chat(span, tree, step)
    elif kind == "tool":
        _describe_tool(span, tree, run, step)
    elif kind == "task":
        span.attributes["depute.task.id"] = step["task"]
        span.attributes["depute.task.decision"] = step["output"]["decision"] if step["ok"] else None
    return span


def _describe_chat(span: Span, tree: Tree, step: Step) -> None:
    span.is_client = True
    if config := tree.env.config.models.get(step["name"]):
        span.name = f"chat {config.name}"
        span.attributes |= {
            "gen_ai.provider.name": _PROVIDERS.get(config.provider, config.provider),
            "gen_ai.request.model": config.name,
            "server.address": config.base_url and urlsplit(config.base_url).hostname,
        }
    if not step["ok"]:
        return
    calls, usage = step.get("calls", []), step["usage"]
    finish = _FINISHES.get(step["finish"], step["finish"])
    finish = "tool_call" if calls and finish == "stop" else finish
    span.attributes |= {
        "gen_ai.response.model": step["model"],
        "gen_ai.response.finish_reasons": [finish],
        "gen_ai.usage.input_tokens": usage["input_tokens"],
        "gen_ai.usage.output_tokens": usage["output_tokens"],
        "depute.cost": usage["cost"],
    }
    parts = _texts(step["output"]) + [{"type": "tool_call", **call} for call in calls]
    said = {"role": "assistant", "parts": parts, "finish_reason": finish}
    span.content["gen_ai.output.messages"] = [said]


def _describe_tool(span: Span, tree: Tree, run: Run, step: Step) -> None:
    asked_in, _, place = step["key"].rpartition(".")
    reply = tree.journal.steps.get((run.id, asked_in))
    calls = reply.get("calls") if reply else None
    span.attributes |= {
        "gen_ai.tool.name": step["name"],
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": calls[int(place)]["id"] if calls and place.isdigit() else None,
        "depute.effect": step.get("effect", False),
    }
    span.content["gen_ai.tool.call.arguments"] = step["input"]
    span.content["gen_ai.tool.call.result"] = step.get("output")


def _said(role: str, *texts: str | None, **more: str) -> Any:
    return [{"role": role, "parts": parts, **more}] if (parts := _texts(*texts)) else None


def _texts(*texts: str | None) -> list[Json]:
    return [{"type": "text", "content": text} for text in texts if text]
