"""Keeps an open workspace up to date with its files, and with what others publish."""

import asyncio
from typing import Self

from depute.app.library import Library
from depute.app.publishing import live_errors
from depute.app.settings import Settings
from depute.app.shelf import Shelf
from depute.core.errors import DeputeError
from depute.core.logs import seldom_logger
from depute.engine.engine import Engine
from depute.engine.environment import Loaded

REFRESH_SECONDS = 0.25

log = seldom_logger(__name__)


class Reloader:
    """Loads the settings, and closes each load once no run uses it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._retired: list[Loaded] = []
        self._is_unchecked = False  # against the published versions

    async def __aenter__(self) -> Self:
        await asyncio.to_thread(self.settings.load)
        self._opened_with = (None, None) if self.settings.fault else self._services()
        return self

    async def __aexit__(self, *error: object) -> None:
        for env in self._retired:
            await env.aclose()
        await self.settings.aclose()

    async def reload(self) -> None:
        async with self.settings.loading:
            if not self.settings.is_stale():
                return
            if replaced := await asyncio.to_thread(self.settings.load):
                self._retired.append(replaced)
                self._is_unchecked = True
            if self.settings.fault:
                log.warning("%s\nThe last good settings stay in use.", self.settings.fault)
            elif self._services() != self._opened_with:
                log.warning('A change to "database" or "temporal" waits for the next start.')

    def _services(self) -> tuple[str | None, str | None]:
        config = self.settings.current.config
        return config.database, config.temporal

    async def watch(self, engine: Engine, library: Library) -> None:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            try:
                for env in [env for env in self._retired if not engine.uses(env)]:
                    self._retired.remove(env)
                    await env.aclose()
                await self.reload()
                await library.refresh()
                if self._is_unchecked:
                    self._is_unchecked = False
                    await library.look(_warn_of_broken)
            except Exception as error:
                trace = None if isinstance(error, DeputeError | OSError) else error
                log.error("Could not look for changes: %s", error, exc_info=trace)


def _warn_of_broken(shelf: Shelf) -> None:
    for workflow, error in live_errors(shelf, shelf.catalog(drafts=())):
        log.warning('The published "%s" fails at "%s": %s', workflow.id, error.node, error.message)
