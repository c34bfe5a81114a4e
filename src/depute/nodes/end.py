from collections.abc import Iterator
from typing import Literal

from depute.core.context import RunContext, succeeded
from depute.core.node import FlowNode
from depute.core.records import Step
from depute.core.templates import Template, render_text
from depute.core.yamlfile import Path


class End(FlowNode):
    """Ends the run, with a reply and a reason if you give them."""

    type: Literal["end"] = "end"
    reply: Template | None = None
    """Without one, the run's reply is its last agent's."""
    reason: str | None = None
    """The run's exit reason."""

    label = "End"

    def templates(self) -> Iterator[tuple[Path, str]]:
        yield ("reply",), self.reply or ""

    async def visit(self, run: RunContext, key: str) -> None:
        async def word(outcome: Step) -> None:
            if self.reply is not None:
                outcome["output"] = render_text(self.reply, run.names())
                outcome["spoken"] = run.reply is None

        step = await run.step(key, {"node": self.id, "kind": "end"}, word)
        run.reply = succeeded(step).get("output", run.reply)
        run.exit_reason = self.reason
