"""A workspace folder, opened: the one facade behind the server, the commands and Python."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

from depute.app.access import Access
from depute.app.conversations import Conversations
from depute.app.editing import Editing
from depute.app.inbox import Inbox
from depute.app.library import Library
from depute.app.requests import RunRequest, TaskAnswer, parse
from depute.app.runs import Runs
from depute.app.settings import Settings
from depute.app.webhooks import Webhooks
from depute.core.chat import Model, ModelError
from depute.core.config import CONFIG_FILE
from depute.core.errors import DeputeError, NotFound, Problem, Unavailable
from depute.core.records import Run, Task
from depute.core.values import Json
from depute.engine.admission import Ticket
from depute.engine.bundle import Bundle
from depute.engine.engine import Engine
from depute.engine.environment import Loaded
from depute.store.database import Database
from depute.store.owners import Presence, is_held
from depute.store.versions import Version

STATE_FOLDER = ".depute"
REFRESH_SECONDS = 0.25

log = logging.getLogger(__name__)


class RunOptions(TypedDict, total=False):
    input: Json | None
    ctx: Json | None
    conversation: str | None
    draft: bool
    idempotency_key: str | None


class Workspace:
    """Use it as `async with Workspace(folder) as workspace`.

    `models` replaces entries of depute.yaml by name. With `resume`, it goes on with any run that
    a dead process left or a person has answered; by default it does so unless a server is running.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        models: Mapping[str, Model] | None = None,
        resume: bool | None = None,
    ) -> None:
        self.folder = Path(folder).absolute()
        self.state = self.folder / STATE_FOLDER
        self.server_lock = self.state / "server.lock"
        self.settings = Settings(self.folder, models or {})
        self._resume = resume
        self._retired: list[Loaded] = []

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self.prepare_folder()
            presence = Presence(self.state / "processes")
            stack.callback(presence.leave)
            await asyncio.to_thread(self.settings.load)
            stack.push_async_callback(self._close_settings)
            resumes = not self.is_served() if self._resume is None else self._resume
            if self.settings.fault and self._resume is not False:
                raise self.settings.fault
            self.database = Database(self.state / "depute.db")
            stack.push_async_callback(self.database.close)
            await self.database.open()
            self.workflows = Library(self.database, self.settings)
            await self.workflows.refresh()
            await stack.enter_async_context(Webhooks(self.database, self.settings))
            self.engine = Engine(self.database, presence, self._fixed_to, resumes)
            stack.push_async_callback(self.engine.close)
            self.runs = Runs(self.engine, self.workflows)
            self.conversations = Conversations(self.runs)
            self.tasks = Inbox(self.engine)
            self.access = Access(self.database, self.settings)
            self.editing = Editing(self.workflows)
            stack.callback(asyncio.create_task(self._keep_fresh()).cancel)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._stack.aclose()

    async def run(
        self, workflow: str, message: str = "", *, wait: bool = True, **options: Unpack[RunOptions]
    ) -> Run:
        """The run once it ends or waits; without `wait`, as soon as it is on disk."""
        return await self.runs.result(await self._start(workflow, message, **options), wait=wait)

    async def stream(
        self, workflow: str, message: str = "", **options: Unpack[RunOptions]
    ) -> AsyncIterator[Json]:
        """Start a run, and yield its events until it ends or waits."""
        ticket = await self._start(workflow, message, stream=True, **options)
        async for burst in await self.runs.events(ticket.run, since=ticket.since):
            for event in burst:
                yield event

    async def _start(self, workflow: str, message: str, **options: Any) -> Ticket:
        key = options.pop("idempotency_key", None)
        request = parse(RunRequest, {"message": message, **options})
        return await self.runs.start(workflow, request, idempotency_key=key)

    async def answer(
        self,
        task: str,
        decision: str,
        reply: str = "",
        values: Json | None = None,
        by: str = "admin",
    ) -> Task:
        given = parse(TaskAnswer, {"decision": decision, "reply": reply, "values": values})
        return await self.tasks.answer(task, given, by)

    async def check(self, *workflows: str) -> list[Problem]:
        await self.reload()
        return await self.workflows.check(*workflows)

    async def publish(self, *workflows: str) -> list[Version]:
        await self.reload()
        if self.settings.fault:
            raise self.settings.fault
        return await self.workflows.publish(*workflows)

    async def prepare_model(self, name: str) -> str:
        """Download and load a local model now. Returns the model that will answer."""
        try:
            return await self.settings.current.models.prepare(name)
        except ModelError as error:
            raise Unavailable(str(error)) from None

    def is_served(self) -> bool:
        return is_held(self.server_lock)

    async def reload(self) -> None:
        """Take up changes to depute.yaml, .env and tools.py. Runs in progress keep the old ones."""
        async with self.settings.loading:
            if self.settings.is_stale():
                if replaced := await asyncio.to_thread(self.settings.load):
                    self._retired.append(replaced)
                if self.settings.fault:
                    log.warning("%s\nThe last good settings stay in use.", self.settings.fault)

    def prepare_folder(self) -> None:
        if not (self.folder / CONFIG_FILE).is_file():
            raise NotFound(f'{self.folder} has no {CONFIG_FILE}. Make one with "depute init".')
        try:
            self.state.mkdir(mode=0o700, exist_ok=True)
            if not (ignore := self.state / ".gitignore").exists():
                ignore.write_text("*\n")
        except OSError as error:
            raise Unavailable(f"Depute cannot write to {self.state}: {error.strerror}.") from None

    async def _fixed_to(self, bundle: str) -> tuple[Bundle, Loaded]:
        return await self.workflows.stored_bundle(bundle), self.settings.current

    async def _keep_fresh(self) -> None:
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            try:
                await self._close_retired()
                await self.reload()
                await self.workflows.refresh()
            except (DeputeError, OSError) as error:
                log.error("Could not look for changes: %s", error)

    async def _close_retired(self) -> None:
        for env in list(self._retired):
            if not self.engine.uses(env):
                self._retired.remove(env)
                await env.aclose()

    async def _close_settings(self) -> None:
        for env in self._retired:
            await env.aclose()
        await self.settings.aclose()
