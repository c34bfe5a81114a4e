import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import unquote

from depute.core.errors import StepError
from depute.core.values import Json
from depute.nodes._database import Statement, changed, collect
from depute.nodes._sending import Sending


class Sqlite:
    def __init__(self, url: str, folder: Path, write: bool) -> None:
        name = unquote(url.removeprefix("sqlite:///").partition("?")[0])
        if not (path := folder / name).is_file():
            raise StepError(f'There is no database file "{name}" in the workspace.')
        uri = f"{path.resolve().as_uri()}?mode={'rw' if write else 'ro'}"
        self.write = write
        with _worded():
            self.connection = sqlite3.connect(
                uri, uri=True, timeout=30, isolation_level=None, check_same_thread=False
            )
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
        before = self.connection.total_changes
        with _worded(), closing(self.connection.execute(statement.text, values)) as cursor:
            if cursor.description:
                return collect(cursor, cursor)
            # `rowcount` misses a statement that begins with WITH. The total includes triggers.
            total = self.connection.total_changes - before
            return changed(total if cursor.rowcount < 0 else cursor.rowcount)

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
