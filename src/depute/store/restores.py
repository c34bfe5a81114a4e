"""A database that was put back to an earlier moment: noticing that, and making it safe."""

import time

from sqlalchemy import Connection, select, text

from depute.core.records import ENDED, root_of
from depute.core.values import decode, to_json
from depute.store import runs as owned
from depute.store.tables import journal, runs, sources, tasks

# On Postgres, one row of `sources` names its own table and the transaction that wrote it. Loading
# a dump changes those and keeps the text, while a replica and pg_upgrade keep all three.
SEAL = "seal"
_PLACE = "concat(tableoid, ':', xmin)"
_IS_INTACT = text(f"SELECT text = {_PLACE} FROM sources WHERE hash = '{SEAL}'")
_STAMP = text(f"UPDATE sources SET text = {_PLACE} WHERE hash = '{SEAL}'")


def guard(connection: Connection) -> int:
    """Its unfinished trees may have gone further since, so each asks a person before an effect.

    Returns how many there are.
    """
    unfinished = connection.scalars(select(runs.c.id).where(runs.c.status.not_in(ENDED)))
    roots = {root_of(id) for id in unfinished}
    for root in roots:
        first = (journal.c.root == root) & (journal.c.chunk == 0)
        entries = decode(connection.execute(select(journal.c.entries).where(first)).scalar_one())
        entries[0]["start"]["backed_up"] = time.time_ns()
        connection.execute(journal.update().where(first).values(entries=to_json(entries)))
    for owner in owned.owners(connection):  # a live one must read its trees again
        owned.release(connection, owner)
    # It may have been answered in time, and a timeout would then tell the user the opposite.
    # Questions to the user keep theirs, since no inbox lists them.
    timed = tasks.c.due_at.is_not(None) & (tasks.c.kind != "ask")
    connection.execute(tasks.update().where(timed).values(due_at=None))
    return len(roots)


def is_sealed(connection: Connection) -> bool:
    return bool(connection.scalar(_IS_INTACT))


def take_over(connection: Connection) -> int:
    """Seals a Postgres database. If it came from a dump, returns how many trees that guarded."""
    from_a_dump = connection.scalar(_IS_INTACT) is False  # a new one has no seal to break
    guarded = guard(connection) if from_a_dump else 0
    seal(connection)
    return guarded


def seal(connection: Connection) -> None:
    unseal(connection)
    if connection.dialect.name == "postgresql":
        connection.execute(sources.insert().values(hash=SEAL, text=""))
        connection.execute(_STAMP)


def unseal(connection: Connection) -> None:
    connection.execute(sources.delete().where(sources.c.hash == SEAL))
