"""One connection to a user's Postgres database."""

import os
import re
import socket
from collections import deque
from contextlib import closing, suppress
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict

from depute.core.errors import StepError
from depute.core.values import Json
from depute.nodes._rows import MAX_ROW_BYTES, MAX_ROWS, changed, collect
from depute.nodes._sending import Sending, reason_of
from depute.nodes._statement import Statement

_DEFAULTS = {"connect_timeout": 10, "application_name": "depute", "client_encoding": "utf8"}
# Gives each row of a statement with a last column that is true, or nulls if the row is too large.
_SIEVE = f"""WITH depute_row AS (%s\n) SELECT fitting.* FROM depute_row LEFT JOIN LATERAL (
    SELECT depute_row.*, true WHERE octet_length(depute_row::text) <= {MAX_ROW_BYTES} OFFSET 0
) fitting ON true"""


class _Moment(Loader):
    """Python has no `infinity` and no year before 1, so such a date stays as Postgres wrote it."""

    def __init__(self, oid: int, context: Any = None) -> None:
        usual = psycopg.adapters.get_loader(oid, self.format)
        assert usual
        self.usual = usual(oid, context)

    def load(self, data: Buffer) -> Any:
        try:
            return self.usual.load(data)
        except psycopg.DataError:
            return bytes(data).decode()


class Postgres:
    def __init__(self, url: str, write: bool, sending: Sending) -> None:
        self.write = write
        try:
            settings: Json = _DEFAULTS | conninfo_to_dict(re.sub(r"^(\w+)\+\w+", r"\1", url))
        except psycopg.Error:  # its text would quote the password
            message = "The connection's url cannot be read. Percent-encode a password's signs."
            raise StepError(message) from None
        try:
            # Nothing is prepared, because a pooler may give each transaction another session.
            self.connection = psycopg.Connection.connect(
                autocommit=True, prepare_threshold=None, **settings
            )
        except psycopg.Error as error:
            raise sending.lost(error) from None
        for kind in ("date", "timestamp", "timestamptz"):
            self.connection.adapters.register_loader(kind, _Moment)
        self.cursor: psycopg.RawCursor[Any] = psycopg.RawCursor(self.connection)

    def begin(self, seconds: float) -> bool:
        # The step's timeout only hangs up, which a busy server would not notice.
        limit = min(round(seconds * 1000) + 500, 2**31 - 1)
        mode = "" if self.write else " READ ONLY"
        try:
            self.cursor.execute(f"BEGIN{mode}; SET LOCAL statement_timeout = {limit}".encode())
        except psycopg.Error:
            return False
        return True

    def execute(self, statement: Statement, values: Json, sending: Sending) -> Json:
        run = self._change if self.write else self._read
        try:
            return run(statement, list(values.values()), sending)
        except psycopg.Error as error:
            raise self._failure(error, sending) from None

    def _read(self, statement: Statement, values: list[Any], sending: Sending) -> Json:
        # Only a query can be a subquery, which rules out COPY TO, DO and SET.
        query = f"SELECT * FROM ({statement.numbered}\n) query LIMIT {MAX_ROWS + 1}"
        return self._stream(query, values, sieve=True)

    def _change(self, statement: Statement, values: list[Any], sending: Sending) -> Json:
        if statement.nestable:
            try:
                return self._stream(statement.numbered, values, sieve=True)
            except psycopg.errors.FeatureNotSupported as error:
                # A table with rules cannot be changed inside a WITH. Nothing has run yet.
                if error.diag.source_function != "RewriteQuery" or error.diag.context:
                    raise
                if not (self.reset() and self.begin(sending.seconds)):
                    raise
        if statement.gives_rows:
            return self._stream(statement.numbered, values, sieve=False)
        with self.connection.pipeline():  # takes one statement, so none can commit early
            self.cursor.execute(statement.numbered.encode(), values)
        if self.cursor.description:  # CALL and EXPLAIN
            return collect(self.cursor, self.cursor)
        return changed(self.cursor.rowcount)

    def _stream(self, query: str, values: list[Any], *, sieve: bool) -> Json:
        """Streaming takes one statement, which rules out a COMMIT in the middle."""
        rows: Any = self.cursor.stream((_SIEVE % query if sieve else query).encode(), values)
        with closing(rows):
            found = (row[:-1] if row[-1] else None for row in rows) if sieve else rows
            result = collect(self.cursor, found)
            if self.write:  # closing the stream early would cancel the write
                deque(rows, maxlen=0)
        return result

    def commit(self, sending: Sending) -> None:
        try:
            self.connection.commit()
        except psycopg.Error as error:
            raise self._failure(error, sending) from None

    def _failure(self, error: psycopg.Error, sending: Sending) -> StepError:
        # The rest of the text would quote rows and parameters.
        said = error.diag.message_primary or reason_of(error)
        if self.connection.closed:
            return sending.lost(error, said)
        if not self.write and error.sqlstate in ("42601", "0A000"):
            said += '. Without "write: true", it takes one query that changes nothing.'
        return StepError(f"The database said: {said}")

    def reset(self) -> bool:
        try:
            self.connection.rollback()
        except psycopg.Error:
            return False
        return True

    def interrupt(self) -> None:
        with (
            suppress(psycopg.Error, OSError),
            socket.socket(fileno=os.dup(self.connection.fileno())) as line,
        ):
            line.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.connection.close()
