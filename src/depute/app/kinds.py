"""Node kinds and file formats as data, for the studio's forms and for text editors."""

import inspect
from dataclasses import dataclass
from functools import cache

from pydantic.json_schema import models_json_schema

import depute.nodes  # noqa: F401 - importing it registers the kinds
from depute.core.config import Config
from depute.core.node import KINDS, Group, Node, Port, Role
from depute.core.shapes import Shape
from depute.core.values import Json
from depute.core.workflow import Header

DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


@dataclass(frozen=True)
class Kind:
    type: str
    label: str
    summary: str
    group: Group
    role: Role
    ports: tuple[Port, ...]
    fields: Json  # a JSON Schema


@cache
def kinds() -> list[Kind]:
    return [
        Kind(type, k.label, _summary(k), k.group, k.role, k.ports, k.model_json_schema())
        for type, k in KINDS.items()
    ]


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
