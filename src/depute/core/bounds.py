"""The limits on a template that minijinja's fuel does not hold.

Without them it overflows its stack or runs out of memory, and either ends the whole process.
"""

import re
import time
from collections.abc import Iterable
from contextvars import ContextVar
from itertools import islice
from typing import Any

from depute.core.errors import StepError

MAX_PARTS = 5_000  # each may be one level of the parser's recursion
MAX_CHARACTERS = 10_000_000
MAX_CPU_SECONDS = 2

_WIDE_FIELD = re.compile(r"\{\w*:[^{}]{0,4}\d{6}")
_END = re.compile(r"[-+]?%\}\Z")
_REPEATS = re.compile(r"\s*(for|macro)\b")
_CONDITION = re.compile(r"\bif\b.*?(?:\belse\b|\Z)", re.S)
_JOINS = re.compile(r"\+|[\[{][^\[\]{}]*,")
_PARAMETER = re.compile(r"[(,]\s*([A-Za-z_]\w*)\s*(?=[=,)])")
_ASSIGNMENT = re.compile(
    r"\s*(?:set|with)\s+(?P<target>(?P<root>\w+)(\.\w+)?)\s*=(?P<value>.*)", re.S
)
# Going through a value spends fuel on every part of it, and stops at the recursion limit.
_WALK = (
    "{%% for _part in [%s] if (_part is defined) recursive %%}"
    "{%% if _part is mapping %%}{{ loop(_part|items|map('last')) }}"
    "{%% elif _part is iterable and _part is not string and _part is not none %%}"
    "{{ loop(_part) }}{%% endif %%}{%% endfor "
)
_deadline = ContextVar[float]("deadline")


def check_parts(parts: Iterable[str]) -> None:
    found = list(islice(parts, MAX_PARTS + 1))
    if len(found) > MAX_PARTS:
        raise ValueError(
            f"The template is over the limit of {MAX_PARTS:,} names, values and signs in its tags."
        )
    if ".format" in found and any(map(_WIDE_FIELD.search, found)):
        raise ValueError("A field of format() is over the limit of 99,999 characters.")


def metered(tag: str) -> str:
    """The rest of a `{%` tag, with a check after it where it may do work that costs no fuel."""
    if not (end := _END.search(tag)):
        return tag
    words = tag[: end.start()]
    if repeats := _REPEATS.match(words):  # what Python does for a template, as in `tojson`, is free
        given = ", ".join(_PARAMETER.findall(words)) if repeats[1] == "macro" else ""
        walk = f"{_WALK % given}%}}" if given else ""
        return f"{words}%}}{walk}{{% set _turn = _in_time() {end[0]}"
    if (found := _ASSIGNMENT.match(words)) and _may_grow(found):
        return f"{words}%}}{_WALK % found['target']}{end[0]}"
    return tag


def _may_grow(assignment: re.Match[str]) -> bool:
    """Whether it may double a list or put it inside itself, and does not just add to it."""
    target, root, value = assignment.group("target", "root", "value")
    own = re.escape(target)
    adds = rf"^[\s(]*(?:{own}\s*(?:[-+~]|$)|dict\(\s*{own}\s*,)|[+~]\s*{own}\s*$"
    for choice in _CONDITION.split(value):
        uses = len(re.findall(rf"(?<![\w.]){root}\b", choice))
        if uses == 1 and re.search(adds, choice):
            continue
        # Only a namespace outlives a loop's turn.
        if uses > (target == root) or _JOINS.search(choice):
            return True
    return False


def start_clock() -> None:
    _deadline.set(time.thread_time() + MAX_CPU_SECONDS)


def in_time() -> None:
    if time.thread_time() > _deadline.get():
        raise StepError(f"A template's loops ran past the limit of {MAX_CPU_SECONDS} seconds.")


def bounded(value: Any) -> Any:
    """A list may hold one large value many times over, so it is weighed before it is written."""
    left, waiting = MAX_CHARACTERS, [value]
    while waiting and left >= 0:
        part = waiting.pop()
        if isinstance(part, str | list | dict):
            left -= len(part)
        if isinstance(part, list | dict) and left >= 0:
            waiting += (*part, *part.values()) if isinstance(part, dict) else part
    if left < 0:
        raise StepError(f"A template's result is over the limit of {MAX_CHARACTERS:,} characters.")
    return value
