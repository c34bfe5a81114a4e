"""What every node kind declares: its fields, its ports, its checks and its behaviour."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple

from pydantic import BeforeValidator, Field
from pydantic.json_schema import SkipJsonSchema

from depute.core.mapping import Binding
from depute.core.shapes import Shape
from depute.core.values import Json
from depute.core.yamlfile import Path

if TYPE_CHECKING:
    from depute.core.context import RunContext
    from depute.core.workflow import Catalog, Workflow

Role = Literal["trigger", "step", "tool", "model", "personality", "operator"]
Group = Literal["Flow", "Agent", "Tools"]
Required = Annotated[str, Field(min_length=1)]
Names = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]

KINDS: dict[str, type["Node"]] = {}


@dataclass(frozen=True)
class Port:
    """A field that holds node ids, and the roles of the nodes that it accepts."""

    field: str
    label: str
    accepts: tuple[Role, ...] = ("step", "tool")
    many: bool = False
    within: str | None = None  # the list whose every entry has this port

    @property
    def is_flow(self) -> bool:
        return "step" in self.accepts


NEXT = Port("next", "Next")
ON_ERROR = Port("on_error", "On error")


class Link(NamedTuple):
    source: str
    port: Port
    target: str
    path: Path  # within the source node


class Finding(NamedTuple):
    """What a node's own check found, at a path within the node."""

    path: Path
    message: str
    severity: Literal["error", "warning"] = "error"


class Node(Shape):
    """Subclass this, with a `type` field of one literal value, to add a kind."""

    id: SkipJsonSchema[str] = Field("", alias="$id")

    label: ClassVar[str]
    group: ClassVar[Group]
    role: ClassVar[Role]
    ports: ClassVar[tuple[Port, ...]] = ()

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if kind := cls.model_fields.get("type"):
            KINDS[kind.default] = cls

    @classmethod
    def links(cls, node_id: str, data: Json) -> Iterator[Link]:
        """The edges in a node's raw data, so that an unfinished node's wiring is still checked."""
        for port in cls.ports:
            for path, holder in _holders(port, data):
                value = holder.get(port.field)
                for target in value if isinstance(value, list) else [value]:
                    if isinstance(target, str | int):
                        yield Link(node_id, port, str(target), (*path, port.field))

    def check(self, workflow: "Workflow", catalog: "Catalog") -> Iterator[Finding]:
        yield from ()

    def templates(self) -> Iterator[tuple[Path, str]]:
        """Each template of the node, with its place."""
        yield from ()

    def callee(self) -> tuple[str, int | None] | None:
        """The workflow and pinned version that this node calls."""
        return None

    def needs_people(self) -> bool:
        """Whether this node cannot do its job unless the run may wait."""
        return False


def _holders(port: Port, data: Json) -> list[tuple[Path, Json]]:
    if port.within is None:
        return [((), data)]
    entries = data.get(port.within)
    numbered = enumerate(entries if isinstance(entries, list) else ())
    return [((port.within, n), entry) for n, entry in numbered if isinstance(entry, dict)]


class FlowNode(Node):
    """A node that the flow can pass through."""

    group: ClassVar[Group] = "Flow"
    role: ClassVar[Role] = "step"

    async def visit(self, run: "RunContext", key: str) -> str | None:
        """Do the node's work as the step `key`. Returns the next node's id, or raises StepError."""
        raise NotImplementedError

    def bindings(self, catalog: "Catalog") -> dict[str, Binding]:
        """A tool node's tools by name, as far as they are known without asking a service."""
        return {}


class FallibleNode(FlowNode):
    on_error: str | None = None
    """Where the flow goes if this step fails. Without it, the run fails."""
