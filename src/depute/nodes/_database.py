"""A user's database, as the `sql` node reaches it."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from depute.core.config import SqlConnection
from depute.core.context import Environment
from depute.core.errors import StepError
from depute.core.threads import in_thread
from depute.core.values import Json, to_json
from depute.nodes._sending import Sending
from depute.nodes._statement import Statement

MAX_CONNECTIONS = 10  # for reading, and as many for writing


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
                    raise sending.lost(None, "it closed the connection")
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
