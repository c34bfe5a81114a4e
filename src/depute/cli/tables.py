"""Lists as plain tables."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any

import typer

from depute.cli.common import printable

Limit = Annotated[int, typer.Option(min=1, help="How many to list.")]


def when(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], empty: str) -> None:
    cells = [[printable(" ".join(str(cell or "").split()))[:60] for cell in row] for row in rows]
    if not cells:
        return print(empty)
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (headings, *cells))
    return print("\n".join(lines))
