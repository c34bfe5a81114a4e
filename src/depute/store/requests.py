"""Idempotency keys: the same request again gives the same run."""

from sqlalchemy import Connection, select

from depute.core.errors import Conflict
from depute.store.tables import requests


def recall(connection: Connection, id: str, body: str) -> str | None:
    row = connection.execute(select(requests).where(requests.c.id == id)).first()
    if row and row.body != body:
        raise Conflict("This Idempotency-Key was used for a different request. Use a new key.")
    return str(row.run) if row else None


def remember(connection: Connection, id: str, body: str, run: str) -> None:
    connection.execute(requests.insert(), {"id": id, "body": body, "run": run})
