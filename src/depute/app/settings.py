"""Loads depute.yaml, .env and tools.py, and loads them again when they change."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from weakref import WeakSet

from depute.app.env_file import ENV_FILE, read_variables
from depute.app.exports import export, process_environment
from depute.app.files import read_text
from depute.app.tools_file import TOOLS_FILE, load_tools
from depute.core.chat import Model
from depute.core.config import CONFIG_FILE, Config, ModelConfig, Variable, read_config
from depute.core.context import Harness
from depute.core.errors import CheckFailed
from depute.core.functions import Function
from depute.core.secrets import Scrubber
from depute.core.values import digest
from depute.engine.environment import Loaded

_CREDENTIAL = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.I)


class Settings:
    """Holds the last good load. `fault` is what is wrong with the files as they are now."""

    def __init__(self, folder: Path, overrides: Mapping[str, Model]) -> None:
        self.folder = folder
        self.fault: CheckFailed | None = None
        self.loading = asyncio.Lock()
        self.harness: Harness | None = None
        self._overrides = overrides
        self._loaded: Loaded | None = None
        self._tools: tuple[str, dict[str, Function]] = ("", {})
        self._exported: dict[str, str] = {}
        self._stamp: object = None
        self._scrubbers: WeakSet[Scrubber] = WeakSet()  # of the loads that runs may still use

    @property
    def current(self) -> Loaded:
        if self._loaded is None:
            assert self.fault
            raise self.fault
        return self._loaded

    def variables(self) -> dict[str, str]:
        return self._dotenv() | process_environment()

    def _dotenv(self) -> dict[str, str]:
        return read_variables(self._optional(ENV_FILE))

    def _optional(self, name: str) -> str:
        return read_text(self.folder, name) if (self.folder / name).is_file() else ""

    def tools_hash(self) -> str:
        return digest(self._tools[0], 6)

    def is_stale(self) -> bool:
        return self._stamps() != self._stamp

    def _stamps(self) -> object:
        paths = (self.folder / name for name in (CONFIG_FILE, ENV_FILE, TOOLS_FILE))
        stats = (path.stat() for path in paths if path.exists())
        return [(stat.st_mtime_ns, stat.st_size, stat.st_ino) for stat in stats]

    def load(self) -> Loaded | None:
        """Returns the load that this one replaces, for the caller to close when it is idle."""
        self._stamp = self._stamps()
        try:
            config = self._config()
            source = self._optional(TOOLS_FILE)
            config.variables.extend(self._credentials_of_tools(source))
            for scrubber in self._scrubbers:  # their tools are about to see the new .env
                scrubber.learn(config)
            functions = self._functions(source, Scrubber(config))
        except CheckFailed as fault:
            self.fault = fault
            return None
        # An override needs no entry of its own in the file.
        extra = {name: ModelConfig(provider="local", name=name) for name in self._overrides}
        config = config.model_copy(update={"models": extra | config.models})
        replaced, self.fault = self._loaded, None
        self._loaded = Loaded(self.folder, config, functions, self._overrides, self.harness)
        self._scrubbers.add(self._loaded.scrubber)
        return replaced

    def _config(self) -> Config:
        return read_config(read_text(self.folder, CONFIG_FILE), self.variables())

    def _credentials_of_tools(self, source: str) -> Iterator[Variable]:
        """A Python tool finds its own keys, and an exception may well quote one."""
        own = process_environment()
        named = [(name, own.get(name, "")) for name in set(re.findall(r"\w+", source))]
        for name, value in (*self._dotenv().items(), *named):
            if value and (_CREDENTIAL.search(name) or "://" in value):
                yield Variable(name, value, ())

    def _functions(self, source: str, scrubber: Scrubber) -> dict[str, Function]:
        """tools.py may read a variable as it loads, so a new .env loads it again too."""
        export(self, self.folder, values := self._dotenv())
        if (source, values) != (self._tools[0], self._exported):
            self._tools = source, load_tools(self.folder / TOOLS_FILE, source, scrubber)
            self._exported = values
        return self._tools[1]

    async def aclose(self) -> None:
        export(self, self.folder, {})
        if self._loaded:
            await self._loaded.aclose()
