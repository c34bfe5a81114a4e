"""Tools for pydantic-ai, with parameters renamed where Gemini would refuse their names."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec
from pydantic_ai.tools import ToolDefinition

from depute.core.chat import ToolSpec
from depute.models.schemas import subschemas, tool_schema

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


class HostedTool:
    def __init__(self, tool: ToolSpec, plain_names: bool) -> None:
        schema = tool_schema(tool.parameters)
        self._aliases = _rename_parameters(schema) if plain_names else {}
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


def _rename_parameters(schema: dict[str, Any]) -> dict[str, str]:
    """Changes `schema`, and returns the alias of each name that was changed."""
    objects = [each for each in subschemas(schema) if each.get("properties")]
    taken = {name for each in objects for name in each["properties"]}
    aliases: dict[str, str] = {}
    for name in sorted(name for name in taken if not _PLAIN.fullmatch(name)):
        alias = re.sub(r"[^A-Za-z0-9_]|^(?=\d)|^$", "_", name)[:56]
        while alias in taken:
            alias += "_"
        aliases[name] = alias
        taken.add(alias)
    for each in objects:
        each["properties"] = {aliases.get(k, k): v for k, v in each["properties"].items()}
        if "required" in each:
            each["required"] = [aliases.get(name, name) for name in each["required"]]
    return aliases


def _translate(arguments: str, names: Mapping[str, str]) -> str:
    if not names:
        return arguments
    return msgspec.json.encode(_renamed(msgspec.json.decode(arguments), names)).decode()


def _renamed(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {names.get(key, key): _renamed(item, names) for key, item in value.items()}
    return [_renamed(item, names) for item in value] if isinstance(value, list) else value
