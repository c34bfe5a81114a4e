"""Appends to and reads a tree's journal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert

from depute.core.values import Json, decode
from depute.store.tables import journal, runs

_ADD_CHUNK = journal.insert()
_new_run = insert(runs)
_PUT_RUN = _new_run.on_conflict_do_update(
    index_elements=[runs.c.id],
    set_={name: _new_run.excluded[name] for name in ("status", "summary", "owner")},
)


@dataclass(slots=True)
class Batch:
    """One chunk of a journal, and everything that must reach the disk with it or not at all."""

    chunk: Json
    runs: list[Json]
    changes: list[Callable[[Connection], Any]] = field(default_factory=list)


def append(connection: Connection, batches: Sequence[Batch]) -> None:
    if not batches:
        return
    connection.execute(_ADD_CHUNK, [batch.chunk for batch in batches])
    if rows := [row for batch in batches for row in batch.runs]:
        connection.execute(_PUT_RUN, rows)
    for batch in batches:
        for change in batch.changes:
            change(connection)


def read_chunks(connection: Connection, root: str, start: int = 0) -> list[list[Json]]:
    query = select(journal.c.entries).where(journal.c.root == root, journal.c.chunk >= start)
    return [decode(entries) for entries in connection.scalars(query.order_by(journal.c.chunk))]
