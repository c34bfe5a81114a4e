"""One connection to a user's SQLite database."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from depute.core.errors import StepError
from depute.core.values import Json
from depute.nodes._rows import MAX_ROW_BYTES, changed, collect
from depute.nodes._sending import Sending
from depute.nodes._statement import Statement

_NO_LIMIT = 2**31 - 1


class Sqlite:
    def __init__(self, url: str, folder: Path, write: bool) -> None:
        name = unquote(url.removeprefix("sqlite:///").partition("?")[0])
        if not (path := folder / name).is_file():
            raise StepError(f'There is no database file "{name}" in the workspace. Create it.')
        uri = f"{path.resolve().as_uri()}?mode={'rw' if write else 'ro'}"
        self.write = write
        with _worded():
            self.connection = sqlite3.connect(
                uri, uri=True, timeout=30, isolation_level=None, check_same_thread=False
            )
            self.connection.text_factory = lambda data: data.decode(errors="replace")
            self.connection.execute("PRAGMA foreign_keys=ON")
            if not write:
                self.connection.execute("PRAGMA query_only=ON")
                # ATTACH and VACUUM INTO make files.
                self.connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)

    def begin(self, seconds: float) -> bool:
        if self.write:
            with _worded():
                self.connection.execute("BEGIN IMMEDIATE")
        return True

    def execute(self, statement: Statement, values: Json, sending: Sending) -> Json:
        # The limit is also on what SQLite handles on the way, so a plain write goes without it.
        limit = MAX_ROW_BYTES if statement.gives_rows or not self.write else _NO_LIMIT
        self.connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, limit)
        before = self.connection.total_changes
        with _worded(), closing(self.connection.cursor()) as cursor:
            result = collect(cursor, self._rows(cursor, statement, values))
            if cursor.description or result["truncated"]:
                return result
            # `rowcount` misses a statement that begins with WITH. The total includes triggers.
            total = self.connection.total_changes - before
            return changed(total if cursor.rowcount < 0 else cursor.rowcount)

    def _rows(
        self, cursor: sqlite3.Cursor, statement: Statement, values: Json
    ) -> Iterator[Sequence[Any] | None]:
        try:
            # Not the cursor itself, which `yield from` would close when the result is cut.
            yield from iter(cursor.execute(statement.text, values).fetchone, None)
        except sqlite3.DataError:  # how Python reports SQLITE_TOOBIG, and nothing else
            if self.write:
                raise StepError(
                    f"A write that returns rows cannot handle a row of over {MAX_ROW_BYTES:,} "
                    "bytes, so nothing was changed. Leave out its RETURNING."
                ) from None
            yield None
        except sqlite3.OperationalError as error:
            if self.write or getattr(error, "sqlite_errorcode", 0) != sqlite3.SQLITE_READONLY:
                raise
            raise StepError('The query is read-only. To change data, add "write: true".') from None

    def commit(self, sending: Sending) -> None:
        with _worded():
            self.connection.commit()

    def reset(self) -> bool:
        try:
            self.connection.rollback()
        except sqlite3.Error:
            return False
        return True

    def interrupt(self) -> None:
        self.connection.interrupt()

    def close(self) -> None:
        self.connection.close()


@contextmanager
def _worded() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise StepError(f"The database said: {error}") from None
    except OverflowError:
        raise StepError("A number is too large for the database.") from None
