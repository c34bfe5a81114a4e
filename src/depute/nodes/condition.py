from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from depute.core.context import RunContext, succeeded
from depute.core.node import ON_ERROR, FallibleNode, Finding, Port, Required
from depute.core.records import Step
from depute.core.shapes import Shape
from depute.core.templates import Expression, render
from depute.core.workflow import Catalog, Workflow
from depute.core.yamlfile import Path


class Branch(Shape):
    name: Required
    test: Expression = Field(alias="if")
    next: str | None = None


class Condition(FallibleNode):
    """Takes the first branch whose test is true."""

    type: Literal["condition"] = "condition"
    branches: list[Branch] = Field(default_factory=list)
    otherwise: str | None = Field(None, alias="else")

    label = "IF/ELSE"
    ports = (Port("next", "Branch", within="branches"), Port("else", "Else"), ON_ERROR)

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        if not self.branches:
            yield Finding(("branches",), "Add a branch, with a name, an if and a next.")
        taken = {"else"}
        for n, branch in enumerate(self.branches):
            if branch.name in taken:
                yield Finding(("branches", n), f'The name "{branch.name}" is taken. Pick another.')
            taken.add(branch.name)

    def templates(self) -> Iterator[tuple[Path, str]]:
        for n, branch in enumerate(self.branches):
            yield ("branches", n, "if"), branch.test

    async def visit(self, run: RunContext, key: str) -> str | None:
        async def choose(outcome: Step) -> None:
            names = run.names()
            true = (branch.name for branch in self.branches if render(branch.test, names))
            outcome["branch"] = next(true, "else")

        step = await run.step(key, {"node": self.id, "kind": "condition"}, choose)
        chosen = succeeded(step)["branch"]
        run.steps[self.id] = {"branch": chosen}
        return next((b.next for b in self.branches if b.name == chosen), self.otherwise)
