"""One writer that commits in groups, and readers beside it, all off the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DBAPIError

from depute.core.errors import DeputeError, Unavailable
from depute.core.logs import seldom_logger
from depute.store import schema
from depute.store.journal import Batch, append, append_once

P = ParamSpec("P")
T = TypeVar("T")

BUSY_SECONDS = 10  # for which a write waits for another program's lock
SILENT_SECONDS = 2.0  # after which the log says so
RETRY_SECONDS = 0.25
READERS = 4
DEADLOCK = "40P01"

log = seldom_logger(__name__)


@dataclass(slots=True)
class Write:
    run: Callable[[Connection], Any]
    keys: Sequence[str] | None


Change = Batch | Write


class Outage(Unavailable):
    """The database is down, full or locked. A write that ends so may have been committed."""


class Database:
    """Writes take turns across all processes, so each may read, decide and then change."""

    def __init__(self, reading: Engine, writing: Engine) -> None:
        self._reading = reading
        self._writing = writing
        self._readers = ThreadPoolExecutor(READERS, "depute-read")
        self._writer = ThreadPoolExecutor(1, "depute-write")
        self._queue: list[tuple[Change, asyncio.Future[Any]]] = []
        self._draining: asyncio.Task[None] | None = None
        self._has_lock = False
        self._held: set[asyncio.Task[None]] = set()
        self._retrying = asyncio.Lock()
        self.outage: Outage | None = None  # for as long as it holds back the steps of some run

    async def open(self) -> bool:
        """Returns whether the schema had to be made or changed."""
        if behind := not await self.read(schema.is_current):
            await self.write(schema.migrate)
        return behind

    async def close(self) -> None:
        for task in self._held:
            task.cancel()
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
        """Outlasts an outage however long it is, since the batch may hold an effect's result.

        Nothing has been done or promised before a first chunk, so that one fails at once.
        """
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
            silence = loop.call_later(SILENT_SECONDS, self._say_if_locked)
            results = await loop.run_in_executor(self._writer, self._commit, [c for c, _ in group])
            silence.cancel()
            for (change, done), result in zip(group, results, strict=True):
                if (
                    isinstance(result, Outage)
                    and isinstance(change, Batch)
                    and change.chunk["chunk"]
                ):
                    self._hold(change, done, result)
                else:
                    _settle(done, result)
        self._draining = None

    def _say_if_locked(self) -> None:
        if not self._has_lock:
            log.warning("Waiting for the database, which another program may have locked.")

    def _hold(self, batch: Batch, done: asyncio.Future[None], outage: Outage) -> None:
        self._note(outage)
        task = asyncio.create_task(self._retry(batch, done))
        self._held.add(task)
        task.add_done_callback(self._let_go)

    async def _retry(self, batch: Batch, done: asyncio.Future[None]) -> None:
        while True:
            async with self._retrying:  # in turn, so that a thousand held runs cost as much as one
                try:
                    return _settle(done, await self.write(append_once, batch))
                except Outage as outage:
                    self._note(outage)
                    await asyncio.sleep(RETRY_SECONDS)
                except Exception as error:
                    return _settle(done, error)

    def _note(self, outage: Outage) -> None:
        self.outage = outage
        log.error("%s Runs wait until it takes their steps.", outage)

    def _let_go(self, task: asyncio.Task[None]) -> None:
        self._held.discard(task)
        if not (self._held or task.cancelled()):
            self.outage = None
            log.warning("The database takes the steps of runs again.")

    def _commit(self, group: list[Change]) -> list[Any]:
        self._has_lock = False
        try:
            with self._writing.begin() as connection:
                self._begin(connection, group)
                self._has_lock = True
                append(connection, [change for change in group if isinstance(change, Batch)])
                return [None if isinstance(c, Batch) else c.run(connection) for c in group]
        except Exception as error:
            if getattr(getattr(error, "orig", None), "sqlstate", None) == DEADLOCK:
                return self._commit(group)  # it was rolled back, and the other side has gone on
            failure = self._explain(error) if isinstance(error, DBAPIError) else error
            # One change's failure must not fail the others. After an outage none is run again.
            if self._has_lock and len(group) > 1 and not isinstance(failure, Outage):
                return [self._commit([change])[0] for change in group]
            return [failure] * len(group)

    def _begin(self, connection: Connection, group: list[Change]) -> None:
        """Wait for other processes' writers, where beginning a transaction does not."""

    def _explain(self, error: DBAPIError) -> DeputeError:
        raise NotImplementedError


def _settle(done: asyncio.Future[Any], result: Any) -> None:
    if done.cancelled():
        return
    if isinstance(result, Exception):
        done.set_exception(result)
    else:
        done.set_result(result)
