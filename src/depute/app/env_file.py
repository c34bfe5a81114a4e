"""Reads and writes the text of .env."""

import io

from dotenv.parser import Original, parse_stream

from depute.core.errors import CheckFailed, Problem

ENV_FILE = ".env"


def read_variables(text: str) -> dict[str, str]:
    lines = list(parse_stream(io.StringIO(text)))
    if faulty := [line.original for line in lines if line.error or "\0" in line.original.string]:
        message = "This line cannot be read. Write NAME=value, and close any quotes."
        problems = [Problem(message, ENV_FILE, _line_of(statement)) for statement in faulty]
        raise CheckFailed(f"{ENV_FILE} cannot be used:", problems)
    return {line.key: line.value for line in lines if line.key and line.value is not None}


def _line_of(statement: Original) -> int:
    """The parser counts a statement from the blank lines before it."""
    blank = statement.string.removesuffix(statement.string.lstrip())
    return statement.line + blank.count("\n")


def with_variables(text: str, values: dict[str, str]) -> str:
    """A .env file with these set at its end, and every other line as it was."""
    kept = "".join(
        b.original.string for b in parse_stream(io.StringIO(text)) if b.key not in values
    )
    lines = [kept if kept.endswith("\n") or not kept else f"{kept}\n"]
    for name, value in values.items():
        escaped = value.replace("\\", "\\\\").replace("'", "\\'")
        lines.append(f"{name}='{escaped}'\n")
    return "".join(lines)
