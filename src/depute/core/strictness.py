"""Rewrites a template where minijinja would give a wrong answer in place of an error.

It orders text above every number, lets some filters take a missing value for an empty one,
reads `order.items` as a method, and lets a template change a list or an object.
"""

import operator
import re
from collections.abc import Iterator
from typing import Any

from minijinja import Environment

from depute.core.bounds import metered
from depute.core.errors import StepError
from depute.core.values import to_json

KEY = "key__"  # put before a key that is also the name of a method

_MUTATORS = "pop|popitem|update|clear|setdefault"
_METHODS = f"items|keys|values|get|copy|fromkeys|{_MUTATORS}"
_OPENING = re.compile(
    r"\{%[-+]?\s*raw\s*[-+]?%\}.*?(?:\{%[-+]?\s*endraw\s*[-+]?%\}|\Z)"
    r"|\{#.*?(?:#\}|\Z)|(?P<tag>\{[{%][-+]?)",
    re.S,
)
_TOKEN = re.compile(
    rf"""\[\s*["'](?P<index>{_METHODS})["']\s*\] | "(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\.)*'
    | \.(?P<mutator>{_MUTATORS}|append|extend|insert|remove|reverse|sort)(?=\s*\()
    | \.(?P<key>{_METHODS})\b(?!\s*\() | \|\s*(?P<filter>\w+) | is\s+(?:not\s+)?(?P<test>\w+)
    | (?P<order>[<>]=?) | (?P<looser>(?:and|or|not|if|elif|else|in|recursive)\b|[=!]=|[=,:])
    | (?P<open>[(\[{{]) | (?P<close>[)\]}}]|[-+]?%\}}|[-+]\}}) | \.?\w+ | \s+ | .""",
    re.S | re.X,
)
_PATH = re.compile(r"""[A-Za-z_][\w.]*(?:\[[\w"' -]+\][\w.]*)*(?=\s*\Z)""")
_PICKS = re.compile(r"\(\s*attribute\s*=[^(),]*\)(?!\s*\|\s*(?:select|reject|map)\b)")
_UNGUARDED = {
    *("abs", "chain", "count", "dictsort", "e", "escape", "format", "indent", "length", "lines"),
    *("list", "max", "min", "pprint", "round", "sort", "split", "tojson", "truncate", "urlencode"),
    "zip",
}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_KINDS = {str: "text", int: "a number", float: "a number", type(None): "null", bool: "a boolean"}


class Misuse(Exception):
    """Raised while rendering. It quotes no value."""


def tokens_in(source: str) -> Iterator[str]:
    """The names, values and signs inside its tags. It need not parse."""
    at = 0
    while opening := _OPENING.search(source, at):
        at, depth = opening.end(), int(bool(opening["tag"]))
        while depth and (token := _TOKEN.match(source, at)):
            at, depth = token.end(), depth + bool(token["open"]) - bool(token["close"])
            if not token[0].isspace():
                yield token[0]


def tighten(source: str) -> str:
    """`source` must parse. Raises ValueError for what could never run."""
    parts, at = [], 0
    while opening := _OPENING.search(source, at):
        parts.append(source[at : opening.end()])
        inside, at = _enclosed(source, opening.end()) if opening["tag"] else ("", opening.end())
        parts.append(metered(inside) if "{%" in opening[0] else inside)
    return "".join(parts) + source[at:]


def _enclosed(source: str, at: int) -> tuple[str, int]:
    """Everything up to and including the end of the bracket or tag, and where that is."""
    done, terms = "", [""]  # the terms of a comparison: operand, sign, operand and so on
    while token := _TOKEN.match(source, at):
        at = token.end()
        if token["close"] or token["looser"]:
            done, terms = done + _comparison(terms) + token[0], [""]
            if token["close"]:
                break
        elif token["order"]:
            terms += [token[0], ""]
        elif token["open"]:
            inside, at = _enclosed(source, at)
            terms[-1] += token[0] + inside
        elif token["filter"] == "map" and (picks := _PICKS.match(source, at)):
            terms[-1] += f'{token[0]}{picks[0]}|map("default", _missing)|list|_all_given'
            at = picks.end()
        else:
            terms[-1] += _word(token, terms[-1])
    return done, at


def _word(token: re.Match[str], before: str) -> str:
    if token["mutator"]:
        raise ValueError(f"A template cannot change data, so it cannot call {token['mutator']}().")
    for kind in ("filter", "test"):
        if token[kind] and not Environment().eval_expr(f"name is {kind}", name=token[kind]):
            raise ValueError(f'There is no {kind} named "{token[kind]}". Check its spelling.')
    if name := token["key"] or token["index"]:
        return f".{KEY}{name}"
    return _guard(before) + token[0] if token["filter"] in _UNGUARDED else token[0]


def _guard(operand: str) -> str:
    path = _PATH.search(operand[-200:])
    return f"|default(_missing)|_given({to_json(path[0].replace(KEY, '') if path else '')})"


def _comparison(terms: list[str]) -> str:
    if len(terms) == 1:
        return terms[0]
    given = (f'"{t}"' if n % 2 else f"({t}){_guard(t)}" for n, t in enumerate(terms))
    return f" _ordered({', '.join(given)}) "


def no_value(name: str) -> str:
    if name:
        return f'A template needs "{name}", which has no value.'
    return "A template compares or filters a value that is missing."


def _given(value: Any, name: str) -> Any:
    if value is Ellipsis:
        raise StepError(no_value(name))
    return value


def _all_given(values: list[Any]) -> list[Any]:
    if Ellipsis in values:
        raise Misuse("an item lacks the attribute that map picks. Give map a default=.")
    return values


def _ordered(*terms: Any) -> bool:
    for left, sign, right in zip(terms[::2], terms[1::2], terms[2::2], strict=False):
        try:
            if not _ORDERS[sign](left, right):
                return False
        except TypeError:
            a, b = (_KINDS.get(type(side), "a list or an object") for side in (left, right))
            fix = 'Convert text with "| float", and test for null with "is none" first.'
            raise Misuse(f'"{sign}" cannot compare {a} with {b}. {fix}') from None
    return True


FILTERS: dict[str, Any] = {"_given": _given, "_all_given": _all_given}
GLOBALS: dict[str, Any] = {"_missing": Ellipsis, "_ordered": _ordered}
