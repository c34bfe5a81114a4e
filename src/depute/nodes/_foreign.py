"""Schemas written by others, made into a tool's parameters: one flat object that stands alone."""

import re
from typing import Any
from urllib.parse import unquote

from depute.core.values import Json

MAX_DEPTH = 40
MAX_DEFINITIONS = 200  # in a large API, everything leads to everything

_ONE = {"items", "additionalProperties", "not", "contains", "propertyNames", "if", "then", "else"}
_LISTS = {"allOf", "anyOf", "oneOf", "prefixItems"}
_MAPS = {"properties", "patternProperties"}
_PLAIN = {
    *("type", "description", "enum", "const", "default", "format", "pattern", "required"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength"),
    *("maxLength", "minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties"),
}


def resolve(value: Any, document: Json) -> Json:
    """What a `$ref` within the document leads to. Anything else that is no object is `{}`."""
    for _ in range(MAX_DEPTH):
        if not isinstance(value, dict) or not isinstance(value.get("$ref"), str):
            break
        beside = {key: item for key, item in value.items() if key != "$ref"}
        value = _pointed_at(value["$ref"], document) | beside
    return value if isinstance(value, dict) else {}


def _pointed_at(reference: str, document: Json) -> Json:
    start, *parts = unquote(reference).split("/")
    found: Any = document if start == "#" else None
    for part in parts:
        if isinstance(found, list):
            found = {str(n): item for n, item in enumerate(found)}
        found = as_map(found).get(part.replace("~1", "/").replace("~0", "~"))
    return as_map(found)


def as_map(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


class Schemas:
    """Copies the schemas of one tool out of a document, and gathers what they refer to."""

    def __init__(self, document: Json) -> None:
        self.document = document
        self.names: dict[str, str] = {}  # by reference

    def fields(self, schema: Any, depth: int = 0) -> tuple[Json, list[str]]:
        """An object's properties and required names, with those of the schemas it is made of."""
        found = resolve(schema, self.document)
        fields: Json = {}
        required = [name for name in as_list(found.get("required")) if isinstance(name, str)]
        for word in ("allOf", "anyOf", "oneOf") if depth < 5 else ():
            for part in as_list(found.get(word)):
                more, needed = self.fields(part, depth + 1)
                alone = word == "allOf" or self._choices(found[word]) == 1
                for name, field in more.items():
                    either = not alone and fields.get(name, field) != field
                    fields[name] = {"anyOf": [fields[name], field]} if either else field
                required += needed if alone else []
        return fields | self._writable(found), required

    def _choices(self, union: list[Any]) -> int:
        return sum(as_map(part).get("type") != "null" for part in union)

    def _writable(self, schema: Json) -> Json:
        fields = as_map(schema.get("properties")).items()
        return {k: v for k, v in fields if not resolve(v, self.document).get("readOnly")}

    def parameters(self, fields: Json, required: list[str]) -> Json:
        properties = {name: self._copy(field) for name, field in fields.items()}
        definitions: Json = {}
        while pending := [pair for pair in self.names.items() if pair[1] not in definitions]:
            for reference, name in pending:
                definitions[name] = self._copy(resolve({"$ref": reference}, self.document))
        needed = [name for name in properties if name in required]
        return {"properties": properties, "required": needed, "$defs": definitions}

    def _copy(self, schema: Any, depth: int = 0) -> Json:
        if not isinstance(schema, dict) or depth > MAX_DEPTH:
            return {}
        copy = {word: value for word, value in schema.items() if word in _PLAIN}
        for word, value in schema.items():
            if word in _ONE:
                copy[word] = value if isinstance(value, bool) else self._copy(value, depth + 1)
            elif word in _LISTS:
                # Choices may overlap without their discriminator. The service has the last say.
                parts = [self._copy(part, depth + 1) for part in as_list(value)]
                copy["anyOf" if word == "oneOf" else word] = parts
            elif word in _MAPS:
                inner = self._writable(schema) if word == "properties" else as_map(value)
                copy[word] = {name: self._copy(item, depth + 1) for name, item in inner.items()}
        if "required" in copy:
            gone = as_map(schema.get("properties")).keys() - copy.get("properties", {}).keys()
            listed = (name for name in as_list(copy["required"]) if isinstance(name, str))
            copy["required"] = [name for name in listed if name not in gone]
        if isinstance(schema.get("$ref"), str):
            copy |= self._refer(schema["$ref"])
        return _modern(copy, nullable=schema.get("nullable") is True)

    def _refer(self, reference: str) -> Json:
        if reference not in self.names:
            if len(self.names) == MAX_DEFINITIONS:
                return {}
            name = re.sub(r"[^A-Za-z0-9_]", "_", reference.rpartition("/")[2])
            while name in self.names.values():
                name += "_"
            self.names[reference] = name
        return {"$ref": f"#/$defs/{self.names[reference]}"}


def _modern(schema: Json, *, nullable: bool) -> Json:
    """OpenAPI 3.0 has its own words for an open bound and for null."""
    for word, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(schema.get(word), bool) and schema.pop(word) and bound in schema:
            schema[word] = schema.pop(bound)
    if not nullable:
        return schema
    said = {"description": schema.pop("description")} if "description" in schema else {}
    return said | {"anyOf": [schema, {"type": "null"}]}
