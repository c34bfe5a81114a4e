"""What a calling model is told of a child that completed, at each trace level."""

from typing import Any

from depute.core.context import RunContext
from depute.core.masking import HIDDEN, mask
from depute.core.records import Run, Step
from depute.core.values import Json
from depute.core.workflow import Workflow
from depute.nodes._call import Call


def tool_result(level: str, workflow: Workflow, child: Run, call: Call) -> Any:
    answer = answer_of(workflow, child)
    if level == "summary":
        used = (step["name"] for step in child.steps if step["kind"] == "tool")
        return {"answer": answer, "tools_used": list(dict.fromkeys(used))}
    if level == "full":
        tracer = _Tracer(call.run)
        trace = tracer.steps(child, {name: call.payload[name] for name in call.hidden})
        return {"answer": answer, "trace": mask(trace, tracer.hidden)}
    return answer


def answer_of(workflow: Workflow, child: Run) -> Any:
    if not child.reply:
        return {"exit_reason": child.exit_reason, "variables": child.variables}
    agents = (workflow.nodes[step["node"]] for step in child.steps if step["kind"] == "agent")
    declared = (name for agent in agents for name in getattr(agent, "outputs", ()))
    outputs = {name: child.variables[name] for name in declared if name in child.variables}
    return {"reply": child.reply, "outputs": outputs} if outputs else child.reply


class _Tracer:
    """Copies steps without prompts or provider data, and collects the hidden values on the way."""

    def __init__(self, run: RunContext) -> None:
        self.run = run
        self.hidden: list[Any] = []

    def steps(self, child: Run, hidden: Json) -> list[Json]:
        self.hidden += hidden.values()
        return [self._step(step, hidden) for step in child.steps if step["kind"] != "model"]

    def _step(self, step: Step, inherited: Json) -> Json:
        own = {name: step["input"][name] for name in step.get("hidden", ())}
        self.hidden += own.values()
        fields = ("node", "kind", "name", "input", "output", "ok", "error", "branch")
        shown = _without({k: v for k, v in step.items() if k in fields}, inherited | own)
        if "error" in step:
            shown["error"] = mask(step["error"], (inherited | own).values(), shortest=2)
        if child := self.run.run_of(step.get("child_run", "")):
            shown["steps"] = self.steps(child, inherited | own)
        return dict(shown)


def _without(value: Any, hidden: Json) -> Any:
    """Masks a hidden field wherever it turns up under its own name, however short its value."""
    if isinstance(value, list):
        return [_without(item, hidden) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: HIDDEN if key in hidden and item == hidden[key] else _without(item, hidden)
        for key, item in value.items()
    }
