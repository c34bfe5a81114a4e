"""The store on Postgres, where advisory locks give writers the order that SQLite gives them."""

import logging
import re
import zlib
from functools import partial
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, text
from sqlalchemy.exc import DataError, DBAPIError, IntegrityError

from depute.core.errors import DeputeError, Unavailable
from depute.core.values import Json, digest
from depute.store.database import BUSY_SECONDS, Change, Database, Outage
from depute.store.journal import Batch

try:
    import psycopg
    from psycopg.conninfo import conninfo_to_dict
except ImportError:
    raise Unavailable('"database" needs its driver: pip install "depute[postgres]".') from None

WRITE_LOCK = int.from_bytes(b"depute")
MAX_KEYS = 500  # Postgres has room for some thousands of locks in all
CHANNEL = "depute"
WRITER = "depute writer"

_TELL = f"SELECT count(pg_notify('{CHANNEL}', m)) FROM unnest(CAST(:all AS text[])) AS m"
_LOCK_KEYS = "SELECT count(pg_advisory_xact_lock(k)) FROM unnest(CAST(:keys AS bigint[])) AS k"
_NOTIFY = text(_TELL)
# The roots with new chunks are heard when, and if, the group commits.
_BEGIN_ALONE, _BEGIN_BESIDE = (
    text(f"SELECT {lock}({WRITE_LOCK}), ({_LOCK_KEYS}), ({_TELL})")
    for lock in ("pg_advisory_xact_lock", "pg_advisory_xact_lock_shared")
)
_DEFAULTS = {"connect_timeout": 5, "tcp_user_timeout": 15_000, "keepalives_idle": 10}
_OUTAGES = ("08", "53", "55", "57")  # the SQLSTATE classes that are no fault of the statement

# The driver says this of every write that a full disk refuses, beside the error that it raises.
logging.getLogger("psycopg").addFilter(lambda line: "ignored terminating" not in str(line.msg))


class Postgres(Database):
    def __init__(self, url: str) -> None:
        try:
            given = conninfo_to_dict(re.sub(r"^(\w+)\+\w+", r"\1", url))
        except psycopg.Error:  # its text would quote the password
            raise DeputeError(_UNREADABLE) from None
        if "@" in f"{given.get('host')}{given.get('port')}{given.get('dbname')}":
            raise DeputeError(_UNREADABLE)  # part of a password, which an error would then quote
        self._settings: Json = _DEFAULTS | given | {"client_encoding": "utf8"}
        # A read sees one moment, and a write sees all that came before its lock.
        reading = self._engine("depute reader", isolation_level="REPEATABLE READ")
        writing = self._engine(WRITER, isolation_level="READ COMMITTED", pool_pre_ping=True)
        super().__init__(reading, writing)

    def settings(self, name: str) -> Json:
        """For a connection that others will know by this name."""
        return self._settings | {"application_name": name}

    def _engine(self, name: str, **options: Any) -> Engine:
        connect = partial(psycopg.connect, **self.settings(name))
        engine = create_engine("postgresql+psycopg://", creator=connect, **options)
        event.listen(engine, "connect", _limit_waits)
        return engine

    def _begin(self, connection: Connection, group: list[Change]) -> None:
        keys = {zlib.crc32(key.encode()) for change in group for key in change.keys or ()}
        alone = len(keys) > MAX_KEYS or any(change.keys is None for change in group)
        roots = [change.chunk["root"] for change in group if isinstance(change, Batch)]
        # Keys are taken in order, so that two groups cannot each wait for the other.
        given = {"keys": [] if alone else sorted(keys), "all": roots}
        connection.execute(_BEGIN_ALONE if alone else _BEGIN_BESIDE, given)

    async def notify(self, messages: list[str]) -> None:
        """Tell every process, without waiting for the write lock."""

        def send(connection: Connection) -> None:
            connection.execute(_NOTIFY, {"all": messages})
            connection.commit()

        await self.read(send)

    async def identity(self) -> str:
        """The same from every machine, whatever address it uses, and unlike any other's."""
        query = text("SELECT system_identifier || current_database() FROM pg_control_system()")
        return digest(await self.read(lambda connection: connection.scalar(query)), 6)

    def _explain(self, error: DBAPIError) -> DeputeError:
        why = str(error.orig).partition("\n")[0].rstrip(".")
        if isinstance(error, DataError):
            return DeputeError(f"The database cannot take a value of this request: {why}.")
        if isinstance(error, IntegrityError) and "journal_pkey" in why:
            return Unavailable("Another process has taken this run over.")
        state = getattr(error.orig, "sqlstate", None) or "08"
        kind = Outage if error.connection_invalidated or state[:2] in _OUTAGES else Unavailable
        return kind(f"The database cannot be used: {why}.")


_UNREADABLE = 'The address in "database" cannot be read. Percent-encode the signs in its password.'


def _limit_waits(connection: psycopg.Connection[Any], _: object) -> None:
    connection.execute(f"SET lock_timeout = {BUSY_SECONDS * 1000}".encode())
    connection.commit()
