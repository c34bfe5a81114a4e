"""Looks in the store for what others have done: answers, cancels, deadlines and dead owners."""

import asyncio
import contextlib
from itertools import islice
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from depute.core.errors import DeputeError
from depute.core.logs import seldom_logger
from depute.engine.tree import News, Tree
from depute.store import conversations, runs, tasks

if TYPE_CHECKING:
    from depute.engine.engine import Engine

POLL_SECONDS = 0.2
MAX_ADOPTED_AT_ONCE = 200

log = seldom_logger(__name__)


class Lookout:
    def __init__(self, engine: "Engine") -> None:
        self.engine = engine
        self.last_message = 0  # the id of the newest message of any conversation
        self._poked = asyncio.Event()
        self._looked = asyncio.Event()
        self._poller = asyncio.create_task(self._poll())

    def poke(self) -> None:
        self._poked.set()

    async def next_look(self) -> None:
        """Returns when the store has been looked at again, which is at least every POLL_SECONDS."""
        await self._looked.wait()

    async def close(self) -> None:
        self._poller.cancel()
        await asyncio.wait([self._poller])
        self._looked.set()

    async def _poll(self) -> None:
        while True:
            self._poked.clear()
            try:
                await self._look()
            except Exception as error:
                trace = None if isinstance(error, DeputeError) else error
                log.error("Could not look for runs to resume: %s", error, exc_info=trace)
                await asyncio.sleep(1)
            self._looked.set()
            self._looked = asyncio.Event()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._poked.wait()

    async def _look(self) -> None:
        engine = self.engine
        database, me = engine.database, engine.presence.id
        if lost := set(islice(engine.setbacks.unreleased, MAX_ADOPTED_AT_ONCE)):
            await database.write(runs.release, me, lost)
            engine.setbacks.unreleased -= lost
        woken, owners, due, self.last_message = await database.read(_survey)
        engine.setbacks.keep_only([row.id for row in woken])
        dead = engine.presence.dead_among([owner for owner in owners if owner != me])
        for owner in dead:
            await database.write(runs.release, owner)
        if due:
            await database.write(tasks.expire)
        free = [row.id for row in woken if row.owner is None and engine.wants(row.id)]
        behind = [t for row in woken if (t := engine.trees.get(row.id)) and row.wakes > t.wakes]
        adopting = map(engine.adopt, free[:MAX_ADOPTED_AT_ONCE])
        await asyncio.gather(*adopting, *map(self._tell, behind))
        if dead or due or len(free) > MAX_ADOPTED_AT_ONCE:
            self.poke()

    async def _tell(self, tree: Tree) -> None:
        tree.deliver(await self.engine.database.read(news_of, tree.id))


def _survey(connection: Connection) -> tuple[list[runs.RunRow], list[str], bool, int]:
    due, last_message = tasks.any_due(connection), conversations.last_message_id(connection)
    return runs.woken(connection), runs.owners(connection), due, last_message


def news_of(connection: Connection, root: str) -> News:
    wakes = runs.get(connection, root).wakes
    return News(wakes, tasks.answers_in(connection, root), runs.cancelled_in(connection, root))
