"""Rewrites a template where minijinja would give a wrong answer in place of an error.

It orders text above every number, lets some filters take a missing value for an empty one,
repeats "450" for `"450" * 2`, reads `order.items` as a method, and lets a template change a list
or an object.
"""

import re
from collections.abc import Iterator

from minijinja import Environment

from depute.core.attributes import BY_NAME, BY_POSITION
from depute.core.bounds import metered
from depute.core.comparing import TESTS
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
    | (?P<open>[(\[{{]) | (?P<close>[)\]}}]|[-+]?%\}}|[-+]\}}) | (?P<sign>\*\*|//|[-+~*/%])
    | \.?\w+ | \s+ | .""",
    re.S | re.X,
)
_PATH = re.compile(r"""[A-Za-z_][\w.]*(?:\[[\w"' -]+\][\w.]*)*(?=\s*\Z)""")
_PICKS = re.compile(  # unless the next filter deals with what is missing
    r"""\(\s*attribute\s*=[^(),]*\)
    (?!\s*\|\s*(?:select\(\s*["']defined|reject\(\s*["']undefined|map\(\s*["']d(?:efault)?["']))""",
    re.X,
)
_NO_FACTOR = re.compile(r"""(?:\A|[-+~*/%"']|(?<![\w.])\d[\w.]*)\Z""")  # none yet, or a literal
_OVER_ITEMS = ("sum", "min", "max", "join", "sort")
_LISTED = re.compile(r",[^\[\]]*\]\s*\Z")  # the end of a list that is written out
_ALL_GIVEN = '|map("default", _missing)|list|_all_given'
_ARGUMENTS = re.compile(r"\s*\(")
_GROUP_PART = re.compile(r"""["'](?:grouper|list|[01])\b""")
_MOST_CHECKS = 8  # in one filter's arguments, which its own check repeats
_COMPARING = {*TESTS, "eq", "equalto", "ne", "in"}
_UNGUARDED = {
    *("abs", "chain", "count", "dictsort", "e", "escape", "format", "indent", "length", "lines"),
    *("list", "max", "min", "pprint", "round", "sort", "split", "tojson", "truncate", "urlencode"),
    "zip",
}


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


def _enclosed(source: str, at: int, *, needed: bool = False) -> tuple[str, int]:
    """Everything up to and including the end of the bracket or tag, and where that is.

    With `needed`, it is a list of arguments, each of which must have a value.
    """
    done, terms = "", [""]  # the terms of a comparison: operand, sign, operand and so on
    multiplied = False  # the operand that is being read follows a "*"
    while token := _TOKEN.match(source, at):
        at, is_times = token.end(), token[0] == "*"
        if is_times or (multiplied and _ends_operand(token, terms[-1])):
            multiplied = is_times and bool(terms[-1].strip())  # else it spreads arguments
            terms[-1] = _factor(terms[-1])
        elif token["filter"] in _OVER_ITEMS:
            terms[-1] += _item_checks(token["filter"], terms[-1])
        if token["close"] or token["looser"]:
            if needed and token[0] in ",)" and _PATH.fullmatch(terms[-1].strip()):
                terms[-1] += _guard(terms[-1])
            done, terms = done + _comparison(terms) + token[0], [""]
            if token["close"]:
                break
        elif token["order"]:
            terms += [token[0], ""]
        elif token["open"]:
            inside, at = _enclosed(source, at)
            terms[-1] += token[0] + inside
        elif token["filter"] == "map" and (picks := _PICKS.match(source, at)):
            terms[-1] += token[0] + picks[0] + _ALL_GIVEN
            at = picks.end()
        elif token["filter"] in BY_POSITION | BY_NAME and (opened := _ARGUMENTS.match(source, at)):
            arguments, at = _enclosed(source, opened.end(), needed=True)
            terms[-1] += _checked(token["filter"], arguments, terms[-1], source)
        else:
            terms[-1] += _word(token, terms[-1])
    return done, at


def _item_checks(filter: str, before: str) -> str:
    # In `["a" if x, "b"]`, an item is left out on purpose.
    is_whole = _LISTED.search(before[-200:]) and " if " not in before
    alike = "" if filter in ("sum", "join") or "groupby" in before else f"{_guard(before)}|_alike"
    return f"{_ALL_GIVEN if is_whole else ''}{alike}"


def _ends_operand(token: re.Match[str], before: str) -> bool:
    if token["sign"]:  # or else it is the operand's own minus
        return not before.rstrip().endswith(("*", "-"))
    return bool(token["close"] or token["looser"] or token["order"] or token["test"])


def _factor(operand: str) -> str:
    if _NO_FACTOR.search(operand[-200:].rstrip()):
        return operand
    return f"{operand}{_guard(operand)}|_factor "


def _checked(filter: str, arguments: str, before: str, source: str) -> str:
    call = f"|{filter}({arguments}"
    if "groupby" in source and _GROUP_PART.search(arguments):
        return call  # a group has both its parts, and would lose their names in a check
    if filter in BY_NAME and "attribute" not in arguments:
        return _guard(before) + call if filter in _UNGUARDED else call
    if arguments.count("_having") >= _MOST_CHECKS:
        raise ValueError(f'Too much is nested in "{filter}". Work some of it out with "set" first.')
    return f'{_guard(before)}|_having("{filter}", {arguments}{call}'


def _word(token: re.Match[str], before: str) -> str:
    if token["mutator"]:
        raise ValueError(f"A template cannot change data, so it cannot call {token['mutator']}().")
    for kind in ("filter", "test"):
        if token[kind] and not Environment().eval_expr(f"name is {kind}", name=token[kind]):
            raise ValueError(f'There is no {kind} named "{token[kind]}". Check its spelling.')
    if name := token["key"] or token["index"]:
        return f".{KEY}{name}"
    unguarded = token["filter"] in _UNGUARDED or token["test"] in _COMPARING
    return f"{_guard(before)} {token[0]}" if unguarded else token[0]


def _guard(operand: str) -> str:
    path = _PATH.search(operand[-200:])
    return f"|default(_missing)|_given({to_json(path[0].replace(KEY, '') if path else '')})"


def _comparison(terms: list[str]) -> str:
    if len(terms) == 1:
        return terms[0]
    given = (f'"{t}"' if n % 2 else f"({t}){_guard(t)}" for n, t in enumerate(terms))
    return f" _ordered({', '.join(given)}) "
