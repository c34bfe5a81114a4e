"""Writes a live tree's journal: at once in memory, and to the disk soon or on demand."""

import asyncio
import time
from collections.abc import Callable
from typing import Any

from sqlalchemy import Connection

from depute.core.values import Json, to_json
from depute.engine.journal import Journal
from depute.store.database import Database
from depute.store.journal import Batch
from depute.store.runs import row_of

FLUSH_SECONDS = 0.02  # how long an entry that nobody waits for may stay in memory
# Numbers jump after a crash, so none that a watcher saw before it is used again.
SEQ_GAP = 1_000_000


class Recorder:
    def __init__(self, database: Database, root: str, owner: str | None, chunks: list[list[Json]]):
        self.database = database
        self.root = root
        self.owner = owner
        self.journal = Journal(entry for chunk in chunks for entry in chunk)
        self.texts: dict[int, list[str]] = {}  # pieces streamed, by the seq that began their step
        self.watchers: list[asyncio.Event] = []
        self.stored = len(self.journal.entries)
        self.on_stored: Callable[[list[Json]], None] | None = None
        self.writes_alone = False  # its next chunks wait for every other writer
        self._taken = self.stored
        self._chunk = len(chunks)
        self._seq = (self.journal.entries[-1]["seq"] // SEQ_GAP + 1) * SEQ_GAP if chunks else 0
        self._changed_runs: dict[str, None] = {}
        self._changes: list[Callable[[Connection], Any]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._overdue = False
        self._writing: asyncio.Future[None] | None = None
        self._writing_since = 0.0

    def add(self, entry: Json) -> Json:
        self._seq += 1
        entry["seq"], entry["at"] = self._seq, time.time()
        self.journal.apply(entry)
        if entry["type"][0] == "r":  # run.…
            self._changed_runs[entry["run"]] = None
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(FLUSH_SECONDS, self._due)
        self.notify()
        return entry

    def mark(self, run_id: str, key: str, value: Any = True) -> None:
        self.add({"type": "mark", "run": run_id, "key": key, "value": value})

    def also(self, change: Callable[..., Any], *args: Any) -> None:
        """Make a change to the store in the same transaction as the latest entry."""
        self._changes.append(lambda connection: change(connection, *args))

    def notify(self) -> None:
        for watcher in self.watchers:
            watcher.set()

    async def flush(self) -> None:
        """Returns when all entries so far are on disk. After a failed write, it always raises."""
        wanted = len(self.journal.entries)
        while self.stored < wanted:
            self._write()
            writing = self._writing
            assert writing
            await asyncio.shield(writing)
            self._written(writing)  # one that was done already did not yield to its callback

    def has_failed(self) -> bool:
        return bool(self._writing and self._writing.done() and self._writing.exception())

    def seconds_held(self) -> float:
        """For how long the database has not taken the chunk that it was given."""
        return time.monotonic() - self._writing_since if self._writing else 0

    def _due(self) -> None:
        self._overdue = True
        self._write()

    def _write(self) -> None:
        # One chunk at a time, so that a failed one is never followed by a later one.
        if self._writing is None and self._taken < len(self.journal.entries):
            self._writing, self._writing_since = self.database.append(self.take()), time.monotonic()
            self._writing.add_done_callback(self._written)

    def _written(self, writing: asyncio.Future[None]) -> None:
        if writing is self._writing and not writing.cancelled() and writing.exception() is None:
            self._writing = None
            if self.on_stored:
                self.on_stored(self.journal.entries[self.stored : self._taken])
            self.stored = self._taken
            if self._overdue:
                self._write()

    def take(self) -> Batch:
        """All that is not on its way to the disk yet."""
        self.stop_timer()
        entries = to_json(self.journal.entries[self._taken :])
        chunk = {"root": self.root, "chunk": self._chunk, "entries": entries}
        batch = Batch(chunk, [self._row(id) for id in self._changed_runs], self._changes)
        if not self.writes_alone:
            thread = self._changes and self.journal.entries[0]["start"]["thread"]
            batch.keys = (thread,) if thread else ()
        self._chunk, self._taken = self._chunk + 1, len(self.journal.entries)
        self._changed_runs, self._changes = {}, []
        return batch

    def stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer, self._overdue = None, False

    def _row(self, run_id: str) -> Json:
        run, start = self.journal.runs[run_id], self.journal.entries[0]["start"]
        if run_id != self.root:
            return row_of(run, start["key_id"], None, None)
        owner = self.owner if run.status == "running" else None
        return row_of(run, start["key_id"], start["thread"], owner)
