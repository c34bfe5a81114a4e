"""Deleting old runs, and making a copy that is safe to restore."""

import time
from pathlib import Path

from sqlalchemy import Connection, select

from depute.core.records import ENDED, origin_of, root_of
from depute.core.values import decode, to_json
from depute.store.conversations import delete_tree
from depute.store.runs import family, run_of
from depute.store.tables import journal, outbox, runs


def origins_before(connection: Connection, cutoff: float, after: str, limit: int) -> list[str]:
    """Runs that callers started, in the order of their ids."""
    old = select(runs.c.id).where(runs.c.started_at < cutoff, runs.c.parent.is_(None))
    return list(connection.scalars(old.where(runs.c.id > after).order_by(runs.c.id).limit(limit)))


def prune(connection: Connection, origins: list[str], cutoff: float) -> int:
    """A run goes with its children and jobs, once all had ended by `cutoff`. Returns how many."""
    deleted = 0
    for origin in dict.fromkeys(map(origin_of, origins)):
        related = connection.execute(select(runs).where(family(runs.c.id, origin))).all()
        unsent = connection.scalar(select(outbox.c.id).where(family(outbox.c.run, origin)))
        if not unsent and all((run_of(row).ended_at or cutoff) < cutoff for row in related):
            for root in {root_of(row.id) for row in related}:
                delete_tree(connection, root)
            deleted += len(related)
    return deleted


def copy_to(connection: Connection, path: Path) -> None:
    """One consistent snapshot, whatever is being written meanwhile."""
    driver = connection.connection.driver_connection
    assert driver
    driver.execute("VACUUM INTO ?", (str(path),))


def mark_restored(connection: Connection) -> None:
    """In a copy: its unfinished trees may go on in the original, and make effects there."""
    unfinished = connection.scalars(select(runs.c.id).where(runs.c.status.not_in(ENDED)))
    for root in {root_of(id) for id in unfinished}:
        first = (journal.c.root == root) & (journal.c.chunk == 0)
        entries = decode(connection.execute(select(journal.c.entries).where(first)).scalar_one())
        entries[0]["start"]["backed_up"] = time.time_ns()
        connection.execute(journal.update().where(first).values(entries=to_json(entries)))
