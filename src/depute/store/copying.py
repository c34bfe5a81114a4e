"""Copies a store from SQLite into an empty Postgres or the other way, and checks every row."""

import hashlib
from typing import Any

from sqlalchemy import Connection, Result, Table, func, select, text

from depute.core.errors import Conflict
from depute.store import restores, runs
from depute.store.keys import ADMIN
from depute.store.tables import keys, metadata

ROWS_AT_ONCE = 500


def copy(target: Connection, source: Connection) -> dict[str, int]:
    """Returns the number of rows by table. It is one transaction, so a failure leaves nothing."""
    # Merely starting a server makes these two.
    target.execute(keys.delete().where(keys.c.id == ADMIN))
    restores.unseal(target)
    for table in metadata.sorted_tables:
        if target.scalar(select(1).select_from(table).limit(1)):
            raise Conflict(f"The database already holds {table.name}. Copy into an empty one.")
    counts = {table.name: _copy_table(target, source, table) for table in metadata.sorted_tables}
    _copy_last_message_id(target, source)
    for owner in runs.owners(target):
        runs.release(target, owner)
    restores.seal(target)
    return counts


def _copy_last_message_id(target: Connection, source: Connection) -> None:
    """Watchers resume by a message's id, so the ids of erased messages stay used."""
    sequence = func.pg_get_serial_sequence("messages", "id")
    if source.dialect.name == "sqlite":
        if last := source.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = 'messages'")):
            target.execute(select(func.setval(sequence, last)))
    elif last := source.scalar(select(func.pg_sequence_last_value(sequence))):
        target.execute(text("DELETE FROM sqlite_sequence WHERE name = 'messages'"))
        target.execute(text("INSERT INTO sqlite_sequence VALUES ('messages', :n)"), {"n": last})


def _copy_table(target: Connection, source: Connection, table: Table) -> int:
    count = 0
    for rows in _all_of(source, table).mappings().partitions():
        target.execute(table.insert(), [dict(row) for row in rows])
        count += len(rows)
    if _checksum(target, table) != _checksum(source, table, keep_busy=target):
        raise Conflict(f"The copy of {table.name} differs from the original, so none was kept.")
    return count


def _all_of(connection: Connection, table: Table) -> Result[*tuple[Any, ...]]:
    return connection.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE))


def _checksum(connection: Connection, table: Table, keep_busy: Connection | None = None) -> int:
    """A sum, because the two databases sort text differently."""
    total = 0
    for rows in _all_of(connection, table).partitions():
        total += sum(int.from_bytes(hashlib.sha256(repr(tuple(r)).encode()).digest()) for r in rows)
        if keep_busy:  # or it would be taken for a writer that has stalled
            keep_busy.execute(select(1))
    return total
