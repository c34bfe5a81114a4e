"""The result of an `sql` step, within its limits."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from depute.core.values import Json, encode

MAX_ROWS = 1_000
MAX_BYTES = 1_000_000
MAX_ROW_BYTES = 16_000_000  # a driver reads a row whole, so the database holds a larger one back


def changed(count: int) -> Json:
    return {"rows": [], "count": max(count, 0), "truncated": False}


def collect(cursor: Any, found: Iterable[Sequence[Any] | None]) -> Json:
    """Takes rows until a limit is reached. None stands for a row that the database held back."""
    rows: list[Json] = []
    names: list[str] = []
    size = 0
    for values in found:
        if values is None or len(rows) == MAX_ROWS:
            break
        # A streaming cursor has no columns before its first row.
        names = names or _distinct(column[0] for column in cursor.description[: len(values)])
        size += len(encode(row := dict(zip(names, map(_cell, values), strict=True))))
        if size > MAX_BYTES:
            break
        rows.append(row)
    else:
        return {"rows": rows, "count": len(rows), "truncated": False}
    return {"rows": rows, "count": len(rows), "truncated": True}


def _distinct(columns: Iterable[str]) -> list[str]:
    """A join may give two columns one name, and neither may be lost."""
    names: list[str] = []
    for column in columns:
        name, copies = column, 1
        while name in names:
            copies += 1
            name = f"{column}_{copies}"
        names.append(name)
    return names


def _cell(value: Any) -> Any:
    """An amount must compare as a number. It stays text only if a float would alter it."""
    if not isinstance(value, Decimal) or not value.is_finite():
        return value
    if value == value.to_integral_value() and abs(value) < 2**63:
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else str(value)
