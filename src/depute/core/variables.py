"""`${NAME}` in depute.yaml, which stands for a value from the environment."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from depute.core.yamlfile import Document, Path

REFERENCE = re.compile(r"\$\{(\w+)\}")


def variables_in(value: Any, path: Path) -> Iterator[tuple[str, Path]]:
    if isinstance(value, str):
        yield from ((name, path) for name in REFERENCE.findall(value))
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from variables_in(item, (*path, key))


def substitute(value: Any, path: Path, environment: Mapping[str, str], document: Document) -> Any:
    def lookup(match: re.Match[str]) -> str:
        if match[1] not in environment:
            message = f"{match[1]} is not set. Set it in the environment or in .env."
            document.problems.append(document.problem(path, message))
        return environment.get(match[1], "")

    if isinstance(value, dict):
        return {k: substitute(v, (*path, k), environment, document) for k, v in value.items()}
    if isinstance(value, list):
        return [substitute(v, (*path, n), environment, document) for n, v in enumerate(value)]
    return REFERENCE.sub(lookup, value) if isinstance(value, str) else value
