"""The workspace's models by name, with retry, fallback and cost."""

import asyncio
import logging
import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from depute.core.chat import Model, ModelError, ModelReply, ModelRequest, TextSink
from depute.core.config import CONFIG_FILE, ModelConfig
from depute.core.errors import suggest
from depute.models.failures import without_credentials
from depute.models.prices import Pricing, find_pricing
from depute.models.providers import open_adapter

TRIES = 4
FIRST_WAIT = 0.5  # seconds; it doubles with each try
LONGEST_WAIT = 60.0  # a provider that asks for more is given up on

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Entry:
    """One item of `models`. It has no `config` if it is only an override."""

    name: str
    config: ModelConfig | None
    model: Model | None
    pricing: Pricing | None = None
    opened: bool = False
    opening: asyncio.Lock = field(default_factory=asyncio.Lock)
    failing: bool = False

    @property
    def model_name(self) -> str:
        return self.config.name if self.config else self.name


class _Draft:
    """Passes text to a sink, and knows whether there is any to take back."""

    def __init__(self, sink: TextSink) -> None:
        self._sink = sink
        self._written = False

    def write(self, piece: str) -> None:
        self._written = True
        self._sink.write(piece)

    def reset(self) -> None:
        if self._written:
            self._written = False
            self._sink.reset()


class Models:
    """`overrides` stand in for the adapters of the same name, as scripted models do in tests."""

    def __init__(
        self,
        configs: Mapping[str, ModelConfig],
        folder: Path,
        overrides: Mapping[str, Model] | None = None,
    ) -> None:
        overrides = overrides or {}
        self._folder = folder
        self._entries = {
            name: _Entry(name, configs.get(name), overrides.get(name))
            for name in {**configs, **overrides}
        }
        self._routes = {name: self._follow(name) for name in self._entries}

    async def complete(self, name: str, request: ModelRequest, sink: TextSink | None) -> ModelReply:
        draft = None if sink is None else _Draft(sink)
        failures: list[str] = []
        for entry in self._route(name):
            try:
                return await self._ask(entry, request, draft)
            except ModelError as error:
                failures.append(_report(entry, error))
        raise ModelError("\n".join(failures))

    async def prepare(self, name: str) -> str:
        """Do the slow work of a first call now. Returns the name of the model that is ready."""
        failures: list[str] = []
        for entry in self._route(name):
            try:
                if prepare := getattr(await self._open(entry), "prepare", None):
                    await prepare()
                return entry.model_name
            except ModelError as error:
                failures.append(_report(entry, error))
        raise ModelError("\n".join(failures))

    def priced(self, name: str) -> bool:
        """Whether a call has a known cost, whichever of the fallbacks answers it."""
        route = self._routes.get(name, [])
        return bool(route) and all(e.config and find_pricing(e.config) for e in route)

    async def aclose(self) -> None:
        await asyncio.gather(*(e.model.aclose() for e in self._entries.values() if e.model))

    def _follow(self, name: str | None) -> list[_Entry]:
        route: dict[str, _Entry] = {}
        while name in self._entries and name not in route:
            entry = route[name] = self._entries[name]
            name = entry.config.fallback if entry.config else None
        return list(route.values())

    def _route(self, name: str) -> list[_Entry]:
        if name in self._routes:
            return self._routes[name]
        raise ModelError(
            f'No model is named "{name}". {suggest(name, self._entries)} '
            f'Models are listed under "models" in {CONFIG_FILE}.'
        )

    async def _open(self, entry: _Entry) -> Model:
        if entry.config and not entry.opened:
            async with entry.opening:
                if not entry.opened:
                    # In a thread, because the imports behind these two take up to seconds.
                    if entry.model is None:
                        entry.model = await asyncio.to_thread(
                            open_adapter, entry.config, self._folder
                        )
                    entry.pricing = await asyncio.to_thread(find_pricing, entry.config)
                    entry.opened = True
        assert entry.model is not None
        return entry.model

    async def _ask(self, entry: _Entry, request: ModelRequest, draft: _Draft | None) -> ModelReply:
        reply = await _with_retries(await self._open(entry), request, draft)
        entry.failing = False
        reply.model = reply.model or entry.model_name
        if entry.pricing:
            reply.cost = entry.pricing(reply.input_tokens, reply.output_tokens)
        return reply


async def _with_retries(model: Model, request: ModelRequest, draft: _Draft | None) -> ModelReply:
    tries = 0
    while True:
        try:
            return await model.complete(request, draft.write if draft else None)
        except ModelError as error:
            tries += 1
            if draft:
                draft.reset()
            await asyncio.sleep(_wait_after(error, tries))


def _wait_after(error: ModelError, tries: int) -> float:
    """Seconds until the next try. Raises if there is to be none."""
    if not error.retry:
        raise error
    if tries == TRIES:
        raise ModelError(f"Tried {TRIES} times. {error}")
    if error.after is None:
        return FIRST_WAIT * 2.0 ** (tries - 1) * random.uniform(0.5, 1)
    if error.after > LONGEST_WAIT:
        raise ModelError(f"It asked for a wait of {error.after:.0f} seconds. {error}")
    # Runs that were refused together should not come back together.
    return error.after * random.uniform(1, 1.2)


def _report(entry: _Entry, error: ModelError) -> str:
    """Words a failure, and logs the first of a series, which a fallback would otherwise hide."""
    config = entry.config
    if config is None:
        return f'Model "{entry.name}" failed. {error}'
    cause = without_credentials(str(error), config)
    message = f'Model "{entry.name}" ({config.name}) failed. {cause}'
    if config.fallback and not entry.failing:
        log.warning('%s Its fallback is "%s".', message, config.fallback)
    entry.failing = True
    return message
