from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from depute.core.context import RunContext, succeeded
from depute.core.errors import StepError
from depute.core.node import NEXT, ON_ERROR, FallibleNode
from depute.core.records import Step
from depute.core.templates import Templated, render_all
from depute.core.values import encode, leaves
from depute.core.yamlfile import Path

MAX_BYTES = 10_000_000  # a loop that doubles a variable must stop before memory does


class Set(FallibleNode):
    """Stores values in `vars`, for later steps and for the workflow's caller."""

    type: Literal["set"] = "set"
    vars: dict[str, Templated] = Field(default_factory=dict)
    next: str | None = None

    label = "Set variables"
    ports = (NEXT, ON_ERROR)

    def templates(self) -> Iterator[tuple[Path, str]]:
        for name, value in self.vars.items():
            yield from ((("vars", name), leaf) for leaf in leaves(value) if isinstance(leaf, str))

    async def visit(self, run: RunContext, key: str) -> str | None:
        async def evaluate(outcome: Step) -> None:
            values = render_all(self.vars, run.names())
            if len(encode(values)) > MAX_BYTES:
                raise StepError(f"The values are over the limit of {MAX_BYTES:,} bytes.")
            outcome["output"] = values

        step = await run.step(key, {"node": self.id, "kind": "set"}, evaluate)
        run.steps[self.id] = succeeded(step)["output"]
        run.vars.update(step["output"])
        return self.next
