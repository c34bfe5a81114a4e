"""The path of one tool call: mapping, approval, the call itself and its result."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from depute.core.chat import ToolSpec
from depute.core.context import RunContext, TaskRequest
from depute.core.errors import OutcomeUnknown, StepError
from depute.core.mapping import Binding, Signature
from depute.core.masking import mask
from depute.core.records import Step
from depute.core.secrets import Scrubber
from depute.core.templates import render
from depute.core.values import Json, as_text, digest, nested_deeper, plain

if TYPE_CHECKING:
    from depute.nodes._tool import ToolNode

DEFAULT_TIMEOUT = 60.0
MAX_RESULT_CHARACTERS = 2_000_000
MAX_RESULT_NESTING = 100
MAX_ERROR_CHARACTERS = 10_000
CHANGED = "The tool has changed or gone since this call was made, so it was not done."


@dataclass(slots=True)
class Call:
    run: RunContext
    key: str
    payload: Json
    hidden: list[str]
    outcome: Step  # for what a tool records beside its output

    @property
    def idempotency_key(self) -> str:
        """The same on every try of this step, and on no other step."""
        return digest(f"{self.run.id}/{self.key}")


@dataclass(frozen=True)
class Tool:
    name: str
    signature: Signature
    call: Callable[[Call], Awaitable[Any]]  # raises StepError, or OutcomeUnknown if it may have run
    effect: bool = False
    outside: bool = True  # False if it is made of steps of its own, as a workflow is


@dataclass(frozen=True)
class Offer:
    """One tool with its mappings, ready to be shown to a model and called."""

    node_id: str
    tool: Tool
    binding: Binding
    node: "ToolNode | None" = None  # None for a tool that an agent has of itself

    @classmethod
    def of(cls, node: "ToolNode", tool: Tool) -> Self:
        return cls(node.id, tool, Binding(node.described(tool.signature), node.inputs), node)

    @classmethod
    def built_in(
        cls, node_id: str, name: str, signature: Signature, call: Callable[[Call], Awaitable[Any]]
    ) -> Self:
        return cls(node_id, Tool(name, signature, call, outside=False), Binding(signature, {}))

    @classmethod
    def broken(cls, node_id: str, name: str, why: str, node: "ToolNode | None" = None) -> Self:
        """Stands in for a tool that cannot be had, and says why when it is called."""

        async def fail(call: Call) -> None:
            raise StepError(why)

        signature = Signature(node.description if node else "")
        return cls.built_in(node_id, name, signature, fail)

    def named(self, name: str) -> Self:
        return replace(self, tool=replace(self.tool, name=name))

    @cached_property
    def spec(self) -> ToolSpec:
        return self.binding.spec(self.tool.name)

    async def use(self, run: RunContext, key: str, arguments: Json, names: Json) -> Step:
        """The whole call as one step. One that had begun goes on with the payload it began with."""
        offer = self
        if head := run.recorded(key):
            if "ok" not in head and not self._still_fits(head):
                offer = self.broken(self.node_id, self.tool.name, CHANGED)
        else:
            head = {"node": self.node_id, "kind": "tool", "name": self.tool.name}
            try:
                head |= self._inputs(arguments, names)
            except StepError as error:
                head["input"] = arguments
                offer = self.broken(self.node_id, self.tool.name, str(error))
        return await offer.record(run, key, head, names)

    def _still_fits(self, begun: Step) -> bool:
        """tools.py or a server may have changed, and would then not run what was approved."""
        if begun["node"] != self.node_id:
            return False
        if not self.tool.outside:
            return True
        return self.tool.effect == begun.get("effect", False) and self.binding.takes(begun["input"])

    def _inputs(self, arguments: Json, names: Json) -> Step:
        inputs: Step = {"input": self.binding.payload(arguments, names)}
        if self.binding.hidden:
            inputs["hidden"] = self.binding.hidden
        if self.tool.effect:
            inputs["effect"] = True
        return inputs

    async def record(self, run: RunContext, key: str, head: Step, names: Json) -> Step:
        # A step and its approval are stored together, so a replay need not decide again.
        is_new = run.recorded(key) is None

        async def work(outcome: Step) -> None:
            call = Call(run, key, head["input"], head.get("hidden", []), outcome)
            if run.recorded(f"{key}/approval") or (is_new and self._needs_approval(call, names)):
                await self._get_approval(call)
            outcome["output"] = await self._perform(call, effect=head.get("effect", False))

        return await run.step(key, head, work)

    def _needs_approval(self, call: Call, names: Json) -> bool:
        test = self.node and self.node.approval
        if isinstance(test, str):
            return bool(render(test, names | {"payload": call.payload}))
        return bool(test)

    async def _get_approval(self, call: Call) -> None:
        if not call.run.can_wait:
            raise StepError(
                "It needs a person's approval, which cannot be waited for here. Not done."
            )
        node, name = self.node, self.tool.name
        data = {"tool": name, "payload": call.payload}
        team, timeout = (node.team, node.approval_timeout) if node else (None, None)
        task = TaskRequest("approval", f"Approve {name}", data, team, timeout)
        answer = await call.run.wait(f"{call.key}/approval", self.node_id, task)
        if answer["decision"] == "timeout":
            raise StepError("Nobody approved it in time, so it was not done.", "timeout")
        if answer["decision"] != "approve":
            reason = f' Their reason: "{answer["reply"]}"' if answer["reply"] else ""
            raise StepError(f"A person rejected it, so it was not done.{reason}", "rejected")

    async def _perform(self, call: Call, *, effect: bool) -> Any:
        if not self.tool.outside and not effect:
            return await self.tool.call(call)
        timeout = (self.node and self.node.timeout) or DEFAULT_TIMEOUT
        scrubber = call.run.env.scrubber

        async def attempt() -> Any:
            try:
                return _kept(await self.tool.call(call), scrubber)
            except StepError as error:
                if len(text := str(error)) > MAX_ERROR_CHARACTERS:
                    error.args = (f"{scrubber.start(text, MAX_ERROR_CHARACTERS)}… (cut)",)
                raise
            except asyncio.CancelledError:
                if (task := asyncio.current_task()) and task.cancelling():
                    raise
                raise OutcomeUnknown("Something that the tool waited for was cancelled.") from None

        if not effect:
            return await call.run.read(attempt, timeout)
        return await call.run.act(
            call.key, attempt, timeout, bool(self.node and self.node.repeatable)
        )


def _kept(given: Any, scrubber: Scrubber) -> Any:
    """It never fails: the call has been made, and a model that is told otherwise makes it again."""
    try:
        result = plain(given)
        text = as_text(result)
    except Exception as error:
        why = f"The call was made, but its result is not JSON data ({type(error).__name__})."
        return {"truncated": True, "text": why}
    if len(text) > MAX_RESULT_CHARACTERS or nested_deeper(result, MAX_RESULT_NESTING):
        return {"truncated": True, "text": scrubber.start(text, MAX_RESULT_CHARACTERS)}
    return scrubber.value(result)


def result_of(step: Step) -> Any:
    """A tool step as `steps.<node>` shows it."""
    if not step["ok"]:
        return step.get("result", {}) | {"error": step["error"], "reason": step["reason"]}
    return step.get("result", step["output"])


def failure_of(step: Step) -> str:
    """A failed tool step's error as a model may see it."""
    hidden = (step["input"][name] for name in step.get("hidden", ()))
    return f'"{step["name"]}" failed. {mask(step["error"], hidden, shortest=2)}'
