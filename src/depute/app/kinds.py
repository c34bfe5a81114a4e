"""Node kinds and file formats as data, for the studio's forms and for text editors."""

import inspect
from dataclasses import dataclass
from functools import cache

from pydantic.json_schema import models_json_schema

import depute.nodes  # noqa: F401 - importing it registers the kinds
from depute.app.inspection import NAMING_FIELDS
from depute.core.chat import MAX_TOOL_NAME
from depute.core.config import Config
from depute.core.node import KINDS, Group, Node, Port, Role
from depute.core.shapes import Shape
from depute.core.values import Json
from depute.core.workflow import Header
from depute.nodes._delegation import MAX_DESCRIPTION, Delegation

DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
DELEGATION_LIMITS = {"name": MAX_TOOL_NAME, "description": MAX_DESCRIPTION}


@dataclass(frozen=True)
class Kind:
    type: str
    label: str
    summary: str
    group: Group
    role: Role
    ports: tuple[Port, ...]
    fields: Json  # a JSON Schema
    limits: dict[str, int]
    """The most characters that the validator allows in a field."""
    naming: list[str]
    """The fields that name something in the workspace, and so are chosen from a list."""


@cache
def kinds() -> list[Kind]:
    return [_kind(type, kind) for type, kind in KINDS.items()]


def _kind(name: str, kind: type[Node]) -> Kind:
    return Kind(
        type=name,
        label=kind.label,
        summary=_summary(kind),
        group=kind.group,
        role=kind.role,
        ports=kind.ports,
        fields=kind.model_json_schema(),
        limits=DELEGATION_LIMITS if issubclass(kind, Delegation) else {},
        naming=[field for field in NAMING_FIELDS if field in kind.model_fields],
    )


def _summary(kind: type[Node]) -> str:
    return " ".join((inspect.getdoc(kind) or "").partition("\n\n")[0].split())


@cache
def workflow_schema() -> Json:
    shapes: list[type[Shape]] = [Header, *KINDS.values()]
    references, shared = models_json_schema([(shape, "validation") for shape in shapes])
    header = shared["$defs"].pop(Header.__name__)
    node = {
        "type": "object",
        "required": ["type"],
        "properties": {"type": {"enum": list(KINDS)}},
        # Unlike a union, this lets an editor complete and fault the fields of the one kind meant.
        "allOf": [
            {
                "if": {"required": ["type"], "properties": {"type": {"const": type}}},
                "then": references[kind, "validation"],
            }
            for type, kind in KINDS.items()
        ],
    }
    header["properties"]["nodes"]["additionalProperties"] = node
    return {**DIALECT, **header, **shared, "title": "Depute workflow"}


@cache
def config_schema() -> Json:
    return {**DIALECT, **Config.model_json_schema(), "title": "depute.yaml"}
