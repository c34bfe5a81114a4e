from collections.abc import Iterator
from typing import Literal

from pydantic import Field, PositiveFloat

from depute.core.context import RunContext, TaskRequest, succeeded
from depute.core.errors import StepError
from depute.core.node import NEXT, FlowNode, Port
from depute.core.records import Step
from depute.core.schemas import Declared
from depute.core.templates import Template, render_text
from depute.core.yamlfile import Path


class Handoff(FlowNode):
    """Hands the matter to a team of people, and waits until one of them is done."""

    type: Literal["handoff"] = "handoff"
    team: Template | None = None
    note: Template = ""
    """What the person needs to know."""
    outputs: dict[str, Declared] = Field(default_factory=dict)
    """A form for the person to fill in. Its values land in `vars`."""
    timeout: PositiveFloat | None = None
    """Seconds to wait."""
    on_timeout: str | None = None
    """Where the flow goes if nobody answers in time. Without it, the run fails."""
    next: str | None = None

    label = "Human Handoff"
    ports = (NEXT, Port("on_timeout", "On timeout"))

    def needs_people(self) -> bool:
        return True

    def templates(self) -> Iterator[tuple[Path, str]]:
        yield ("team",), self.team or ""
        yield ("note",), self.note

    async def visit(self, run: RunContext, key: str) -> str | None:
        async def hand_over(outcome: Step) -> None:
            if not run.can_wait:
                message = "It needs a person, and it was called in sync mode, which cannot wait."
                raise StepError(message, "paused_in_sync")
            answer = await run.wait(f"{key}/task", self.id, self._task(run))
            if answer["decision"] == "timeout":
                raise StepError("Nobody answered in time.", "timeout")
            outcome["output"] = {"reply": answer["reply"], "values": answer["values"]}

        step = await run.step(key, {"node": self.id, "kind": "handoff"}, hand_over)
        if step.get("reason") == "timeout" and self.on_timeout:
            run.steps[self.id] = {"error": step["error"], "reason": step["reason"]}
            return self.on_timeout
        run.steps[self.id] = output = succeeded(step)["output"]
        run.vars.update(output["values"])
        run.reply = output["reply"] or run.reply
        return self.next

    def _task(self, run: RunContext) -> TaskRequest:
        note = render_text(self.note, run.names())
        form = {name: field.model_dump(exclude_unset=True) for name, field in self.outputs.items()}
        title = note.strip().partition("\n")[0][:200] or f"Handed over by {run.workflow.name}"
        return TaskRequest("handoff", title, {"note": note, "form": form}, self.team, self.timeout)
