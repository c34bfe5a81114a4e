"""The fields and behaviour that all tool nodes share."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from pydantic import Field, PositiveFloat, field_validator

from depute.core.chat import MAX_TOOL_NAME, TOOL_NAME
from depute.core.context import Environment, RunContext
from depute.core.errors import StepError, suggest
from depute.core.mapping import Binding, InputMapping, Signature
from depute.core.node import NEXT, ON_ERROR, FallibleNode, Finding
from depute.core.records import Step
from depute.core.templates import Template, check_expression
from depute.core.values import Json
from depute.core.workflow import Catalog, Workflow
from depute.core.yamlfile import Path
from depute.nodes._call import DEFAULT_TIMEOUT, Call, Offer, Tool, failure_of, result_of

C = TypeVar("C")


class ToolNode(FallibleNode):
    """A kind with one tool gives `signature` and `call`; one with several gives `tools`."""

    name: str | None = None
    """What the model calls it. The default is the node's id."""
    description: str = ""
    """Tells the model when to use it."""
    inputs: dict[str, InputMapping] = Field(default_factory=dict)
    timeout: PositiveFloat | None = None
    """Seconds. The default is 60, and none for a workflow."""
    approval: bool | str = False
    """A person must agree first: always, or when this test of `payload` is true."""
    approval_timeout: PositiveFloat | None = None
    """Seconds to wait for that person."""
    team: Template | None = None
    """The team that gets this tool's tasks."""
    repeatable: bool = False
    """Making the same call twice does no harm, so one with an unknown outcome is tried again."""
    next: str | None = None

    group = "Tools"
    role = "tool"
    ports = (NEXT, ON_ERROR)
    listing_seconds: ClassVar[float] = math.inf  # how long the answer of `tools` holds

    @field_validator("approval")
    @classmethod
    def _is_a_test(cls, approval: bool | str) -> bool | str:
        if isinstance(approval, str) and "{" not in approval:
            raise ValueError('Write true, or a test in "{{ … }}". Name who approves as "team".')
        return check_expression(approval) if isinstance(approval, str) else approval

    @property
    def tool_name(self) -> str:
        return self.name or self.id

    @property
    def seconds(self) -> float:
        return self.timeout or DEFAULT_TIMEOUT

    def signature(self, catalog: Catalog) -> Signature | None:
        """None if what the node names is missing, which its `check` reports."""
        return None

    def is_effect(self, catalog: Catalog) -> bool:
        return True

    async def call(self, call: Call) -> Any:
        raise NotImplementedError

    async def tools(self, run: RunContext) -> list[Tool]:
        signature = self.signature(run.catalog) or Signature(open=True)
        return [Tool(self.tool_name, signature, self.call, self.is_effect(run.catalog))]

    def described(self, signature: Signature) -> Signature:
        return replace(signature, description=self.description or signature.description)

    def bindings(self, catalog: Catalog) -> dict[str, Binding]:
        signature = self.signature(catalog) or Signature(open=True)
        return {self.tool_name: Binding(self.described(signature), self.inputs)}

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        if not TOOL_NAME.fullmatch(self.tool_name):
            message = (
                f'"{self.tool_name}" cannot be a tool\'s name. Set "name" to at most '
                f"{MAX_TOOL_NAME} letters from A to Z, digits, _ and -, with a letter or _ first."
            )
            yield Finding(("name",), message)
        for name, mapping in self.inputs.items():
            if mapping.variable == "":
                message = f'"{name}" has an empty template, so it is always sent as empty text.'
                yield Finding(("inputs", name), message, "warning")

    def templates(self) -> Iterator[tuple[Path, str]]:
        yield ("team",), self.team or ""
        if isinstance(self.approval, str):
            yield ("approval",), self.approval
        for name, mapping in self.inputs.items():
            yield ("inputs", name), mapping.variable or ""

    def needs_people(self) -> bool:
        return self.approval is not False

    def chain_values(self, step: Step) -> Json:
        """What a finished step adds to `chain`."""
        output = step["output"]
        return output if isinstance(output, dict) else {"result": output}

    async def offers(self, run: RunContext) -> list[Offer]:
        expires, offers = run.memo.get(self.id, (0.0, []))
        if expires < time.monotonic():
            tools = await self.tools(run)
            if harness := run.env.harness:
                tools = [harness.tool(self, tool) for tool in tools]
            offers = [Offer.of(self, tool) for tool in tools]
            run.memo[self.id] = time.monotonic() + self.listing_seconds, offers
        return list(offers)

    async def run_alone(self, run: RunContext, key: str, names: Json) -> Step:
        """As a step of the flow or of a chain, where no model fills anything in."""
        try:
            offers = await self.offers(run)
            if len(offers) != 1:
                raise StepError(f"Here it must name exactly one tool, and it has {len(offers)}.")
        except StepError as error:
            offers = [Offer.broken(self.id, self.tool_name, str(error), self)]
        return await offers[0].use(run, key, {}, names)

    async def visit(self, run: RunContext, key: str) -> str | None:
        step = await self.run_alone(run, key, run.names())
        run.steps[self.id] = result_of(step)
        if not step["ok"]:
            reason = "rejected" if step["reason"] == "rejected" else "error"
            raise StepError(failure_of(step), reason)
        return self.next


def check_connection(name: str, kind: type, catalog: Catalog) -> Iterator[Finding]:
    fitting = [n for n, found in catalog.config.connections.items() if isinstance(found, kind)]
    if name not in fitting:
        message = f'depute.yaml has no connection "{name}" of this type. {suggest(name, fitting)}'
        yield Finding(("connection",), message)


def connection_of(env: Environment, name: str, kind: type[C]) -> C:
    found = env.config.connections.get(name)
    if not isinstance(found, kind):
        raise StepError(f'depute.yaml no longer has the connection "{name}".')
    return found
