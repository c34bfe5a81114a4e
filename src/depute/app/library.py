"""The workspace's workflows: listing, checking, publishing, and fixing them for a run."""

import asyncio
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from depute.app import publishing
from depute.app.drafts import Drafts
from depute.app.publishing import WorkflowInfo
from depute.app.settings import Settings
from depute.app.shelf import Shelf
from depute.core.config import CONFIG_FILE
from depute.core.errors import Problem
from depute.engine.budget import unpriced
from depute.engine.bundle import Bundle
from depute.store import versions
from depute.store.database import Database
from depute.store.versions import Version

P = ParamSpec("P")
T = TypeVar("T")


class Library:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.settings = settings
        self.drafts = Drafts(settings.folder)
        self._generation = -1
        self._live: dict[str, Bundle] = {}
        self._building = asyncio.Lock()
        self._by_hash: WeakValueDictionary[str, Bundle] = WeakValueDictionary()

    async def look(
        self, query: Callable[Concatenate[Shelf, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run `query` on a fresh `Shelf`, off the event loop."""

        def run(connection: Connection) -> T:
            shelf = Shelf(connection, self.drafts, lambda: self.settings.current)
            return query(shelf, *args, **kwargs)

        return await self.database.read(run)

    async def all(self) -> list[WorkflowInfo]:
        return await self.look(publishing.list_workflows)

    async def check(self, *ids: str) -> list[Problem]:
        if fault := self.settings.fault:
            return [*fault.problems, *await self.look(publishing.check_files_alone, ids)]
        env = self.settings.current
        costed = env.config.models if env.config.limits.cost else ()
        found = [
            Problem(unpriced(name), CONFIG_FILE) for name in costed if not env.models.priced(name)
        ]
        return found + await self.look(publishing.check_all, ids)

    async def publish(self, *ids: str) -> list[Version]:
        """All or none. Returns the new versions: a draft that has not changed gets none."""
        generation, drafts = await self.look(publishing.plan, ids)

        def store(connection: Connection) -> list[Version]:
            versions.save_sources(connection, {draft.hash: draft.text for draft in drafts})
            return versions.publish(connection, {d.id: d.hash for d in drafts}, generation)

        added = await self.database.write(store)
        await self.refresh()
        return added

    async def refresh(self) -> None:
        """Pick up what any process has published."""
        if (generation := await self.database.read(versions.generation)) != self._generation:
            self._generation, self._live = generation, {}

    async def bundle(self, id: str, *, draft: bool) -> Bundle:
        if draft:
            return await self._keep(await self.look(Shelf.draft_bundle, id))
        if found := self._live.get(id):
            return found
        async with self._building:
            live = self._live  # a publish meanwhile replaces it, and so drops what is built here
            if id not in live:
                live[id] = await self._keep(await self.look(Shelf.live_bundle, id))
            return live[id]

    async def _keep(self, bundle: Bundle) -> Bundle:
        """Store a bundle before any tree names it."""
        if bundle.hash not in self._by_hash:
            texts = {m.workflow.hash: m.workflow.text for m in bundle.members.values()}
            await self.database.write(versions.save_sources, texts | {bundle.hash: bundle.manifest})
        return self._by_hash.setdefault(bundle.hash, bundle)

    async def stored_bundle(self, hash: str) -> Bundle:
        found = self._by_hash.get(hash) or await self.look(Shelf.stored_bundle, hash)
        return self._by_hash.setdefault(hash, found)
