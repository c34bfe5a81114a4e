"""One writer that commits in groups, and readers beside it, all off the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from depute.core.errors import DeputeError, Unavailable
from depute.store import schema
from depute.store.journal import Batch, append

P = ParamSpec("P")
T = TypeVar("T")

BUSY_SECONDS = 30
READERS = 4
DEADLOCK = "40P01"


@dataclass(slots=True)
class Write:
    run: Callable[[Connection], Any]
    keys: Sequence[str] | None


Change = Batch | Write


class Outage(Unavailable):
    """The database is out of reach. A write that ends so may have been committed."""


class Database:
    """Writes take turns across all processes, so each may read, decide and then change."""

    def __init__(self, reading: Engine, writing: Engine) -> None:
        self._reading = reading
        self._writing = writing
        self._readers = ThreadPoolExecutor(READERS, "depute-read")
        self._writer = ThreadPoolExecutor(1, "depute-write")
        self._queue: list[tuple[Change, asyncio.Future[Any]]] = []
        self._draining: asyncio.Task[None] | None = None

    async def open(self) -> bool:
        """Returns whether the schema had to be made or changed."""
        if behind := not await self.read(schema.is_current):
            await self.write(schema.migrate)
        return behind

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
                raise self._explain(error) from error

        return await asyncio.get_running_loop().run_in_executor(self._readers, run)

    def write(
        self, change: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Future[T]:
        """Resolves once the change is on disk. It may be run again if its group is rolled back."""
        return self._submit(Write(lambda connection: change(connection, *args, **kwargs), None))

    def write_within(
        self, keys: Sequence[str], change: Callable[..., T], *args: Any
    ) -> asyncio.Future[T]:
        """As `write`, but it may go side by side with others of its kind that share no key.

        A key names what the change reads in order to decide, such as a conversation.
        """
        return self._submit(Write(lambda connection: change(connection, *args), keys))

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
                self._begin(connection, group)
                began = True
                append(connection, [change for change in group if isinstance(change, Batch)])
                return [None if isinstance(c, Batch) else c.run(connection) for c in group]
        except Exception as error:
            if getattr(getattr(error, "orig", None), "sqlstate", None) == DEADLOCK:
                return self._commit(group)  # it was rolled back, and the other side has gone on
            failure = self._explain(error) if isinstance(error, DBAPIError) else error
            # One change's failure must not fail the others. After an outage none is run again.
            if began and len(group) > 1 and not isinstance(failure, Outage):
                return [self._commit([change])[0] for change in group]
            return [failure] * len(group)

    def _begin(self, connection: Connection, group: list[Change]) -> None:
        """Wait for other processes' writers, where beginning a transaction does not."""

    def _explain(self, error: DBAPIError) -> DeputeError:
        raise NotImplementedError
