"""The store in a SQLite file."""

import sqlite3
from pathlib import Path

from sqlalchemy import Engine, QueuePool, create_engine, event
from sqlalchemy.exc import DBAPIError

from depute.core.errors import Unavailable
from depute.store.database import BUSY_SECONDS, Database


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(_engine(path, "BEGIN"), _engine(path, "BEGIN IMMEDIATE"))
        self.path = path

    def _explain(self, error: DBAPIError) -> Unavailable:
        return Unavailable(f"The database {self.path} cannot be used: {error.orig}.")


def _engine(path: Path, begin: str) -> Engine:
    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(
            path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA journal_mode=WAL")
        connection.execute("PRAGMA synchronous=FULL")  # a commit must survive a power cut
        return connection

    engine = create_engine("sqlite://", creator=connect, poolclass=QueuePool)
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine
