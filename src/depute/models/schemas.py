"""Tool parameters in the form that providers accept."""

from typing import Any

_MAPS = ("properties", "$defs", "definitions", "patternProperties")
_NESTED = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")


def tool_schema(parameters: dict[str, Any]) -> dict[str, Any]:
    """A copy in which each object has `properties` and each array `items`, as OpenAI demands."""
    filled: dict[str, Any] = _filled({"type": "object", "properties": {}, **parameters})
    return filled


def _filled(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_filled(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _filled(value) if key in _NESTED else value for key, value in schema.items()}
    for key in schema.keys() & _MAPS:
        schema[key] = {name: _filled(value) for name, value in schema[key].items()}
    kinds = schema.get("type", ())
    if "object" in kinds and "properties" not in schema:
        # Said outright, because some servers read empty `properties` as "no keys".
        schema = {"properties": {}, "additionalProperties": True, **schema}
    if "array" in kinds:
        schema.setdefault("items", {})
    return schema
