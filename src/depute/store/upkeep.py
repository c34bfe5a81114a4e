"""Deleting old runs."""

from sqlalchemy import Connection, select

from depute.core.records import origin_of, root_of
from depute.store.conversations import delete_tree
from depute.store.runs import family, run_of
from depute.store.tables import outbox, runs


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
