"""Writes JSON values as YAML, in the style of the files that people write for Depute."""

import json
import re
import textwrap
from typing import Any

from depute.core.yamlfile import Path

WIDTH = 100

_PLAIN = re.compile(r"[^\W\d][^\n]*(?<![\s:])")
_NOT_PLAIN = re.compile(r": | #|\t|\{[{%]")
_FLOW_MARKS = re.compile(r"[,\[\]{}:?]")
# Other YAML readers take some of these for booleans, although ours does not.
_WORDS = {"null", "true", "false", "yes", "no", "on", "off"}
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]"
)


def dump(data: dict[str, Any]) -> str:
    return "".join(f"{entry(key, value, 0, (key,))}\n" for key, value in data.items())


def entry(key: str, value: Any, column: int, path: Path) -> str:
    """`key: value` in a block map whose keys stand at `column`."""
    written = block(value, column + 2, path)
    return f"{inline(key)}:{'' if written.startswith(chr(10)) else ' '}{written}"


def item(value: Any, column: int, path: Path) -> str:
    return f"- {block(value, column + 2, path).lstrip()}"


def block(value: Any, column: int, path: Path, style: str = "") -> str:
    """A value whose further lines stand at `column`. A block collection starts with a newline."""
    margin = "\n" + " " * column
    if isinstance(value, str):
        return _block_text(value, margin, style) or inline(value, style, in_flow=False)
    if not value or not isinstance(value, dict | list) or _reads_well_inline(value, column, path):
        return inline(value)
    if isinstance(value, dict):
        return "".join(margin + entry(k, v, column, (*path, k)) for k, v in value.items())
    return "".join(margin + item(v, column, (*path, n)) for n, v in enumerate(value))


def inline(value: Any, style: str = "", *, in_flow: bool = True) -> str:
    """A value on one line. Text keeps the quotes of `style` where it can."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{inline(k)}: {inline(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(inline, value)) + "]"
    if isinstance(value, str) and "\n" not in value and not _UNPRINTABLE.search(value):
        if style == "'":
            return "'" + value.replace("'", "''") + "'"
        if style != '"' and _is_plain(value, in_flow):
            return value
    written = json.dumps(value, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", written)


def _is_plain(text: str, in_flow: bool) -> bool:
    if _NOT_PLAIN.search(text) or (in_flow and _FLOW_MARKS.search(text)):
        return False
    return bool(_PLAIN.fullmatch(text)) and text.lower() not in _WORDS


def _reads_well_inline(value: dict[str, Any] | list[Any], column: int, path: Path) -> bool:
    """Short leaves, such as a mapping or a list of ids. A node and its own maps will grow."""
    parts = value.values() if isinstance(value, dict) else value
    if isinstance(value, dict) and len(path) < (4 if path[0] == "nodes" else 2):
        return False
    flat = not any(isinstance(p, dict) or (isinstance(p, str) and "\n" in p) for p in parts)
    return flat and column + len(inline(value)) < WIDTH - 16


def _block_text(text: str, margin: str, style: str) -> str | None:
    body = text.removesuffix("\n")
    if not body or body[0].isspace() or body[-1].isspace() or _UNPRINTABLE.search(body):
        return None
    chomp = "-" if body == text else ""
    if style == ">" and " ".join(body.split()) == body:
        width = max(40, WIDTH + 1 - len(margin))
        lines = textwrap.wrap(body, width, break_long_words=False, break_on_hyphens=False)
        return f">{chomp}" + "".join(margin + line for line in lines)
    if style == "|" or "\n" in text:
        return f"|{chomp}" + "".join(margin + line if line else "\n" for line in body.split("\n"))
    return None
