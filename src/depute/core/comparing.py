"""The checks that a tightened template calls while it renders."""

import operator
import re
from collections.abc import Callable
from typing import Any

from depute.core.attributes import having
from depute.core.errors import StepError

_DIGITS = re.compile(r"\s*[-+]?[0-9.,]*[0-9]\s*")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_KINDS = {str: "text", int: "a number", float: "a number", type(None): "null", bool: "a boolean"}


class Misuse(Exception):
    """Raised while rendering. It quotes no value."""


def no_value(name: str) -> str:
    if name:
        hint = ' Whoever starts the run gives "ctx": on the command line, with --ctx.'
        return f'A template needs "{name}", which has no value.{hint * name.startswith("ctx.")}'
    return "A template compares or filters a value that is missing."


def _given(value: Any, name: str) -> Any:
    if value is Ellipsis:
        raise StepError(no_value(name))
    return value


def _all_given(values: list[Any]) -> list[Any]:
    if Ellipsis in values:
        raise Misuse(
            "an item has no value, or lacks the attribute that map picks. Give it a default."
        )
    return values


def _factor(value: Any) -> Any:
    if isinstance(value, str) and _DIGITS.fullmatch(value):
        raise Misuse('"*" would repeat a number that is text. Convert it with "| float" first.')
    if isinstance(value, list | tuple):
        raise Misuse('"*" cannot repeat a list.')
    return value


def _alike(items: Any) -> Any:
    """Before min, max and sort, which would put text above every number."""
    kinds = {type(item) for item in items} if isinstance(items, list) else set()
    if str in kinds and kinds & {int, float}:
        raise Misuse('text cannot be put in order with numbers. Convert it with "| float" first.')
    return items


def _order_test(sign: str) -> Callable[[Any, Any], bool]:
    return lambda left, right: _ordered(left, sign, right)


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


FILTERS: dict[str, Any] = {
    "_given": _given,
    "_all_given": _all_given,
    "_having": having,
    "_factor": _factor,
    "_alike": _alike,
}
GLOBALS: dict[str, Any] = {"_missing": Ellipsis, "_ordered": _ordered}
# In place of minijinja's own, so that `is gt` and `select("gt")` refuse what `>` does.
TESTS = {
    name: _order_test(sign)
    for sign, names in {"<": "lt lessthan", "<=": "le", ">": "gt greaterthan", ">=": "ge"}.items()
    for name in (sign, *names.split())
}
