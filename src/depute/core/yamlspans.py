"""Where each value of a YAML file stands in its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from ruamel.yaml import YAML, events

_DASH = re.compile(r"(?:\s|#.*\n)*+(?=-)")
_REST_OF_LINE = re.compile(r"[^\r\n]*")


@dataclass
class Span:
    """A block collection ends with its last line, so it holds that line's comment."""

    kind: Literal["scalar", "map", "list"]
    start: int
    end: int
    style: str = ""  # a scalar's quote or block mark, or "flow" for a collection in brackets
    entries: list["Entry"] = field(default_factory=list)


@dataclass
class Entry:
    """A key with its value, or an item with its dash."""

    key: str | None
    start: int
    key_end: int
    value: Span
    end: int


def read_spans(text: str) -> Span | None:
    """None for a file that holds no value. The text must be one that `read_yaml` accepts."""
    stream = iter(YAML(typ="safe").parse(text))
    first = next((event for event in stream if isinstance(event, events.NodeEvent)), None)
    return _span(text, first, stream) if first else None


def _span(text: str, event: Any, stream: Iterator[Any]) -> Span:
    start, end = event.start_mark.index, event.end_mark.index
    if not isinstance(event, events.CollectionStartEvent):
        end = start + len(text[start:end].rstrip(" \t\r\n"))
        return Span("scalar", start, end, getattr(event, "style", None) or "")
    is_map, flow = isinstance(event, events.MappingStartEvent), bool(event.flow_style)
    span = Span("map" if is_map else "list", start, end, "flow" if flow else "")
    position = start + len(event.anchor) + 1 if event.anchor else start
    while not isinstance(child := next(stream), events.CollectionEndEvent):
        value = _span(text, next(stream) if is_map else child, stream)
        begins, key_end = child.start_mark.index, child.end_mark.index
        if not (is_map or flow):
            begins = _end_of(_DASH, text, position)
        position = value.end if flow else _end_of(_REST_OF_LINE, text, value.end)
        span.entries.append(
            Entry(child.value if is_map else None, begins, key_end, value, position)
        )
    span.end = child.end_mark.index if flow else position
    return span


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
