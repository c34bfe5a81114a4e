"""Loads depute.yaml, .env and tools.py, and loads them again when they change."""

import asyncio
import io
import os
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

from dotenv import dotenv_values

from depute.app.files import read_text
from depute.core.chat import Model
from depute.core.config import CONFIG_FILE, ModelConfig, read_config
from depute.core.context import Harness
from depute.core.errors import CheckFailed, Problem
from depute.core.functions import MARK, Function, describe_function
from depute.core.values import digest
from depute.engine.environment import Loaded

TOOLS_FILE = "tools.py"
ENV_FILE = ".env"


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
        self._stamp: object = None

    @property
    def current(self) -> Loaded:
        if self._loaded is None:
            assert self.fault
            raise self.fault
        return self._loaded

    def variables(self) -> dict[str, str]:
        text = read_text(self.folder, ENV_FILE) if (self.folder / ENV_FILE).is_file() else ""
        found = dotenv_values(stream=io.StringIO(text), interpolate=False)
        return {name: value for name, value in found.items() if value is not None} | dict(
            os.environ
        )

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
            config = read_config(read_text(self.folder, CONFIG_FILE), self.variables())
            functions = self._functions()
        except CheckFailed as fault:
            self.fault = fault
            return None
        # An override needs no entry of its own in the file.
        extra = {name: ModelConfig(provider="local", name=name) for name in self._overrides}
        config = config.model_copy(update={"models": extra | config.models})
        replaced, self.fault = self._loaded, None
        self._loaded = Loaded(self.folder, config, functions, self._overrides, self.harness)
        return replaced

    def _functions(self) -> dict[str, Function]:
        source = read_text(self.folder, TOOLS_FILE) if (self.folder / TOOLS_FILE).exists() else ""
        if source != self._tools[0]:
            self._tools = source, _load_tools(self.folder / TOOLS_FILE, source)
        return self._tools[1]

    async def aclose(self) -> None:
        if self._loaded:
            await self._loaded.aclose()


def _load_tools(path: Path, source: str) -> dict[str, Function]:
    """Runs the source itself, because an import may serve stale bytecode after a quick edit."""
    module = ModuleType(f"depute_tools_{digest(str(path), 4)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # tools.py may import the files beside it
    try:
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", 1)
        raise _fault(f"It raised {type(error).__name__}: {error}", line) from error
    marked = {k: v for k, v in vars(module).items() if isinstance(getattr(v, MARK, None), bool)}
    functions = {}
    for name, function in marked.items():
        try:
            functions[name] = describe_function(function)
        except Exception as error:
            message = f'"{name}" cannot be a tool: {str(error).splitlines()[0]}'
            raise _fault(message, function.__code__.co_firstlineno) from error
    return functions


def _fault(message: str, line: int | None) -> CheckFailed:
    return CheckFailed(f"{TOOLS_FILE} cannot be used:", [Problem(message, TOOLS_FILE, line or 1)])
