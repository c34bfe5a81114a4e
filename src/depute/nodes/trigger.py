from typing import Literal

from depute.core.context import RunContext
from depute.core.node import NEXT, FlowNode
from depute.core.records import Step


class Trigger(FlowNode):
    """Where every run of the workflow starts."""

    type: Literal["trigger"] = "trigger"
    next: str | None = None

    label = "Trigger"
    role = "trigger"
    ports = (NEXT,)

    async def visit(self, run: RunContext, key: str) -> str | None:
        await run.step(key, {"node": self.id, "kind": "trigger"}, _nothing)
        return self.next


async def _nothing(outcome: Step) -> None:
    return None
