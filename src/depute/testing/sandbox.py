"""A workspace for tests, in which nothing is kept and no effect is made."""

import os
from collections.abc import Mapping
from typing import Any, Unpack

from depute.app.files import read_text
from depute.app.options import RunOptions
from depute.app.settings import Settings
from depute.app.workspace import Workspace
from depute.core.chat import Model, ModelReply
from depute.core.config import CONFIG_FILE, Config, read_config
from depute.core.records import Run
from depute.core.values import to_json
from depute.core.variables import REFERENCE
from depute.core.yamlfile import read_yaml
from depute.engine.admission import Ticket
from depute.testing.bench import Asked, Bench, Called, real_models

UNSET = "https://unset.invalid"  # fits a key, a name and an address alike, and is never used


class Sandbox(Workspace):
    """A temporary workspace that runs the drafts, with `model` in place of every model.

    `mock` gives tools, by name and at any depth, a result, a function of the payload, or an
    exception to fail with. A tool with an effect that is not mocked fails the test, and so do a
    script that runs out and an `assert` in a script or a mock.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        model: Model | None = None,
        *,
        mock: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(folder, temporary=True)

        async def given_model(asked: Asked) -> ModelReply:
            assert model
            return await model.complete(asked.request, asked.sink.write if asked.sink else None)

        self.settings = _Settings(self.folder, {"default": model} if model else {})
        self.settings.unused = ("notify", "models") if model else ("notify",)
        self.settings.harness = self.bench = Bench(
            given_model if model else real_models, mock or {}
        )

    @property
    def calls(self) -> list[Called]:
        """The tools that were called, mocked or not, in the order that they began."""
        return list(self.bench.calls.values())

    async def _start(self, workflow: str, message: str, **options: Any) -> Ticket:
        return await super()._start(workflow, message, **{"draft": True, **options})

    async def run(
        self, workflow: str, message: str = "", *, wait: bool = True, **options: Unpack[RunOptions]
    ) -> Run:
        run = await super().run(workflow, message, wait=wait, **options)
        self._raise_fault()
        return run

    async def wait(self, run: str) -> Run:
        ended = await super().wait(run)
        self._raise_fault()
        return ended

    async def __aexit__(self, *error: object) -> None:
        await super().__aexit__(*error)
        if not any(error):
            self._raise_fault()

    def _raise_fault(self) -> None:
        fault, self.bench.fault = self.bench.fault, None
        if fault:
            raise fault


class _Settings(Settings):
    """Does without the variables that only unused parts of depute.yaml need, as CI has no keys."""

    unused: tuple[str, ...] = ()

    def variables(self) -> dict[str, str]:
        spare, needed = set[str](), set[str]()
        for part, names in self._names().items():
            (spare if part in self.unused else needed).update(names)
        return dict.fromkeys(spare - needed, UNSET) | super().variables()

    def _config(self) -> Config:
        """The database is read only for pinned versions, so tests do without it where they must."""
        variables = self.variables()
        named = set(self._names().get("database", ())) <= variables.keys()
        without = ("temporal",) if named else ("temporal", "database")
        return read_config(read_text(self.folder, CONFIG_FILE), variables, without)

    def _names(self) -> dict[str, list[str]]:
        data = read_yaml(read_text(self.folder, CONFIG_FILE), CONFIG_FILE).data
        parts = data.items() if isinstance(data, dict) else ()
        return {part: REFERENCE.findall(to_json(value)) for part, value in parts}
