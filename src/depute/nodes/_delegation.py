"""A workflow as a tool: the one runtime behind `action` and `run_agent`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, Literal

from pydantic import Field, PositiveInt

from depute.core.chat import Message
from depute.core.context import ChildCall, RunContext
from depute.core.errors import StepError, suggest
from depute.core.mapping import Signature
from depute.core.node import Finding, Required
from depute.core.records import Step
from depute.core.values import Json, to_json
from depute.core.workflow import Catalog, Workflow
from depute.nodes._call import Call, Tool
from depute.nodes._results import tool_result
from depute.nodes._tool import ToolNode

MAX_DESCRIPTION = 500


class Delegation(ToolNode):
    workflow: Required
    """The id of the workflow to run."""
    context: Literal["none", "history"] = "none"
    """With `history`, the child also gets the latest user and assistant messages."""
    max_messages: int = Field(10, ge=0)
    """How many messages `history` passes."""
    trace: Literal["final", "summary", "full"] = "final"
    """How much of the child's work the calling model gets back."""
    mode: Literal["sync", "wait", "async"] = "sync"
    """`sync` finishes within this turn, `wait` may wait for people, and `async` starts a job."""
    max_depth: int = Field(3, ge=1, le=10)
    """Levels of calls allowed, counted from this one."""
    version: PositiveInt | None = None
    """Pins the target. The default is its current published version."""
    direct: bool = False
    """The child's reply is this run's reply, with no further model call."""

    shows_unmapped: ClassVar[bool]

    def callee(self) -> tuple[str, int | None]:
        return self.workflow, self.version

    def signature(self, catalog: Catalog) -> Signature | None:
        target = catalog.find(self.workflow, self.version)
        if target is None:
            return None
        purpose = (self.description or target.header.description).strip()
        description = f'{purpose} This tool runs the "{target.name}" workflow.'.strip()
        parameters = target.form.schema if target.form else {}
        return Signature(description, parameters, target.form is None, self.shows_unmapped)

    def described(self, signature: Signature) -> Signature:
        return signature if signature.description else super().described(signature)

    async def tools(self, run: RunContext) -> list[Tool]:
        return [replace(tool, effect=False, outside=False) for tool in await super().tools(run)]

    async def call(self, call: Call) -> Any:
        run = call.run
        child = self._child_call(call)
        if self.mode == "async":
            call.outcome["child_run"] = job = await run.start_job(call.key, child)
            return {"job": job, "status": "running"}
        ended = await run.call(call.key, child)
        call.outcome["result"] = {
            "status": ended.status,
            "exit_reason": ended.exit_reason,
            "reply": ended.reply,
            "variables": ended.variables,
            "run": ended.id,
        }
        if ended.status != "completed":
            what = f'"{child.workflow.name}" ended {ended.status} ({ended.exit_reason}).'
            raise StepError(
                " ".join(filter(None, (what, ended.error, run.effects_below(ended.id))))
            )
        return tool_result(self.trace, child.workflow, ended, call)

    async def visit(self, run: RunContext, key: str) -> str | None:
        following = await super().visit(run, key)
        if self.direct:
            run.reply = run.steps[self.id].get("reply") or run.reply
        return following

    def _child_call(self, call: Call) -> ChildCall:
        target = call.run.catalog.find(self.workflow, self.version)
        if target is None:
            raise StepError(f'The workflow "{self.workflow}" is missing or not published.')
        try:
            payload = target.form.conform(call.payload) if target.form else call.payload
        except ValueError as error:
            raise StepError(str(error)) from None
        shared = _conversation(call.run)[-self.max_messages :] if self._shares_history() else []
        can_wait = self.mode != "sync"
        return ChildCall(
            target, self.version, payload, shared, self.max_depth, can_wait, self.timeout
        )

    def _shares_history(self) -> bool:
        return self.context == "history" and self.max_messages > 0

    def chain_values(self, step: Step) -> Json:
        result = step["result"]
        return dict(result["variables"], reply=result["reply"])

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        yield from super().check(workflow, catalog)
        yield from self._setting_findings(workflow)
        if self.workflow == workflow.id:
            yield Finding(("workflow",), "A workflow cannot call itself. Pick another.")
        elif target := catalog.find(self.workflow, self.version):
            yield from self.target_findings(workflow, target, catalog)
        elif self.version and self.workflow in catalog.ids:
            message = f'"{self.workflow}" has no version {self.version}. Pin a published one.'
            yield Finding(("version",), message)
        elif self.workflow in catalog.ids:
            message = f'"{self.workflow}" is not published. Publish it first, or both together.'
            yield Finding(("workflow",), message)
        else:
            others = [id for id in catalog.ids if id != workflow.id]
            message = f'There is no workflow "{self.workflow}". {suggest(self.workflow, others)}'
            yield Finding(("workflow",), message)

    def _setting_findings(self, workflow: Workflow) -> Iterator[Finding]:
        if (length := len(self.description)) > MAX_DESCRIPTION:
            message = f"The description has {length} characters. Cut it to {MAX_DESCRIPTION}."
            yield Finding(("description",), message)
        if self.mode == "async" and self.direct:
            yield Finding(
                ("direct",), 'A job has no reply yet. Remove "direct", or change the mode.'
            )
        follows = self.id in workflow.wiring.chained
        heads = self.next and self.id in workflow.wiring.entries
        if self.mode == "async" and (follows or heads):
            message = "A chain needs each step's result, so none can be async. Change the mode."
            yield Finding(("mode",), message)
        if self.direct and follows:
            yield Finding(("direct",), "Only the first step of a chain can be direct. Remove it.")

    def target_findings(
        self, workflow: Workflow, target: Workflow, catalog: Catalog
    ) -> Iterator[Finding]:
        at, below = ("workflow",), list(catalog.reach(target))
        if not (target.has_agent or target.problems or self.id in workflow.wiring.chained):
            yield Finding(at, f'"{target.name}" has no agent, so it may give no reply.', "warning")
        if any(other.id == workflow.id for other in below):
            message = (
                f'"{target.name}" leads back to this workflow. Only max_depth ends the circle.'
            )
            yield Finding(at, message, "warning")
        if self.mode == "sync" and (blocked := _first_needing_people(target, catalog)):
            message = f"{blocked} needs a person, and sync mode cannot wait. Set mode to wait."
            yield Finding(("mode",), message, "warning")


def _first_needing_people(target: Workflow, catalog: Catalog) -> str | None:
    """A job may always wait, so the search does not go through async calls."""
    queue = [target]
    for workflow in queue:
        for node in workflow.nodes.values():
            if node.needs_people():
                return f'"{node.id}" in "{workflow.name}"'
            if isinstance(node, Delegation) and node.mode != "async":
                found = catalog.find(*node.callee())
                queue += [found] if found and found not in queue else []
    return None


def _conversation(run: RunContext) -> list[Message]:
    """The run's user and assistant text, ending with what it was asked."""
    messages = list(run.history)
    current = (
        run.follow_up or run.message or ("" if messages or not run.input else to_json(run.input))
    )
    if current and messages[-1:] != [Message("user", current)]:
        messages.append(Message("user", current))
    return messages
