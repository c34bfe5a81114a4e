"""The store in a SQLite file."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, QueuePool, create_engine, event
from sqlalchemy.exc import DBAPIError

from depute.core.errors import Unavailable
from depute.store import schema
from depute.store.database import BUSY_SECONDS, Database, Outage

_LIVE = ("journal_mode=WAL", "synchronous=FULL")  # a commit must survive a power cut
_PERMISSIONS = "Check the permissions of the file and its folder"
# The way out of each trouble that may pass.
_OUTAGES = {
    sqlite3.SQLITE_FULL: "Make room on its disk",
    sqlite3.SQLITE_IOERR: "Its disk may be full, over a quota or failing",
    sqlite3.SQLITE_BUSY: "Close the other program that is writing to it",
    sqlite3.SQLITE_READONLY: _PERMISSIONS,
    sqlite3.SQLITE_CANTOPEN: _PERMISSIONS,
}


class Sqlite(Database):
    def __init__(self, path: Path) -> None:
        super().__init__(
            _engine(path, "rwc", "", *_LIVE), _engine(path, "rwc", "IMMEDIATE", *_LIVE)
        )
        self.path = path

    async def open(self) -> bool:
        if self.path.exists():
            # A newer one is refused here, since an ordinary connection would change its bytes.
            with reading(self.path) as connection:
                schema.revision(connection)
        return await super().open()

    def _explain(self, error: DBAPIError) -> Unavailable:
        return _trouble(self.path, error.orig)


def _trouble(path: Path, error: BaseException | None) -> Unavailable:
    trouble = f"The database {path} cannot be used: {error}."
    way_out = _OUTAGES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
    return Outage(f"{trouble} {way_out}.") if way_out else Unavailable(trouble)


@contextmanager
def reading(path: Path) -> Iterator[Connection]:
    """One moment of a file, which is left as it is and may be in a read-only folder."""
    if Path(f"{path}-wal").exists():
        mode = "ro"  # which does not move the log into the file when it closes
    elif os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        mode = "rw"  # which removes the empty log that it needs meanwhile
    else:
        mode = "ro&immutable=1"
    with _transaction(_engine(path, mode, ""), path) as connection:
        yield connection


@contextmanager
def writing(path: Path, name: Path) -> Iterator[Connection]:
    """For a copy that will be `name`. It has no log, so a commit is in the file itself."""
    with _transaction(_engine(path, "rwc", "", "synchronous=FULL"), name) as connection:
        yield connection


def copy(source: Connection, path: Path, name: Path) -> None:
    """One consistent snapshot, whatever is being written meanwhile."""
    driver = source.connection.driver_connection
    assert driver
    driver.rollback()  # a vacuum is a transaction of its own
    try:
        driver.execute("VACUUM INTO ?", (str(path),))
    except sqlite3.Error as error:
        raise Unavailable(f"Depute cannot copy the database to {name}: {error}.") from error


@contextmanager
def _transaction(engine: Engine, name: Path) -> Iterator[Connection]:
    try:
        with engine.begin() as connection:
            yield connection
    except DBAPIError as error:
        if not isinstance(error.orig, sqlite3.Error):
            raise  # that of Postgres, at the other end of a copy
        raise _trouble(name, error.orig) from error
    finally:
        engine.dispose()


def _engine(path: Path, mode: str, begin: str, *pragmas: str) -> Engine:
    def connect() -> sqlite3.Connection:
        address = f"{path.absolute().as_uri()}?mode={mode}"
        connection = sqlite3.connect(
            address, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True
        )
        for pragma in pragmas:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    engine = create_engine("sqlite://", creator=connect, poolclass=QueuePool)
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(f"BEGIN {begin}"))
    return engine
