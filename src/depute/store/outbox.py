"""Webhooks, stored with the change that they announce, and kept until they are taken."""

import time
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Select, select

from depute.core.values import to_json
from depute.store.tables import outbox


@dataclass(frozen=True, slots=True)
class Notice:
    id: str
    body: str
    tries: int


def add(connection: Connection, run: str, type: str, data: Any) -> None:
    body = to_json({"type": type, "timestamp": datetime.now(UTC), "data": data})
    row = {"id": f"msg_{uuid.uuid4().hex}", "run": run, "body": body, "tries": 0}
    connection.execute(outbox.insert(), row | {"due_at": time.time()})


def _due(limit: int) -> Select[Any]:
    query = select(outbox.c.id).where(outbox.c.due_at <= time.time())
    return query.order_by(outbox.c.due_at).limit(limit)


def any_due(connection: Connection) -> bool:
    return connection.scalar(_due(1)) is not None


def lease(connection: Connection, limit: int, seconds: float) -> list[Notice]:
    """Some that are due, which are then due for nobody else until `seconds` have passed."""
    change = outbox.update().where(outbox.c.id.in_(_due(limit)), outbox.c.due_at <= time.time())
    change = change.values(due_at=time.time() + seconds)
    rows = connection.execute(change.returning(outbox.c.id, outbox.c.body, outbox.c.tries))
    return [Notice(*row) for row in rows]


def taken(connection: Connection, id: str) -> None:
    connection.execute(outbox.delete().where(outbox.c.id == id))


def postpone(connection: Connection, id: str, seconds: float) -> None:
    later = {"due_at": time.time() + seconds, "tries": outbox.c.tries + 1}
    connection.execute(outbox.update().where(outbox.c.id == id).values(later))
