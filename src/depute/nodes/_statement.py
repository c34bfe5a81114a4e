"""What can be told of an SQL statement from its text."""

import re
from dataclasses import dataclass
from typing import Self

_TOKEN = re.compile(
    r"""\b[eE]'(?:[^'\\]|\\.)*' | '[^']*' | "[^"]*" | (?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)
    | --[^\n]* | /\*.*?\*/ | :: | (?<!\w):(?P<name>[^\W\d]\w*) | (?P<end>;)""",
    re.VERBOSE | re.DOTALL,
)
# After an operand, ? is one of Postgres's operators.
_POSITIONAL = re.compile(r"(?<![\w$])\$\d|[=<>(,]\s*\?")
_INNERMOST = re.compile(r"\([^()]*\)")
_CHANGE = r"\b(?:insert|update|delete|merge)\b"
_GIVES_ROWS = re.compile(
    rf"""(?:with\b.*\b)?(?:{_CHANGE}|replace\b).*\breturning\b
    | (?:with\b(?:(?!{_CHANGE}).)*\b)?(?:select|values|table)\b(?!.*\binto\b)""",
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Statement:
    """SQL with `:name` parameters. A colon in a string, a comment or a cast marks none."""

    text: str
    names: list[str]
    numbered: str  # with $1, $2 and so on, and no closing semicolon
    several: bool
    positional: bool
    changes: bool  # as far as its words show
    gives_rows: bool  # a query, or a change with RETURNING
    nestable: bool  # it can go inside a WITH, having no change in a WITH of its own

    @classmethod
    def read(cls, text: str) -> Self:
        names = list(dict.fromkeys(m["name"] for m in _TOKEN.finditer(text) if m["name"]))
        bare = _TOKEN.sub(lambda m: m["end"] or " ", text).strip().lower()
        several = len([part for part in bare.split(";") if part.strip()]) > 1

        def number(token: re.Match[str]) -> str:
            if token["name"]:
                return f"${names.index(token['name']) + 1}"
            return " " if token["end"] and not several else token[0]

        positional = bool(_POSITIONAL.search(_TOKEN.sub("x", text)))
        gives_rows = bool(_GIVES_ROWS.match(outer := _outermost(bare)))
        nestable = gives_rows and re.findall(_CHANGE, bare) == re.findall(_CHANGE, outer)
        changes, numbered = bool(re.match(_CHANGE, bare)), _TOKEN.sub(number, text)
        return cls(text, names, numbered, several, positional, changes, gives_rows, nestable)


def _outermost(text: str) -> str:
    while _INNERMOST.search(text):
        text = _INNERMOST.sub(" ", text)
    return text
