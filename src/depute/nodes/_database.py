"""A user's database, as the `sql` node reaches it."""

import asyncio
import re
import threading
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Protocol

from depute.core.config import SqlConnection
from depute.core.context import Environment
from depute.core.errors import StepError
from depute.core.threads import in_thread
from depute.core.values import Json, encode, to_json
from depute.nodes._sending import Sending

MAX_ROWS = 1_000
MAX_BYTES = 1_000_000
MAX_CONNECTIONS = 10  # for reading, and as many for writing

_TOKEN = re.compile(
    r"""\b[eE]'(?:[^'\\]|\\.)*' | '[^']*' | "[^"]*" | (?P<tag>\$(?:[^\W\d]\w*)?\$).*?(?P=tag)
    | --[^\n]* | /\*.*?\*/ | :: | (?<!\w):(?P<name>[^\W\d]\w*) | (?P<end>;)""",
    re.VERBOSE | re.DOTALL,
)
# After an operand, ? is one of Postgres's operators.
_POSITIONAL = re.compile(r"(?<![\w$])\$\d|[=<>(,]\s*\?")


@dataclass(frozen=True)
class Statement:
    """SQL with `:name` parameters. A colon in a string, a comment or a cast marks none."""

    text: str
    names: list[str]
    numbered: str  # with $1, $2 and so on
    several: bool
    positional: bool

    @classmethod
    def read(cls, text: str) -> "Statement":
        names = list(dict.fromkeys(m["name"] for m in _TOKEN.finditer(text) if m["name"]))
        numbered = _TOKEN.sub(
            lambda m: f"${names.index(m['name']) + 1}" if m["name"] else m[0], text
        )
        bare = _TOKEN.sub(lambda m: m["end"] or " ", text)
        several = len([part for part in bare.split(";") if part.strip()]) > 1
        return cls(text, names, numbered, several, bool(_POSITIONAL.search(_TOKEN.sub("x", text))))


class Link(Protocol):
    """One open connection. All but `interrupt` block, and raise StepError."""

    def begin(self, seconds: float) -> bool:
        """False if the connection turns out to have closed."""

    def execute(self, statement: Statement, values: Json, sending: Sending) -> Json: ...

    def commit(self, sending: Sending) -> None: ...

    def reset(self) -> bool:
        """Rolls back. False if the connection cannot be used again."""

    def interrupt(self) -> None: ...

    def close(self) -> None: ...


class _Turn:
    """What a step and its thread share, so that a step that gave up is never committed."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.link: Link | None = None
        self.abandoned = False

    def abandon(self) -> None:
        with self.lock:
            self.abandoned = True
            if self.link:
                self.link.interrupt()

    def hold(self, link: Link | None) -> None:
        with self.lock:
            self.link = link

    def go_on(self, committing: Sending | None = None) -> None:
        with self.lock:
            if self.abandoned:
                raise StepError("The step has ended.")
            if committing:
                committing.begun = True


class Database:
    def __init__(self, url: str, folder: Path, write: bool) -> None:
        self.url = url
        self.folder = folder
        self.write = write
        self.idle: list[Link] = []
        self._room = asyncio.Semaphore(MAX_CONNECTIONS)

    async def execute(self, statement: Statement, payload: Json, sending: Sending) -> Json:
        values = {name: _bound(payload.get(name)) for name in statement.names}
        turn = _Turn()
        async with self._room:
            try:
                return await in_thread(lambda: self._execute(statement, values, sending, turn))
            except asyncio.CancelledError:
                turn.abandon()
                raise

    def _execute(self, statement: Statement, values: Json, sending: Sending, turn: _Turn) -> Json:
        while True:
            link, is_new = self._take(sending)
            turn.hold(link)
            try:
                turn.go_on()
                if link.begin(sending.seconds):
                    turn.go_on()
                    result = link.execute(statement, values, sending)
                    if self.write:
                        turn.go_on(committing=sending)
                        link.commit(sending)
                    return result
                if is_new:
                    raise sending.lost("it closed the connection")
            finally:
                sound = link.reset()
                turn.hold(None)
                if sound and not turn.abandoned:
                    self.idle.append(link)
                else:
                    link.close()

    def _take(self, sending: Sending) -> tuple[Link, bool]:
        with suppress(IndexError):
            return self.idle.pop(), False
        if self.url.startswith("sqlite:"):
            from depute.nodes._clients.sqlite import Sqlite

            return Sqlite(self.url, self.folder, self.write), True
        try:
            from depute.nodes._clients.postgres import Postgres
        except ImportError:
            raise StepError('Postgres needs its driver: pip install "depute[postgres]".') from None
        return Postgres(self.url, self.write, sending), True


async def database_of(env: Environment, connection: SqlConnection, write: bool) -> Database:
    @asynccontextmanager
    async def opened() -> AsyncIterator[Database]:
        database = Database(connection.url, env.folder, write)
        try:
            yield database
        finally:
            while database.idle:
                database.idle.pop().close()

    return await env.resource(("sql", connection.url, write), opened)


def _bound(value: Any) -> Any:
    return to_json(value) if isinstance(value, dict | list) else value


def changed(count: int) -> Json:
    return {"rows": [], "count": max(count, 0), "truncated": False}


def collect(cursor: Any, found: Iterable[Sequence[Any]]) -> Json:
    """Takes rows until a limit is reached. A streaming cursor has no columns before its first."""
    rows: list[Json] = []
    names: list[str] = []
    size = 0
    for values in found:
        names = names or _distinct(column[0] for column in cursor.description)
        size += len(encode(row := dict(zip(names, map(_cell, values), strict=True))))
        if len(rows) == MAX_ROWS or size > MAX_BYTES:
            return {"rows": rows, "count": len(rows), "truncated": True}
        rows.append(row)
    return {"rows": rows, "count": len(rows), "truncated": False}


def _distinct(columns: Iterable[str]) -> list[str]:
    """A join may give two columns one name, and neither may be lost."""
    names: list[str] = []
    for column in columns:
        name, copies = column, 1
        while name in names:
            copies += 1
            name = f"{column}_{copies}"
        names.append(name)
    return names


def _cell(value: Any) -> Any:
    """An amount must compare as a number. It stays text only if a float would alter it."""
    if not isinstance(value, Decimal) or not value.is_finite():
        return value
    if value == value.to_integral_value() and abs(value) < 2**63:
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else str(value)
