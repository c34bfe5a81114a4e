"""One writer that commits in groups, and readers beside it, all off the event loop."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine, QueuePool, create_engine, event
from sqlalchemy.exc import DBAPIError

from depute.core.errors import Unavailable
from depute.store import schema
from depute.store.journal import Batch, append

P = ParamSpec("P")
T = TypeVar("T")
Change = Batch | Callable[[Connection], Any]

BUSY_SECONDS = 30
READERS = 4


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._reading = _engine(path, "BEGIN")
        self._writing = _engine(path, "BEGIN IMMEDIATE")
        self._readers = ThreadPoolExecutor(READERS, "depute-read")
        self._writer = ThreadPoolExecutor(1, "depute-write")
        self._queue: list[tuple[Change, asyncio.Future[Any]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def open(self) -> None:
        if not await self.read(schema.is_current):
            await self.write(schema.migrate)

    async def close(self) -> None:
        if self._draining:
            await self._draining
        self._readers.shutdown()
        self._writer.shutdown()
        self._reading.dispose()
        self._writing.dispose()

    async def read(
        self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def run() -> T:
            try:
                with self._reading.connect() as connection:
                    return query(connection, *args, **kwargs)
            except DBAPIError as error:
                raise self._unavailable(error) from error

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Resolves once the change is on disk. It may be run again if its group is rolled back."""
        return self._submit(lambda connection: change(connection, *args, **kwargs))

    def append(self, batch: Batch) -> asyncio.Future[None]:
        return self._submit(batch)

    def _submit(self, change: Change) -> asyncio.Future[Any]:
        done = asyncio.get_running_loop().create_future()
        self._queue.append((change, done))
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())
        return done

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._queue:
            group, self._queue = self._queue, []
            results = await loop.run_in_executor(self._writer, self._commit, [c for c, _ in group])
            for (_, done), result in zip(group, results, strict=True):
                if done.cancelled():
                    continue
                if isinstance(result, Exception):
                    done.set_exception(result)
                else:
                    done.set_result(result)
        self._draining = None

    def _commit(self, group: list[Change]) -> list[Any]:
        began = False
        try:
            with self._writing.begin() as connection:
                began = True
                append(connection, [change for change in group if isinstance(change, Batch)])
                return [None if isinstance(c, Batch) else c(connection) for c in group]
        except Exception as error:
            if began and len(group) > 1:  # one change's failure must not fail the others
                return [self._commit([change])[0] for change in group]
            return [self._unavailable(error) if isinstance(error, DBAPIError) else error] * len(
                group
            )

    def _unavailable(self, error: DBAPIError) -> Unavailable:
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
