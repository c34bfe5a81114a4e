"""Copies a SQLite store into an empty Postgres one, and checks every row."""

import hashlib

from sqlalchemy import Connection, Table, func, select, text

from depute.core.errors import Conflict
from depute.store import runs
from depute.store.keys import ADMIN
from depute.store.tables import keys, metadata

ROWS_AT_ONCE = 500


def copy(target: Connection, source: Connection) -> dict[str, int]:
    """Returns the number of rows by table. It is one transaction, so a failure leaves nothing."""
    target.execute(keys.delete().where(keys.c.id == ADMIN))  # made by merely starting a server
    for table in metadata.sorted_tables:
        if target.scalar(select(1).select_from(table).limit(1)):
            raise Conflict(f"The database already holds {table.name}. Copy into an empty one.")
    counts = {table.name: _copy_table(target, source, table) for table in metadata.sorted_tables}
    # Watchers resume by a message's id, so the ids of erased messages stay used.
    if last := source.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = 'messages'")):
        target.execute(select(func.setval(func.pg_get_serial_sequence("messages", "id"), last)))
    for owner in runs.owners(target):
        runs.release(target, owner)
    return counts


def _copy_table(target: Connection, source: Connection, table: Table) -> int:
    count = 0
    for rows in source.execute(select(table)).mappings().partitions(ROWS_AT_ONCE):
        target.execute(table.insert(), [dict(row) for row in rows])
        count += len(rows)
    if _checksum(target, table) != _checksum(source, table, keep_busy=target):
        raise Conflict(f"The copy of {table.name} differs from the original, so none was kept.")
    return count


def _checksum(connection: Connection, table: Table, keep_busy: Connection | None = None) -> int:
    """A sum, because the two databases sort text differently."""
    total, query = 0, select(table).execution_options(yield_per=ROWS_AT_ONCE)
    for rows in connection.execute(query).partitions():
        total += sum(int.from_bytes(hashlib.sha256(repr(tuple(r)).encode()).digest()) for r in rows)
        if keep_busy:  # or it would be taken for a writer that has stalled
            keep_busy.execute(select(1))
    return total
