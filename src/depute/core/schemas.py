"""Declared inputs and outputs, and checking values against JSON Schemas."""

import math
import re
from collections.abc import Mapping
from typing import Any, Literal, Self, get_args

import jsonschema_rs
from pydantic import model_validator

from depute.core.errors import suggest
from depute.core.shapes import Shape
from depute.core.values import Json, leaves

JsonType = Literal["string", "number", "integer", "boolean", "array", "object"]

_NUMBER = re.compile(r"\s*[-+]?[0-9]{1,30}(?P<real>(\.[0-9]+)?([eE][-+]?[0-9]+)?)\s*")
_BOOLEANS = {"true": True, "false": False}
_MAX_FAULTS = 10


class Declared(Shape):
    """One input or output, in JSON Schema's words."""

    type: JsonType | None = None
    description: str = ""
    enum: list[Any] | None = None
    items: "Declared | None" = None
    properties: "dict[str, Declared] | None" = None
    default: Any = None
    required: bool = True

    @property
    def has_default(self) -> bool:
        return "default" in self.model_fields_set

    def json_schema(self) -> Json:
        schema = object_schema(self.properties) if self.properties is not None else {}
        if self.items:
            schema |= {"type": "array", "items": self.items.json_schema()}
        if self.type:
            schema["type"] = self.type
        if self.description:
            schema["description"] = self.description
        if self.enum:
            schema["enum"] = [convert(choice, schema, schema) for choice in self.enum]
        if self.has_default:
            schema["default"] = convert(self.default, schema, schema)
        return schema

    @model_validator(mode="after")
    def _values_fit(self) -> Self:
        if self.enum and self.type:
            choices = {"properties": {"enum": {"items": {"type": [self.type, "null"]}}}}
            Checker(choices).conform({"enum": self.enum})
        if self.default is not None:
            schema = {"properties": {"default": self.json_schema()}}
            Checker(schema).conform({"default": self.default})
        return self


def object_schema(fields: Mapping[str, Declared]) -> Json:
    required = [name for name, f in fields.items() if f.required and not f.has_default]
    properties = {name: field.json_schema() for name, field in fields.items()}
    return {"type": "object", "properties": properties, "required": required}


def with_definitions(schema: Json, source: Json) -> Json:
    """`schema`, with those definitions of `source` that it leads to and no others."""
    known = {
        f"#/{section}/{name}": (section, name)
        for section in ("$defs", "definitions")
        for name in source.get(section, ())
    }
    kept: Json = {}
    queue = [schema] if known else []
    for part in queue:
        for leaf in leaves(part):
            if leaf in known:
                section, name = known.pop(leaf)
                kept.setdefault(section, {})[name] = source[section][name]
                queue.append(source[section][name])
    return schema | kept


def checkable(parameters: Json) -> Json:
    """Each field that the validator cannot read keeps only its type and description."""

    def compiles(fields: Json) -> bool:
        try:
            Checker(with_definitions({"properties": fields}, parameters))
        except (ValueError, jsonschema_rs.ReferencingError):
            return False
        return True

    fields = parameters.get("properties", {})
    if compiles(fields):
        return parameters
    sound = {k: v if compiles({k: v}) else _outline(v, parameters) for k, v in fields.items()}
    return parameters | {"properties": sound}


def _outline(schema: Any, root: Json) -> Json:
    outline: Json = {}
    for option in _options(schema, root):
        if option.get("type") in get_args(JsonType):
            outline.setdefault("type", option["type"])
        if isinstance(option.get("description"), str):
            outline.setdefault("description", option["description"])
    return outline


class Checker:
    """Converts and checks the fields of one object. Its errors never quote a value."""

    def __init__(self, schema: Json) -> None:
        self.schema = schema
        self.required = set(schema.get("required", ()))
        self.validator = jsonschema_rs.validator_for(schema, mask="the value", offline=True)

    def conform(self, values: Json) -> Json:
        """The values in their declared types. Raises ValueError, naming each field at fault."""
        converted: Json = convert(values, self.schema, self.schema)
        given = {k: v for k, v in converted.items() if v is not None or k in self.required}
        if not self.validator.is_valid(given):
            faults = [_fault(error) for error in self.validator.iter_errors(given)]
            raise ValueError(" ".join(faults[:_MAX_FAULTS]))
        return converted


class Form(Checker):
    """Declared fields: no others are taken, and those left out get their defaults."""

    def __init__(self, fields: Mapping[str, Declared]) -> None:
        super().__init__(object_schema(fields))

    def conform(self, values: Json) -> Json:
        known = self.schema["properties"]
        for name in values:
            if name not in known:
                raise ValueError(f'There is no field "{name}". {suggest(name, known)}')
        filled: Json = _with_defaults(super().conform(values), self.schema)
        return filled


def _with_defaults(value: Any, schema: Json) -> Any:
    if isinstance(value, list) and "items" in schema:
        return [_with_defaults(item, schema["items"]) for item in value]
    if not isinstance(value, dict) or "properties" not in schema:
        return value
    fields = schema["properties"]
    filled = {key: _with_defaults(item, fields.get(key, {})) for key, item in value.items()}
    return filled | {
        k: f["default"] for k, f in fields.items() if "default" in f and k not in value
    }


def _fault(error: jsonschema_rs.ValidationError) -> str:
    path = ".".join(map(str, error.instance_path))
    message = error.message.replace("is a required property", "is required")
    return f'Field "{path}": {message}.' if path else f"{message}."


def convert(value: Any, schema: Any, root: Json) -> Any:
    """Text that spells a number or boolean becomes one where declared; a number becomes text."""
    options = _options(schema, root)
    if isinstance(value, dict):
        fields = {k: v for option in options for k, v in option.get("properties", {}).items()}
        return {key: convert(item, fields.get(key), root) for key, item in value.items()}
    if isinstance(value, list):
        items = next((option["items"] for option in options if "items" in option), None)
        return [convert(item, items, root) for item in value] if items else value
    types = [option["type"] for option in options if "type" in option]
    return _scalar(value, {t for one in types for t in ([one] if isinstance(one, str) else one)})


def _options(schema: Any, root: Json, depth: int = 0) -> list[Json]:
    """The schema, with those that it refers to or is a union of."""
    if not isinstance(schema, dict) or depth > 8:
        return []
    unions = (schema.get(word) for word in ("anyOf", "oneOf", "allOf"))
    parts = [part for union in unions if isinstance(union, list) for part in union]
    if isinstance(schema.get("$ref"), str):
        parts.append(root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2]))
    return [schema, *(option for part in parts for option in _options(part, root, depth + 1))]


def _scalar(value: Any, types: set[str]) -> Any:
    numeric = "number" in types or "integer" in types
    if isinstance(value, str) and "string" not in types:
        if "boolean" in types and value.strip().lower() in _BOOLEANS:
            return _BOOLEANS[value.strip().lower()]
        if numeric and (match := _NUMBER.fullmatch(value)) and math.isfinite(float(value)):
            value = float(value) if match["real"] else int(value)
    if type(value) is float and "integer" in types and "number" not in types:
        return int(value) if value.is_integer() else value
    if type(value) in (int, float) and "string" in types and not numeric:
        return str(value)
    return value
