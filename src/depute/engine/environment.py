"""One loaded depute.yaml and tools.py, with the clients and pools opened from them."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from depute.core.chat import Model
from depute.core.config import Config
from depute.core.context import Harness
from depute.core.functions import Function
from depute.core.secrets import Scrubber
from depute.core.workflow import Workflow
from depute.engine.bundle import Bundle
from depute.models.router import Models

T = TypeVar("T")


class Loaded:
    def __init__(
        self,
        folder: Path,
        config: Config,
        functions: Mapping[str, Function],
        overrides: Mapping[str, Model],
        harness: Harness | None = None,
    ) -> None:
        self.folder = folder
        self.config = config
        self.functions = functions
        self.harness = harness
        self.scrubber = Scrubber(config)
        self.models = Models(config.models, folder, overrides)
        self._resources: dict[Hashable, Any] = {}
        self._opening: dict[Hashable, asyncio.Lock] = {}
        self._memos: WeakKeyDictionary[Bundle, dict[Workflow, dict[str, Any]]] = WeakKeyDictionary()
        self._stack = AsyncExitStack()

    def memo(self, bundle: Bundle, workflow: Workflow) -> dict[str, Any]:
        """Where a workflow's nodes keep what they compile, for as long as the bundle is in use."""
        if bundle not in self._memos:
            self._memos[bundle] = defaultdict(dict)
        return self._memos[bundle][workflow]

    async def resource(
        self, key: Hashable, open: Callable[[], AbstractAsyncContextManager[T]]
    ) -> T:
        if key not in self._resources:
            async with self._opening.setdefault(key, asyncio.Lock()):
                if key not in self._resources:
                    self._resources[key] = await self._stack.enter_async_context(open())
        found: T = self._resources[key]
        return found

    async def aclose(self) -> None:
        await self._stack.aclose()
        await self.models.aclose()
