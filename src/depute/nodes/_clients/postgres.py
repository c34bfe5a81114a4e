import os
import re
import socket
from contextlib import closing, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from depute.core.errors import StepError
from depute.core.values import Json
from depute.nodes._database import MAX_ROWS, Statement, changed, collect
from depute.nodes._sending import Sending

_DEFAULTS = {"connect_timeout": 10, "application_name": "depute", "client_encoding": "utf8"}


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
            raise sending.lost(str(error).partition("\n")[0]) from None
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
        try:
            run = self._change if self.write else self._read
            return run(statement.numbered.encode(), list(values.values()))
        except psycopg.Error as error:
            raise self._failure(error, sending) from None

    def _read(self, query: bytes, values: list[Any]) -> Json:
        # Only a query can be a cursor, which rules out COPY TO, DO and SET. Binary results need
        # the protocol that takes one statement, which rules out a COMMIT in the middle.
        self.cursor.execute(b"DECLARE found NO SCROLL CURSOR FOR " + query, values, binary=True)
        rows: Any = self.cursor.stream(f"FETCH {MAX_ROWS + 1} FROM found".encode())
        with closing(rows):
            return collect(self.cursor, rows)

    def _change(self, query: bytes, values: list[Any]) -> Json:
        with self.connection.pipeline():  # takes one statement, so none can commit early
            self.cursor.execute(query, values)
        if self.cursor.description:
            return collect(self.cursor, self.cursor)
        return changed(self.cursor.rowcount)

    def commit(self, sending: Sending) -> None:
        try:
            self.connection.commit()
        except psycopg.Error as error:
            raise self._failure(error, sending) from None

    def _failure(self, error: psycopg.Error, sending: Sending) -> StepError:
        # The rest of the text would quote rows and parameters.
        said = error.diag.message_primary or str(error).partition("\n")[0]
        if self.connection.closed:
            return sending.lost(said)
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
