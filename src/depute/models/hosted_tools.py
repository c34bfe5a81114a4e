"""Tools for pydantic-ai, with parameters renamed where a provider would refuse their names."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from pydantic_ai.tools import ToolDefinition

from depute.core.chat import ToolSpec
from depute.models.schemas import subschemas, tool_schema

# One name that does not fit, such as "$top" or "filter[id]", has the whole request refused.
_CLAUDE = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_LEGAL = {
    "google": re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}"),
    "anthropic": _CLAUDE,
    "bedrock": _CLAUDE,
}


class HostedTool:
    def __init__(self, tool: ToolSpec, provider: str) -> None:
        schema = tool_schema(tool.parameters)
        self._aliases = _rename_parameters(schema, _LEGAL[provider]) if provider in _LEGAL else {}
        self._names = {alias: name for name, alias in self._aliases.items()}
        # Not strict: that mode refuses many schemas, and the arguments are checked in any case.
        self.definition = ToolDefinition(
            name=tool.name,
            description=tool.description,
            parameters_json_schema=schema,
            strict=False,
        )

    def for_model(self, arguments: str) -> str:
        return _translate(arguments, self._aliases)

    def from_model(self, arguments: str) -> str:
        return _translate(arguments, self._names)


def _rename_parameters(schema: dict[str, Any], legal: re.Pattern[str]) -> dict[str, str]:
    """Changes `schema`, and returns the alias of each name that was changed."""
    objects = [each for each in subschemas(schema) if each.get("properties")]
    taken = {name for each in objects for name in each["properties"]}
    aliases: dict[str, str] = {}
    for name in sorted(name for name in taken if not legal.fullmatch(name)):
        alias = re.sub(r"[^A-Za-z0-9_]|^(?=\d)|^$", "_", name)[:56]
        while alias in taken:
            alias += "_"
        aliases[name] = alias
        taken.add(alias)
    for each in objects:
        for name, field in each["properties"].items():
            if not name.isascii() and isinstance(field, dict):  # its alias may say nothing
                field.setdefault("description", name)
        each["properties"] = {aliases.get(k, k): v for k, v in each["properties"].items()}
        if "required" in each:
            each["required"] = [aliases.get(name, name) for name in each["required"]]
    return aliases


def _translate(arguments: str, names: Mapping[str, str]) -> str:
    if not names:
        return arguments
    try:
        return msgspec.json.encode(_renamed(msgspec.json.decode(arguments), names)).decode()
    except (msgspec.DecodeError, RecursionError):
        return arguments  # the agent tells the model what is wrong with them


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {names.get(key, key): _renamed(item, names) for key, item in value.items()}
    return [_renamed(item, names) for item in value] if isinstance(value, list) else value
