"""An HTTP request made from a payload. Values stay values, wherever in it they go."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote

from depute.core.errors import StepError
from depute.core.values import Json, as_text

READS = ("GET", "HEAD")
PARAMETER = re.compile(r"\{([^{}/]+)\}")


@dataclass(slots=True)
class Request:
    method: str
    target: str  # encoded, and relative to the base URL
    query: list[tuple[str, str]] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    body: bytes | None = None


def fill_path(path: str, values: Json) -> str:
    """`path`, encoded, with its `{name}` parameters filled in."""
    parts = PARAMETER.split(path)
    parts[::2] = [quote(fixed, safe="/?&=%:@,;+$!*'()") for fixed in parts[::2]]
    parts[1::2] = [_path_value(name, values.get(name)) for name in parts[1::2]]
    if climbs((filled := "".join(parts)).partition("?")[0]):
        fields = " or ".join(f'"{name}"' for name in PARAMETER.findall(path)) or "The path"
        raise StepError(f'{fields} cannot hold "." or ".." as a part of a path.')
    return filled


def _path_value(name: str, value: Any) -> str:
    if value is None or value == "" or isinstance(value, dict | list):
        raise StepError(f'Field "{name}" is a part of the path, so it needs text or a number.')
    return quote(as_text(value), safe="")


def climbs(path: str) -> bool:
    """Servers differ in what they decode before resolving dots, so this assumes the most."""
    segments = re.split(r"[/\\]", unquote(unquote(path)))
    return any(segment.partition(";")[0] in (".", "..") for segment in segments)


def pairs(name: str, value: Any) -> Iterator[tuple[str, str]]:
    """A value in a query: a list repeats the name, and null is left out."""
    for item in value if isinstance(value, list) else [value]:
        if item is not None:
            yield name, as_text(item)
