"""What the studio's panel shows about one node, from the code that checks and runs it."""

import asyncio
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from depute.app.library import Library
from depute.app.shelf import Shelf
from depute.core.context import Environment
from depute.core.errors import NotFound, StepError, nearest
from depute.core.mapping import Binding
from depute.core.node import FlowNode, Node
from depute.core.values import Json
from depute.core.workflow import Catalog, Workflow
from depute.nodes._toolset import ToolSet

LISTING_SECONDS = 15
NAMING_FIELDS: dict[str, Callable[[Catalog], Iterable[str]]] = {
    "connection": lambda catalog: catalog.config.connections,
    "use": lambda catalog: catalog.config.models,
    "function": lambda catalog: catalog.functions,
}


@dataclass(frozen=True)
class Parameter:
    name: str
    shape: Json  # a JSON Schema
    required: bool


@dataclass(frozen=True)
class Inspection:
    tools: list[Json]
    """Each exactly as a model gets it. Empty while the node's fields do not read."""
    declared: list[Parameter]
    """What its tools take, before any mapping."""
    strays: dict[str, str | None]
    """Mappings that no tool takes, each with the name that it probably has now."""
    model_fills: bool
    in_chain: bool
    choices: dict[str, list[str]]
    """For fields that name something in the workspace, what they may name."""
    listed: bool = False
    """Its tools are asked of a service, so this answer is not one to poll for."""
    fault: str | None = None
    """Why that service's tools are not shown."""


async def inspect_fully(library: Library, id: str, node_id: str) -> Inspection:
    """With the tools of an `mcp` or `integration` node, as its service lists them now."""
    found = await library.look(inspect, id, node_id)
    if not found.listed:
        return found
    node = await library.look(lambda shelf: shelf.require_draft(id).nodes.get(node_id))
    if not isinstance(node, ToolSet):  # the file changed meanwhile
        return found
    env = library.settings.current
    try:
        bindings = await _listed(node, env)
    except StepError as error:
        return replace(found, fault=env.scrubber.text(str(error)))
    return replace(found, tools=_specs(bindings), declared=_declared(bindings))


async def _listed(node: ToolSet, env: Environment) -> dict[str, Binding]:
    try:
        tools = await asyncio.wait_for(node.ask_service(env), LISTING_SECONDS)
    except TimeoutError:
        raise StepError(f"No tools were listed within {LISTING_SECONDS} seconds.") from None
    return {tool.name: Binding(node.described(tool.signature), node.inputs) for tool in tools}


def inspect(shelf: Shelf, id: str, node_id: str) -> Inspection:
    workflow, catalog = shelf.require_draft(id), shelf.catalog()
    node = workflow.nodes.get(node_id)
    if node is None:
        raise NotFound(f'"{id}" has no node "{node_id}".')
    bindings = node.bindings(catalog) if isinstance(node, FlowNode) else {}
    sound = not any(problem.node == node_id for problem in workflow.problems)
    choices, wiring = _choices(node, workflow, catalog), workflow.wiring
    return Inspection(
        _specs(bindings) if sound and not isinstance(node, ToolSet) else [],
        _declared(bindings),
        _strays(list(bindings.values())),
        wiring.model_fills(node_id),
        node_id in wiring.chained,
        choices,
        listed=sound and isinstance(node, ToolSet) and node.connection in choices["connection"],
    )


def _specs(bindings: dict[str, Binding]) -> list[Json]:
    specs = (binding.spec(name) for name, binding in bindings.items())
    return [
        {"name": s.name, "description": s.description, "parameters": s.parameters} for s in specs
    ]


def _declared(bindings: dict[str, Binding]) -> list[Parameter]:
    return list({p.name: p for binding in bindings.values() for p in _parameters(binding)}.values())


def _parameters(binding: Binding) -> list[Parameter]:
    return [
        Parameter(name, shape if isinstance(shape, dict) else {}, name in binding.required)
        for name, shape in binding.declared.items()
    ]


def _strays(bindings: list[Binding]) -> dict[str, str | None]:
    names = [n for b in bindings[:1] for n in b.strays if all(n in o.strays for o in bindings)]
    free = [name for b in bindings for name in b.declared if name not in b.mappings]
    only = free[0] if len(names) == len(free) == 1 else None
    return {name: nearest(name, free) or only for name in names}


def _choices(node: Node, workflow: Workflow, catalog: Catalog) -> dict[str, list[str]]:
    """A name is offered if the node's own check has nothing against it."""
    fields = {name: getattr(node, name) for name in type(node).model_fields}

    def fits(field: str, name: str) -> bool:
        tried = type(node).model_construct(None, **fields | {field: name})
        return not any(found.path == (field,) for found in tried.check(workflow, catalog))

    return {
        field: [name for name in names(catalog) if fits(field, name)]
        for field, names in NAMING_FIELDS.items()
        if field in fields
    }
