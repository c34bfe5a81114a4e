"""A user's database, as the `sql` node reaches it."""

import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import sqlalchemy
from sqlalchemy.exc import ArgumentError, DBAPIError

from depute.core.errors import StepError
from depute.core.threads import in_thread
from depute.core.values import Json, encode, to_json

MAX_ROWS = 1_000
MAX_BYTES = 1_000_000


class Database:
    def __init__(self, engine: sqlalchemy.Engine) -> None:
        self.engine = engine

    async def execute(self, statement: sqlalchemy.TextClause, values: Json) -> Json:
        bound = {k: to_json(v) if isinstance(v, dict | list) else v for k, v in values.items()}
        running: list[Any] = []
        try:
            return await in_thread(lambda: self._execute(statement, bound, running))
        except DBAPIError as error:  # its own text would quote the parameters
            raise StepError(f"The database said: {error.orig}") from None
        except OverflowError:
            raise StepError("A number is too large for the database.") from None
        finally:
            for connection in running:  # still there if the step timed out or was cancelled
                connection.interrupt()

    def _execute(self, statement: sqlalchemy.TextClause, values: Json, running: list[Any]) -> Json:
        with self.engine.begin() as connection:
            running.append(connection.connection.driver_connection)
            try:
                with connection.execute(statement, values) as result:
                    return _collect(result)
            finally:
                running.clear()


def _collect(result: sqlalchemy.CursorResult[Any]) -> Json:
    if not result.returns_rows:
        return {"rows": [], "count": max(result.rowcount, 0), "truncated": False}
    rows: list[Json] = []
    size = 0
    for row in result.mappings():
        size += len(encode(found := dict(row)))
        if len(rows) == MAX_ROWS or size > MAX_BYTES:
            return {"rows": rows, "count": len(rows), "truncated": True}
        rows.append(found)
    return {"rows": rows, "count": len(rows), "truncated": False}


@asynccontextmanager
async def open_database(url: str, folder: Path, write: bool) -> AsyncIterator[Database]:
    try:
        address = sqlalchemy.make_url(url)
    except ArgumentError:
        raise StepError('The connection\'s url should look like "sqlite:///shop.db".') from None
    if address.get_backend_name() != "sqlite":
        raise StepError("The connection's url must begin with sqlite:///.")
    path = folder / (address.database or "")
    if not path.is_file():
        raise StepError(f'There is no database file "{address.database}" in the workspace.')
    engine = sqlalchemy.create_engine(
        "sqlite://",
        creator=lambda: _connect(path, write),
        poolclass=sqlalchemy.QueuePool,
        max_overflow=-1,
    )
    try:
        yield Database(engine)
    finally:
        engine.dispose()


def _connect(path: Path, write: bool) -> sqlite3.Connection:
    uri = f"{path.resolve().as_uri()}?mode={'rw' if write else 'ro'}"
    connection = sqlite3.connect(uri, uri=True, timeout=30, check_same_thread=False)
    connection.execute("PRAGMA foreign_keys=ON")
    if not write:
        connection.execute("PRAGMA query_only=ON")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO make files
    return connection
