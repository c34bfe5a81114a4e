"""Reads YAML as plain JSON values, and remembers the line of each.

It builds from the parser's events, because a loader would turn `2027-01-02` into a date,
accept an unquoted template as a map, and expand aliases without bound.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from depute.core.errors import Problem
from depute.core.values import encode, nested_deeper

Path = tuple[str | int, ...]

MAX_FILE_BYTES = 2_000_000
MAX_NESTING = 40
MAX_VALUES = 200_000  # with aliases expanded
MAX_ALIASED_BYTES = 10_000_000  # what aliases may add to a file

_WORDS: dict[str, Any] = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
# Digits after a leading zero stay text: they are a postcode or an order number.
_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,18})(?P<real>(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?)")
_UNQUOTED_TEMPLATE = re.compile(r"""(:|^\s*-)\s+([^"'#\n]*)\{[{%]""")
_NO_BREAK_SPACE = re.compile(r"^ *(?:[\w-]+:)?\xa0", re.M)
_QUOTE_IT = 'A template must be in quotes here. Write it as "{{ … }}".'
_TOO_DEEP = f"Values are nested deeper than the limit of {MAX_NESTING}."


@dataclass
class Document:
    """A parsed file. `data` is None if it could not be read at all."""

    file: str
    data: Any = None
    lines: dict[Path, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def problem(self, path: Sequence[str | int], message: str, **details: Any) -> Problem:
        """A problem on the line of `path`, or of as much of it as the file has."""
        found: Path = ()
        for part in path:
            if (*found, part) in self.lines:
                found = (*found, part)
        inside = path[1:] if path and path[0] == "nodes" else (None, *path)
        node, name = (*inside, None, None)[:2]
        line = self.lines.get(found, 1)
        return Problem(message, self.file, line, node and str(node), name and str(name), **details)


class _Unreadable(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def read_yaml(text: str, file: str) -> Document:
    document = Document(file)
    try:
        if len(text) > MAX_FILE_BYTES:
            raise _Unreadable(1, f"The file is over the limit of {MAX_FILE_BYTES:,} bytes.")
        document.data = _Builder(document, YAML(typ="safe").parse(text)).build()
    except _Unreadable as error:
        document.problems.append(Problem(str(error), file, error.line))
    except (YAMLError, UnicodeEncodeError) as error:
        document.problems.append(_syntax_problem(error, text, file))
    return document


def _syntax_problem(error: Exception, text: str, file: str) -> Problem:
    if not isinstance(error, MarkedYAMLError) or error.problem_mark is None:
        reason = str(error).splitlines()[0]
        return Problem(f"This is not YAML text ({reason}). Save it as UTF-8.", file)
    number = error.problem_mark.line
    line = "".join(text.split("\n")[number : number + 1])
    if "\t" in line[: len(line) - len(line.lstrip())]:
        message = "This line is indented with a tab. YAML wants spaces."
    elif line.startswith("```"):
        message = "This line is a Markdown fence. Remove it, and its partner."
    elif pasted := _NO_BREAK_SPACE.search(text):
        number = text.count("\n", 0, pasted.start())
        message = "This line has a no-break space, as text from a web page may. Retype its spaces."
    elif _UNQUOTED_TEMPLATE.search(line[:500]):  # the search is slow on a very long line
        message = _QUOTE_IT
    elif "Unicode character escape" in str(error.problem):
        message = r"YAML has no \ud83c\udf89 pairs. Write the character itself, or as \U0001F389."
    elif error.context == "while parsing a flow mapping":
        message = 'This is not valid YAML. Between { and }, quote text that holds "?", ":" or ",".'
    else:
        began = error.context_mark
        context = f" {error.context} from line {began.line + 1}" if began else ""
        message = (
            f"This is not valid YAML: {error.problem}{context}. "
            'Check the indentation, and put text that holds ": " in quotes.'
        )
    return Problem(message, file, number + 1)


def _scalar(event: Any) -> Any:
    text = event.value
    if event.style:
        return text
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        return float(text) if number["real"] else int(text)
    return text


class _Builder:
    def __init__(self, document: Document, stream: Iterator[Any]) -> None:
        self.document = document
        self.stream = stream
        self.anchors: dict[str, tuple[Any, int]] = {}  # the value, and its size
        self.size = 0
        self.aliased_bytes = 0

    def build(self) -> Any:
        values: list[Any] = []
        for event in self.stream:
            if isinstance(event, events.NodeEvent):
                if values:
                    self.refuse(event, 'A file holds one document. Remove the second "---" part.')
                values.append(self.value(event, ()))
        return values[0] if values and values[0] is not None else {}

    def refuse(self, event: Any, message: str) -> None:
        raise _Unreadable(event.start_mark.line + 1, message)

    def value(self, event: Any, path: Path) -> Any:
        self.document.lines.setdefault(path, event.start_mark.line + 1)
        if len(path) > MAX_NESTING:
            self.refuse(event, _TOO_DEEP)
        if isinstance(event, events.AliasEvent):
            return self.alias(event, path)
        if event.tag not in (None, "!"):
            self.refuse(event, f'Tags such as "{event.tag}" are not read. Put the value in quotes.')
        before = self.size
        self.grow(event, 1)
        if isinstance(event, events.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, events.SequenceStartEvent):
            value = [self.value(item, (*path, n)) for n, item in enumerate(self.children())]
        else:
            value = self.mapping(path)
        if event.anchor:
            self.anchors[event.anchor] = value, self.size - before
        return value

    def alias(self, event: Any, path: Path) -> Any:
        if event.anchor not in self.anchors:
            self.refuse(
                event, f'No anchor is named "{event.anchor}". Quote text that starts with *.'
            )
        value, size = self.anchors[event.anchor]
        self.grow(event, size)
        self.aliased_bytes += len(encode(value))
        if self.aliased_bytes > MAX_ALIASED_BYTES:
            self.refuse(event, f"Aliases expand past the limit of {MAX_ALIASED_BYTES:,} bytes.")
        if nested_deeper(value, MAX_NESTING + 1 - len(path)):
            self.refuse(event, _TOO_DEEP)
        return value

    def grow(self, event: Any, values: int) -> None:
        self.size += values
        if self.size > MAX_VALUES:
            what = "Aliases expand" if self.aliased_bytes else "The file goes"
            self.refuse(event, f"{what} past the limit of {MAX_VALUES:,} values.")

    def children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            yield event

    def mapping(self, path: Path) -> Any:
        found: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key in self.children():
            if not isinstance(key, events.ScalarEvent):
                self.refuse(key, _QUOTE_IT)
            here = (*path, key.value)
            line = key.start_mark.line + 1
            first = self.document.lines.setdefault(here, line)
            value = self.value(next(self.stream), here)
            if key.value == "<<" and isinstance(value, dict):
                merged |= value
            elif key.value in found:
                message = f'"{key.value}" is already set on line {first}. Keep one of them.'
                self.document.problems.append(Problem(message, self.document.file, line))
            else:
                found[key.value] = value
        return merged | found
