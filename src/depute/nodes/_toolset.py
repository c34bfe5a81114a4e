"""What the kinds share whose tools are listed by a service: `integration` and `mcp`."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

from depute.core.chat import TOOL_NAME
from depute.core.context import Environment, RunContext
from depute.core.errors import StepError, suggest
from depute.core.mapping import Binding, Signature
from depute.core.node import Finding, Required
from depute.core.values import digest
from depute.core.workflow import Catalog, Workflow
from depute.nodes._call import Tool
from depute.nodes._sending import Sending
from depute.nodes._tool import ToolNode


class ToolSet(ToolNode):
    connection: Required
    name: str | None = None
    """The tool's name if the node names one. Otherwise it is put before each tool's own."""

    list_field: ClassVar[str]

    @property
    def chosen(self) -> list[str]:
        """The service's names for the tools that the node lists."""
        raise NotImplementedError

    async def listed(self, env: Environment, sending: Sending) -> list[Tool]:
        """The node's tools, under the service's names."""
        raise NotImplementedError

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        yield from super().check(workflow, catalog)
        if not self.chosen and not workflow.wiring.model_fills(self.id):
            message = f'In a chain or in the flow, "{self.list_field}" must name exactly one.'
            yield Finding((self.list_field,), message)

    @property
    def tool_name(self) -> str:
        return (
            self._names(self.chosen)[0] if len(self.chosen) == 1 else legal([super().tool_name])[0]
        )

    def _names(self, own: Sequence[str]) -> list[str]:
        if self.name and len(self.chosen) == 1:
            return [self.name]
        return legal([f"{self.name}_{name}" if self.name else name for name in own])

    def described(self, signature: Signature) -> Signature:
        if len(self.chosen) == 1:
            return super().described(signature)
        return replace(
            signature, description=f"{self.description}\n{signature.description}".strip()
        )

    def bindings(self, catalog: Catalog) -> dict[str, Binding]:
        unknown = Binding(self.described(Signature(open=True)), self.inputs)
        return dict.fromkeys(self._names(self.chosen), unknown)

    async def tools(self, run: RunContext) -> list[Tool]:
        return await run.read(lambda: self.ask_service(run.env), self.seconds)

    async def ask_service(self, env: Environment) -> list[Tool]:
        with Sending(self.connection, self.seconds) as sending:
            tools = await self.listed(env, sending)
        if len(tools) == 1 and tools[0].signature.parameters.get("additionalProperties"):
            tools = [replace(tools[0], signature=replace(tools[0].signature, open=True))]
        else:
            self._refuse_strays(tools)
        names = self._names([tool.name for tool in tools])
        return [replace(tool, name=name) for tool, name in zip(tools, names, strict=True)]

    def _refuse_strays(self, tools: list[Tool]) -> None:
        """With a misspelt mapping, the model would fill the field that was meant to be hidden."""
        known = {name: 0 for tool in tools for name in tool.signature.parameters["properties"]}
        for name in self.inputs:
            if name not in known:
                message = f'"{self.id}" maps "{name}", which none of its tools takes.'
                raise StepError(f"{message} {suggest(name, known)}")


def legal(names: Sequence[str]) -> list[str]:
    """Distinct names that every provider takes. None depends on the order of the list."""
    near = [re.sub(r"[^A-Za-z0-9_-]+", "_", name).strip("_") for name in names]
    near = [name if TOOL_NAME.match(name) else f"tool_{name}".rstrip("_") for name in near]
    near = [own if TOOL_NAME.fullmatch(own) else new for own, new in zip(names, near, strict=True)]
    uses = Counter(near)
    return [
        new if TOOL_NAME.fullmatch(new) and (new == own or uses[new] == 1) else _marked(new, own)
        for own, new in zip(names, near, strict=True)
    ]


def _marked(name: str, original: str) -> str:
    return f"{name[:55]}_{digest(original, 4)}"
