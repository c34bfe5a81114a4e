"""A workflow file, read as far as it can be, and the catalog that it is checked against."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from depute.core.config import Config
from depute.core.errors import Problem, suggest
from depute.core.functions import Function
from depute.core.node import KINDS, Link, Node
from depute.core.schemas import Declared, Form
from depute.core.shapes import Shape, format_problems, read_shape
from depute.core.values import Json, digest
from depute.core.wiring import Wiring
from depute.core.yamlfile import Document, read_yaml

MAX_NODES = 2_000
WORKFLOW_ID = re.compile(r"\w[\w. -]{0,99}")


class Header(Shape):
    """A workflow file. Its nodes are read one by one, each by its own kind."""

    format: Literal[1] = 1
    name: str = ""
    description: str = ""
    internal: bool = False
    """Only other workflows may call it."""
    inputs: dict[str, Declared] = Field(default_factory=dict)
    """With none declared, the workflow takes any input."""
    holding: str = "I have passed this on to a colleague, and will get back to you."
    """The reply while the run waits for a person."""
    nodes: Json = Field(default_factory=dict)
    layout: Json = Field(default_factory=dict)
    """Where the canvas draws each node."""


@dataclass(eq=False)
class Workflow:
    id: str
    text: str
    document: Document
    header: Header
    nodes: dict[str, Node] = field(default_factory=dict)
    links: list[Link] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # found without looking at other files

    @property
    def name(self) -> str:
        return self.header.name or self.id

    @cached_property
    def hash(self) -> str:
        return digest(self.text)

    @cached_property
    def form(self) -> Form | None:
        return Form(self.header.inputs) if self.header.inputs else None

    @cached_property
    def wiring(self) -> Wiring:
        return Wiring(self)

    @cached_property
    def trigger(self) -> str | None:
        return next((id for id, node in self.nodes.items() if node.role == "trigger"), None)

    @cached_property
    def has_agent(self) -> bool:
        return any(isinstance(node, KINDS["agent"]) for node in self.nodes.values())

    @cached_property
    def callees(self) -> list[tuple[str, int | None]]:
        return list(dict.fromkeys(filter(None, (node.callee() for node in self.nodes.values()))))


@dataclass(frozen=True)
class Catalog:
    """Everything outside its own file that a workflow may name."""

    config: Config
    functions: Mapping[str, Function]
    ids: Collection[str]
    find: Callable[[str, int | None], Workflow | None]  # by id and pinned version

    def reach(self, *starts: Workflow) -> Iterator[Workflow]:
        """These, and every workflow that they can lead to."""
        queue, seen = list(starts), set(starts)
        for workflow in queue:
            yield workflow
            for callee in workflow.callees:
                if (found := self.find(*callee)) and found not in seen:
                    seen.add(found)
                    queue.append(found)


def read_workflow(id: str, text: str, file: str | None = None) -> Workflow:
    """Never raises: what is wrong is listed in `problems`, and the rest is still read."""
    document = read_yaml(text, file or f"workflows/{id}.yaml")
    if problems := format_problems(document):
        return Workflow(id, text, document, Header(), problems=problems)
    header, problems = read_shape(Header, document.data, document)
    workflow = Workflow(id, text, document, header, problems=[*document.problems, *problems])
    if len(header.nodes) > MAX_NODES:
        message = f"A workflow holds at most {MAX_NODES:,} nodes. Move some into another."
        workflow.problems.append(document.problem(("nodes",), message))
        return workflow
    for node_id, data in header.nodes.items():
        _read_node(workflow, node_id, data)
    return workflow


def _read_node(workflow: Workflow, node_id: str, data: Any) -> None:
    at = ("nodes", node_id)
    name = data.get("type") if isinstance(data, dict) else None
    if not isinstance(name, str) or name not in KINDS:
        fault = f'Unknown type "{name}".' if name else 'A node needs a "type".'
        message = f"{fault} {suggest(str(name or ''), sorted(KINDS))}"
        workflow.problems.append(workflow.document.problem((*at, "type"), message))
        return
    kind = KINDS[name]
    node, problems = read_shape(kind, data | {"$id": node_id}, workflow.document, at)
    workflow.nodes[node_id] = node
    workflow.links += kind.links(node_id, data)
    workflow.problems += problems
