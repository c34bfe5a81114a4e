"""Changes a YAML file's data by rewriting only the text of the values that differ.

A round-trip loader would re-indent and re-wrap lines that nobody touched.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest
from typing import Any

from depute.core import yamlwrite
from depute.core.errors import DeputeError
from depute.core.merge import same
from depute.core.values import Json, to_json
from depute.core.yamlfile import Path, read_yaml
from depute.core.yamlspans import Entry, Span, read_spans

# An entry's place in the file (None if it is new), and its key or index to be (None if it goes).
Pair = tuple[int | None, Any]


def rewrite(text: str, data: Json) -> str:
    """The text changed to hold `data`. What is returned has been read back and compared."""
    start = read_yaml(text, "").data
    for one_line in (False, True):  # new lines can swallow an oddly indented comment below them
        result, found = text, start
        for _ in range(
            3
        ):  # changing an anchored value changes its aliases, which are then put back
            if found is None or same(found, data):
                break
            result = _Editor(result, one_line).document(found, data)
            document = read_yaml(result, "")
            found = None if document.problems else document.data
        if same(found, data):
            return result
    raise DeputeError(
        "This change cannot be written without disturbing the rest of the file. "
        "That happens with YAML anchors and with values past its limits. Make it in a text editor."
    )


@dataclass
class _Editor:
    text: str
    one_line: bool

    def document(self, old: Json, new: Json) -> str:
        root = read_spans(self.text)
        if root is None or not root.entries:
            before = (self.text if root is None else self.text[: root.start]).rstrip()
            return (before and before + self.ended("\n")) + self.ended(yamlwrite.dump(new))
        changed = self.collection(root, old, new, ()) if new else "{}"
        written = self.text[: root.start] + changed + self.text[root.end :]
        return written if written.endswith("\n") else written + self.ended("\n")

    def ended(self, written: str) -> str:
        """New text, with the file's own line endings."""
        return written.replace("\n", "\r\n") if "\r\n" in self.text else written

    def column(self, entry: Entry) -> int:
        return entry.start - self.text.rfind("\n", 0, entry.start) - 1

    def collection(self, span: Span, old: Any, new: Any, path: Path) -> str:
        entries, flow = span.entries, span.style == "flow"
        pairs = _pair_keys(entries, new) if span.kind == "map" else _pair_items(old, new)
        leads = [self.text[a.end : b.start] for a, b in pairwise(entries)]
        usual = self.usual_lead(span, leads)
        written = ""
        for index, key in pairs:
            lead = leads[index - 1] if index else usual
            if key is None:  # removed, but the comments above it stay
                written += lead.rstrip() if "#" in lead and not flow else ""
            elif key == "<<" and index is not None:  # a merge key, whose values are elsewhere
                written += lead + self.text[entries[index].start : entries[index].end]
            elif index is None:
                written += lead + self.added(span, key, new[key], (*path, key))
            else:
                before = old[index if span.kind == "list" else entries[index].key]
                written += lead + self.kept(entries[index], flow, before, new[key], (*path, key))
        written = written.lstrip(", \r\n")
        return (
            self.text[span.start : entries[0].start]
            + written
            + self.text[entries[-1].end : span.end]
        )

    def usual_lead(self, span: Span, leads: list[str]) -> str:
        """What goes before a new entry: the same spacing as before the last one."""
        first = span.entries[0]
        margin = self.ended("\n") + " " * self.column(first)
        if span.style == "flow":
            return "," + (margin if "\n" in self.text[span.start : first.start] else " ")
        spaced = leads and re.match(r"\r?\n\s*\n", leads[-1])
        return self.ended("\n") + margin if spaced else margin

    def added(self, parent: Span, key: Any, value: Any, path: Path) -> str:
        if parent.style == "flow" or self.one_line:
            dash = "" if parent.style == "flow" else "- "
            head = f"{yamlwrite.inline(key)}: " if parent.kind == "map" else dash
            return head + yamlwrite.inline(value)
        column = self.column(parent.entries[0])
        if parent.kind == "map":
            return self.ended(yamlwrite.entry(key, value, column, path))
        return self.ended(yamlwrite.item(value, column, path))

    def kept(self, entry: Entry, flow: bool, old: Any, new: Any, path: Path) -> str:
        span = entry.value
        head, tail = self.text[entry.start : span.start], self.text[span.end : entry.end]
        if entry.key is not None and entry.key != path[-1]:
            head = yamlwrite.inline(path[-1]) + self.text[entry.key_end : span.start]
        if same(old, new):
            return head + self.text[span.start : span.end] + tail
        if span.entries and new and type(old) is type(new):
            return head + self.collection(span, old, new, path) + tail
        anchor = "".join(re.findall(r"\A&\S+", self.text[span.start : span.end]))
        if flow:
            head = f"{head.rstrip()} {anchor}".strip()
            return f"{head} {yamlwrite.inline(new, span.style)}".lstrip() + tail
        return self.replaced(entry, head.rstrip(), anchor, tail, new, path)

    def replaced(
        self, entry: Entry, head: str, anchor: str, tail: str, new: Any, path: Path
    ) -> str:
        column, style = self.column(entry) + 2, entry.value.style
        if self.one_line:
            written = yamlwrite.inline(new, style)
        else:
            written = yamlwrite.block(new, column, path, style)
        if style in ("|", ">"):
            header = self.text[entry.value.start : entry.value.end].splitlines()[0]
            tail = "  #" + header.partition("#")[2] if "#" in header else ""
        first, newline, rest = written.partition("\n")
        first = f"{anchor} {first}".strip()
        gap = self.ended("\n") + " " * column if " #" in head else " "
        return head + (first and gap + first) + tail + self.ended(newline + rest)


def _pair_keys(entries: list[Entry], new: Json) -> Iterator[Pair]:
    """In the file's order. A new key that takes the place of a removed one is a rename."""
    known = {entry.key for entry in entries}
    added_after: dict[str | None, list[str]] = defaultdict(list)
    last = None
    for key in new:
        if key in known:
            last = key
        else:
            added_after[last].append(key)
    waiting = added_after[None]
    for index, entry in enumerate(entries):
        if entry.key in new:
            yield from ((None, key) for key in waiting)
            yield index, entry.key
            waiting = added_after[entry.key]
        elif entry.key == "<<":
            yield index, entry.key
        else:
            yield index, waiting.pop(0) if waiting else None
    yield from ((None, key) for key in waiting)


def _pair_items(old: list[Any], new: list[Any]) -> Iterator[Pair]:
    matcher = SequenceMatcher(None, [*map(to_json, old)], [*map(to_json, new)], autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        yield from zip_longest(range(old_start, old_end), range(new_start, new_end))
