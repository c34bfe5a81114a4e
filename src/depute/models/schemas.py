"""Tool parameters in the form that providers accept."""

import json
from collections.abc import Iterator
from typing import Any

_MAPS = ("properties", "$defs", "definitions", "patternProperties")
_NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")


def tool_schema(parameters: dict[str, Any]) -> dict[str, Any]:
    """A copy in which each object has `properties` and each array `items`, as OpenAI demands."""
    schema = {"type": "object", "properties": {}, **json.loads(json.dumps(parameters))}
    for each in subschemas(schema):
        kinds = each.get("type", ())
        if "object" in kinds and "properties" not in each:
            each["properties"] = {}
            # Said outright, because some servers read empty `properties` as "no keys".
            each.setdefault("additionalProperties", True)
        if "array" in kinds:
            each.setdefault("items", {})
    return schema


def subschemas(schema: Any) -> Iterator[dict[str, Any]]:
    """The schema and each one inside it."""
    if isinstance(schema, list):
        for item in schema:
            yield from subschemas(item)
    elif isinstance(schema, dict):
        yield schema
        for key in _MAPS:
            yield from subschemas(list(schema.get(key, {}).values()))
        for key in _NESTED:
            yield from subschemas(schema.get(key))
