"""The trees that this process is advancing, and how it comes by them."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from functools import partial

from sqlalchemy import Connection

from depute.core.errors import Unavailable
from depute.core.records import origin_of, root_of
from depute.core.values import Json
from depute.engine.admission import Entry, Ticket, admit, enqueue
from depute.engine.bundle import Bundle
from depute.engine.environment import Loaded
from depute.engine.lookout import Lookout, news_of
from depute.engine.recorder import Recorder
from depute.engine.relay import Relay
from depute.engine.setbacks import Setbacks
from depute.engine.tree import News, Tree
from depute.store import journal, runs
from depute.store.database import Database, Outage
from depute.store.journal import Batch
from depute.store.owners import Presence

GRACE_SECONDS = 60.0  # for effects in flight when the process is stopping


def new_run_id() -> str:
    return f"{time.time_ns() // 1_000_000:011x}{os.urandom(5).hex()}"


class Engine:
    def __init__(
        self,
        database: Database,
        presence: Presence,
        load: Callable[[str], Awaitable[tuple[Bundle, Loaded]]],
        adopts: bool,
    ) -> None:
        self.database = database
        self.presence = presence
        self.trees: dict[str, Tree] = {}
        self.adopts = adopts  # any tree that has no owner; otherwise only those in `wanted`
        self.wanted: set[str] = set()  # by origin
        self.defers = False  # it adopts nothing, because a server will
        self.setbacks = Setbacks()
        self.stopping = False
        # Told once of each entry after a tree's first, when it is on disk. It must not raise.
        self.observer: Callable[[Tree, list[Json]], None] | None = None
        self.relay: Relay | None = None  # where other machines share the store
        self.summon: Callable[[str], None] | None = None  # calls a worker to a tree, in a cluster
        self._load = load
        self._tasks: set[asyncio.Task[None]] = set()
        self._admitting: set[Tree] = set()
        self._stopping_since = 0.0
        self.lookout = Lookout(self)

    async def start(self, entry: Entry, bundle: Bundle, env: Loaded, streams: bool) -> Ticket:
        if self.stopping:
            raise Unavailable("Depute is stopping. Send the request again.")
        may_belong = entry.repeat or entry.first["start"]["thread"]
        if entry.refusal and not may_belong:
            raise entry.refusal
        if self.summon:
            return await asyncio.shield(self._enqueue(entry))
        if not self.presence.seen:  # another process would take the run over in mid-effect
            raise Unavailable("The database is out of reach, or has no connection to spare.")
        recorder = Recorder(self.database, entry.first["run"], self.presence.id, [])
        recorder.add(entry.first)
        tree = Tree(self, recorder, bundle, env)
        tree.streams = streams
        if may_belong:
            # Taken before any await, or the recorder's timer could store a run never admitted.
            batch = recorder.take()
            self._admitting.add(tree)
            # Shielded, because a run that was admitted must be launched even if its caller left.
            return await asyncio.shield(self._admit(tree, batch, entry))
        self._launch(tree)
        return Ticket(tree.id)

    async def _admit(self, tree: Tree, batch: Batch, entry: Entry) -> Ticket:
        try:
            ticket = await self.database.write_within(entry.keys, admit, batch, entry)
        except Outage:
            self.setbacks.unreleased.add(tree.id)  # it may have been stored, as this process's
            raise
        finally:
            self._admitting.discard(tree)
        if ticket.run == tree.id:
            tree.recorder.stored = 1
            self._launch(tree)
        else:
            self.want(ticket.run)
        return ticket

    async def _enqueue(self, entry: Entry) -> Ticket:
        recorder = Recorder(self.database, entry.first["run"], None, [])
        recorder.add(entry.first)
        ticket = await self.database.write_within(entry.keys, enqueue, recorder.take(), entry)
        self.want(ticket.run)
        return ticket

    def uses(self, env: Loaded) -> bool:
        return any(tree.env is env for tree in (*self.trees.values(), *self._admitting))

    def want(self, run_id: str) -> None:
        """There is news for this run. Advance it here, unless another process gets there first."""
        if self.summon:
            return self.summon(root_of(run_id))
        if not (self.adopts or self.defers):
            self.wanted.add(origin_of(run_id))
        return self.lookout.poke()

    def _launch(self, tree: Tree) -> None:
        self.trees[tree.id] = tree
        tree.leaving = self.stopping
        if self.observer:
            tree.recorder.on_stored = partial(self.observer, tree)
        if self.relay and tree.start.get("streams"):
            self.relay.share(tree)
        task = asyncio.create_task(self._advance(tree))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _advance(self, tree: Tree) -> None:
        try:
            await tree.advance()
        except Exception as error:
            tree.failure = error
            self.setbacks.add(tree.id, error)
        finally:
            tree.recorder.stop_timer()
            del self.trees[tree.id]
            tree.done.set()
            tree.recorder.notify()
            if not self.summon and (tree.failure or tree.resumed or tree.waits.parked):
                self.want(tree.id)

    def wants(self, root: str) -> bool:
        return (self.adopts or origin_of(root) in self.wanted) and self._may_adopt(root)

    def _may_adopt(self, root: str) -> bool:
        mine = root in self.trees or root in self.setbacks.unreleased
        return not (mine or self.stopping) and self.presence.seen and self.setbacks.may_try(root)

    async def adopt(self, root: str) -> bool:
        """Begin to advance a tree that has work and no owner. False if that could not be done."""
        # Shielded, because a tree that was claimed must be launched or given back.
        return self._may_adopt(root) and await asyncio.shield(self._adopt(root))

    async def _adopt(self, root: str) -> bool:
        try:
            if not await self.database.write_within((), runs.claim, root, self.presence.id):
                return False
            chunks, news = await self.database.read(_stored_tree, root, self.presence.id)
            bundle, env = await self._load(chunks[0][0]["start"]["bundle"])
            tree = Tree(self, Recorder(self.database, root, self.presence.id, chunks), bundle, env)
            tree.resume(news)
        except Exception as error:
            self.setbacks.add(root, error)
            return False
        self._launch(tree)
        return True

    def leave(self) -> None:
        """Start no new step. Whoever next opens the workspace goes on from where each tree is."""
        if not self.stopping:
            self.stopping, self._stopping_since = True, time.monotonic()
        for tree in self.trees.values():
            tree.leave()

    async def close(self) -> None:
        self.leave()
        if self._tasks:  # meanwhile they still hear of cancels
            left = self._stopping_since + GRACE_SECONDS - time.monotonic()
            await asyncio.wait(self._tasks, timeout=max(left, 0))
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(self.lookout.close(), *self._tasks, return_exceptions=True)
        if self.relay:
            self.relay.close()


def _stored_tree(connection: Connection, root: str, owner: str) -> tuple[list[list[Json]], News]:
    if runs.get(connection, root).owner != owner:  # it froze just after its claim
        raise Unavailable("Another process has taken this run over.")
    return journal.read_chunks(connection, root), news_of(connection, root)
