"""Counts for monitoring, each from an index, so that they stay quick as history grows."""

import time
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, Table, TextClause, func, select, text

from depute.store.tables import outbox, runs, tasks

RECENT_SECONDS = 300


@dataclass(frozen=True, slots=True)
class Census:
    running: int
    queued: int
    oldest_queued: float | None
    started: int
    failed: int
    tasks: int
    uncertain: int
    webhooks: int


def take(connection: Connection) -> Census:
    def count(table: Table, *where: ColumnElement[bool] | TextClause) -> int:
        return connection.scalar(select(func.count()).select_from(table).where(*where)) or 0

    queued = text("wakes > 0"), runs.c.owner.is_(None)
    oldest = select(func.min(runs.c.started_at)).where(*queued, runs.c.status == "running")
    recent = runs.c.started_at > time.time() - RECENT_SECONDS
    is_open = tasks.c.status == "open"
    return Census(
        running=count(runs, runs.c.owner.is_not(None)),
        queued=count(runs, *queued),
        oldest_queued=connection.scalar(oldest),
        started=count(runs, recent),
        failed=count(runs, recent, text("status <> 'completed'"), runs.c.status == "failed"),
        tasks=count(tasks, is_open, tasks.c.kind != "ask"),
        uncertain=count(tasks, is_open, tasks.c.kind == "uncertain"),
        webhooks=count(outbox),
    )
