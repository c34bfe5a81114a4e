"""Looks at a run, whether this process is advancing it, another is, or none."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import nullcontext, suppress

from sqlalchemy import Connection

from depute.core.errors import NotFound, Unavailable
from depute.core.records import ENDED, Run, root_of
from depute.core.values import Json
from depute.engine.engine import Engine
from depute.engine.events import Cursor
from depute.engine.journal import Journal
from depute.engine.relay import Watch
from depute.engine.tree import Tree
from depute.store import journal, runs
from depute.store.database import BUSY_SECONDS, Outage

# Longer than a first chunk can take to fail, so that nobody is refused a run that then starts.
PATIENCE_SECONDS = 3 * BUSY_SECONDS
LOOK_SECONDS = 1.0


class Held(Unavailable):
    """The database has not taken a run's next step for some time. The run waits until it does."""

    def __init__(self, run: str, why: object = "") -> None:
        super().__init__(f"Run {run} is kept, and goes on when it can be stored. {why}".strip())
        self.run = run


async def journal_of(engine: Engine, run_id: str) -> Journal:
    """The run's tree as it is on disk, so that nobody is told what a crash could take back."""
    tree = engine.trees.get(root_of(run_id))
    if tree and not (engine.database.outage and tree.recorder.stored):
        await stored_soon(tree)
    chunks, moving = await engine.database.read(_stored, run_id, 0)
    found = Journal(entry for chunk in chunks for entry in chunk)
    if run_id not in found.runs:
        raise NotFound(f'There is no run "{run_id}".')
    root = found.runs[root_of(run_id)]
    if moving and root.status == "waiting":  # it has been answered, and is about to go on
        root.status, root.reply = "running", None
    return found


async def stored_soon(tree: Tree) -> None:
    await _unless_held(tree, tree.recorder.flush)


async def _unless_held(tree: Tree, wait: Callable[[], Awaitable[object]]) -> object:
    """A tree waits out a database that is down or full, but whoever waits for the tree is told."""
    while True:
        with suppress(TimeoutError):
            async with asyncio.timeout(LOOK_SECONDS):
                return await wait()
        if tree.recorder.seconds_held() > PATIENCE_SECONDS:
            why = tree.recorder.database.outage or "The database does not answer."
            raise Held(tree.id, why)


def _stored(connection: Connection, run_id: str, chunk: int) -> tuple[list[list[Json]], bool]:
    """The tree's chunks from `chunk` on, and whether more are coming without anyone's doing."""
    root = runs.get(connection, root_of(run_id))
    moving = root.status == "running" or (root.wakes > 0 and root.status not in ENDED)
    return journal.read_chunks(connection, root.id, chunk), moving


async def settled(engine: Engine, run_id: str) -> Run:
    """The run once it has ended or waits; or as it stands, if this process is stopping."""
    if tree := engine.trees.get(run_id):
        await _unless_held(tree, tree.done.wait)
        _raise_if_lost(tree)
        if tree.root.status in ENDED:
            return tree.root
    async for _ in events(engine, Cursor(run_id, since=float("inf")), run_id, streams=False):
        pass
    return (await journal_of(engine, run_id)).runs[run_id]


async def events(
    engine: Engine, cursor: Cursor, run_id: str, *, streams: bool = True, held: Tree | None = None
) -> AsyncIterator[list[Json]]:
    """Events in bursts, until the run ends or waits. `held` is its tree as the watcher found it."""
    if held and held.done.is_set():  # it was quick, but it still has its text in pieces
        async for burst in _live(held, cursor):
            yield burst
        if cursor.ended:
            return
    relay, root = engine.relay, root_of(run_id)
    with relay.watch(root) if relay else nullcontext() as watch:
        if relay and streams and root not in engine.trees:
            await relay.ask_for_text(root)
        async for burst in _follow(engine, cursor, run_id, streams, watch):
            yield burst


async def _follow(
    engine: Engine, cursor: Cursor, run_id: str, streams: bool, watch: Watch | None
) -> AsyncIterator[list[Json]]:
    chunks_read = entries_read = 0
    texts = watch.texts if watch and streams else {}
    while not cursor.ended:
        if tree := engine.trees.get(root_of(run_id)):
            tree.streams |= streams
            async for burst in _live(tree, cursor):
                yield burst
            continue
        chunks, moving = await engine.database.read(_stored, run_id, chunks_read)
        entries = [entry for chunk in chunks for entry in chunk]
        if burst := list(cursor.read(entries[cursor.position - entries_read :], texts)):
            yield burst
        chunks_read, entries_read = chunks_read + len(chunks), entries_read + len(entries)
        if not moving or engine.stopping:
            return
        if root_of(run_id) not in engine.trees and not cursor.ended:
            engine.setbacks.raise_if_stuck(root_of(run_id))
            if watch is None:
                await engine.lookout.next_look()
                continue
            while not (watch.stored or engine.stopping or root_of(run_id) in engine.trees):
                await watch.wait()
                if burst := list(cursor.read((), texts)):
                    yield burst
            watch.stored = False


async def _live(tree: Tree, cursor: Cursor) -> AsyncIterator[list[Json]]:
    recorder, changed = tree.recorder, asyncio.Event()
    recorder.watchers.append(changed)
    try:
        while not cursor.ended:
            if tree.closing:  # the reply is on disk before anyone has it
                await _unless_held(tree, tree.done.wait)
            _raise_if_lost(tree)
            changed.clear()
            last = tree.done.is_set()
            if burst := list(cursor.read(tree.journal.entries[cursor.position :], recorder.texts)):
                yield burst
            if last:
                return
            if not cursor.ended:
                await _unless_held(tree, changed.wait)
    finally:
        recorder.watchers.remove(changed)


def _raise_if_lost(tree: Tree) -> None:
    if isinstance(tree.failure, Outage) and not tree.recorder.stored:
        raise tree.failure  # it never began, so there is no run to name
    if tree.failure:
        raise Unavailable(f"Run {tree.id} was interrupted. {tree.failure}")
