"""Appends to and reads a tree's journal."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlalchemy import Connection, Insert, select

from depute.core.values import Json, decode
from depute.store.tables import insert_for, journal, runs

_ADD_CHUNK = journal.insert()


@cache
def _put_run(dialect: str) -> Insert:
    new = insert_for(dialect, runs)
    changed = {name: new.excluded[name] for name in ("status", "summary", "owner")}
    return new.on_conflict_do_update(index_elements=[runs.c.id], set_=changed)


@dataclass(slots=True)
class Batch:
    """One chunk of a journal, and everything that must reach the disk with it or not at all."""

    chunk: Json
    runs: list[Json]
    changes: list[Callable[[Connection], Any]] = field(default_factory=list)
    keys: Sequence[str] | None = None  # as in `Database.write_within`; None is the whole store


def append(connection: Connection, batches: Sequence[Batch]) -> None:
    if not batches:
        return
    connection.execute(_ADD_CHUNK, [batch.chunk for batch in batches])
    if rows := [row for batch in batches for row in batch.runs]:
        connection.execute(_put_run(connection.dialect.name), rows)
    for batch in batches:
        for change in batch.changes:
            change(connection)


def append_once(connection: Connection, batch: Batch) -> None:
    """For a batch that may have been committed. Its entries carry times, so no other is equal."""
    same = (journal.c[name] == value for name, value in batch.chunk.items())
    if connection.scalar(select(journal.c.chunk).where(*same)) is None:
        append(connection, [batch])


def read_chunks(connection: Connection, root: str, start: int = 0) -> list[list[Json]]:
    query = select(journal.c.entries).where(journal.c.root == root, journal.c.chunk >= start)
    return [decode(entries) for entries in connection.scalars(query.order_by(journal.c.chunk))]
