"""Pages of a list, by a cursor that stays right while rows are added."""

from collections.abc import Callable
from typing import Any, TypeVar

from sqlalchemy import Column, Connection, Row, Select, tuple_

from depute.core.errors import DeputeError
from depute.core.records import Page

T = TypeVar("T")


def page(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    time: Column[float],
    build: Callable[[Row[*tuple[Any, ...]]], T],
    *,
    cursor: str | None,
    limit: int,
    newest_first: bool = True,
) -> Page[T]:
    order = (time, time.table.c.id)
    if cursor:
        place, last = tuple_(*order), _read_cursor(cursor)
        query = query.where(place < last if newest_first else place > last)
    query = query.order_by(*(column.desc() if newest_first else column for column in order))
    rows = connection.execute(query.limit(limit + 1)).all()
    final = rows[limit - 1] if len(rows) > limit else None
    following = f"{getattr(final, time.name)!r}_{final.id}" if final else None
    return Page([build(row) for row in rows[:limit]], following)


def _read_cursor(cursor: str) -> tuple[float, str]:
    time, _, id = cursor.partition("_")
    try:
        return float(time), id
    except ValueError:
        raise DeputeError('"cursor" must be the "next" of an earlier page.') from None
