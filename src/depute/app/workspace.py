"""A workspace folder, opened: the one facade behind the server, the commands and Python."""

import asyncio
import os
from collections.abc import AsyncGenerator, Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self, Unpack, cast

from depute.app.access import Access
from depute.app.conversations import Conversations
from depute.app.editing import Editing
from depute.app.files import writing
from depute.app.gate import Gate
from depute.app.inbox import Inbox
from depute.app.keys import Keys
from depute.app.library import Library
from depute.app.options import Decision, Event, RunOptions
from depute.app.reloading import Reloader
from depute.app.requests import RunRequest, TaskAnswer, parse
from depute.app.runs import Runs
from depute.app.settings import Settings
from depute.app.storage import (
    DATABASE_FILE,
    SERVER_LOCK,
    STATE_FOLDER,
    address_in,
    join_others,
    open_store,
    prepare_state,
)
from depute.app.temporary import copy_published
from depute.app.tracing import tracing
from depute.app.webhooks import Webhooks
from depute.core.chat import Model, ModelError
from depute.core.errors import DeputeError, Problem, Unavailable
from depute.core.records import Run, Task
from depute.core.values import Json, plain
from depute.engine.admission import Ticket
from depute.engine.bundle import Bundle
from depute.engine.engine import Engine
from depute.engine.environment import Loaded
from depute.store.owners import is_held
from depute.store.versions import Version

NOT_OPEN = (
    'This workspace is not open. Use it inside "async with depute.Workspace(folder) as workspace", '
    "or use depute.BlockingWorkspace where there is no await."
)


class Workspace:
    """Use it as `async with Workspace(folder) as workspace`.

    `models` replaces entries of depute.yaml by name. With `resume`, it goes on with any run that
    a dead process left or a person has answered; by default it does so unless a server is running.

    A `temporary` one starts with the published versions and no runs, sends no webhooks or spans,
    and keeps nothing. That is the default with a scripted model, which must not answer real runs.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        models: Mapping[str, Model] | None = None,
        resume: bool | None = None,
        temporary: bool | None = None,
    ) -> None:
        self.folder = Path(folder).absolute()
        self.state = self.folder / STATE_FOLDER
        self.settings = Settings(self.folder, models or {})
        scripted = any(getattr(model, "scripted", False) for model in (models or {}).values())
        self.temporary = scripted if temporary is None else temporary
        self._resume = resume
        self._loop: asyncio.AbstractEventLoop | None = None  # while it is open

    async def __aenter__(self) -> Self:
        if self._loop:
            raise DeputeError("This workspace is open already. Share it, or make another.")
        async with AsyncExitStack() as stack:
            if self.temporary:
                with writing("a temporary folder"):
                    self.state = Path(stack.enter_context(TemporaryDirectory(None, "depute-")))
            prepare_state(self.folder, self.state)
            self._reloader = await stack.enter_async_context(Reloader(self.settings))
            if self.settings.fault and self._resume is not False:
                raise self.settings.fault
            await self._start_engine(stack)
            self.runs = Runs(self.engine, self.workflows)
            self.conversations = Conversations(self.runs)
            self.tasks = Inbox(self.engine)
            self.access = Access(self.database, self.settings)
            self.keys = Keys(self.access, self.workflows)
            self.gate = Gate(self.runs)
            self.editing = Editing(self.workflows)
            watching = self._reloader.watch(self.engine, self.workflows)
            stack.callback(asyncio.create_task(watching).cancel)
            self._stack, self._loop = stack.pop_all(), asyncio.get_running_loop()
        return self

    async def _start_engine(self, stack: AsyncExitStack) -> None:
        resumes = not self.is_served() if self._resume is None else self._resume
        address = address_in(self.settings)
        own = None if self.temporary else address
        self.database, presence = await open_store(stack, self.state, own)
        observer = None
        if self.temporary:
            await copy_published(self.folder / STATE_FOLDER / DATABASE_FILE, address, self.database)
        else:
            await stack.enter_async_context(Webhooks(self.database, self.settings))
            observer = await stack.enter_async_context(tracing(self.settings))
        self.workflows = Library(self.database, self.settings)
        await self.workflows.refresh()
        self.engine = Engine(self.database, presence, self._fixed_to, resumes)
        self.engine.observer = observer
        stack.push_async_callback(self.engine.close)
        self.dispatcher = await join_others(stack, self.engine, self.settings) if own else None

    async def _fixed_to(self, bundle: str) -> tuple[Bundle, Loaded]:
        return await self.workflows.stored_bundle(bundle), self.settings.current

    async def __aexit__(self, *error: object) -> None:
        self._loop = None
        await self._stack.aclose()

    if not TYPE_CHECKING:  # so that a type checker still finds both mistakes

        def __enter__(self):
            raise DeputeError(NOT_OPEN)

        def __exit__(self, *error): ...

        def __getattr__(self, name):
            hint = "" if vars(self).get("_loop") else f" {NOT_OPEN}"
            raise AttributeError(f'A workspace has no "{name}".{hint}')

    def _require_open(self) -> None:
        if self._loop is None:
            raise DeputeError(NOT_OPEN)
        if self._loop is not asyncio.get_running_loop():
            raise DeputeError("This workspace was opened on another event loop. Open one here.")

    async def run(
        self, workflow: str, message: str = "", *, wait: bool = True, **options: Unpack[RunOptions]
    ) -> Run:
        """The run once it ends or waits; without `wait`, as soon as it is on disk."""
        ticket = await self._start(workflow, message, **options)
        return await self.runs.result(ticket, wait=wait)

    async def stream(
        self, workflow: str, message: str = "", **options: Unpack[RunOptions]
    ) -> AsyncGenerator[Event, None]:
        """Start a run, and yield its events until it ends or waits."""
        ticket = await self._start(workflow, message, **{**options, "stream": True})
        async for event in self._events(ticket):
            yield event

    async def _events(self, ticket: Ticket) -> AsyncGenerator[Event, None]:
        async for burst in await self.runs.events(ticket.run, since=ticket.since):
            for event in burst:
                yield cast(Event, plain(event))  # a copy, since the run goes on using its values

    async def _start(self, workflow: str, message: str, **options: Any) -> Ticket:
        self._require_open()
        key = options.pop("idempotency_key", None)
        request = parse(RunRequest, {"message": message, **options})
        return await self.runs.start(workflow, request, idempotency_key=key)

    async def get(self, run: str) -> Run:
        """A run, a child or a job, as it stands."""
        self._require_open()
        return await self.runs.get(run)

    async def wait(self, run: str) -> Run:
        """The run once it, its jobs and their follow-up turns have all ended or are waiting."""
        await self.get(run)
        await self.runs.idle(run)
        return await self.get(run)

    async def cancel(self, run: str) -> Run:
        """Returns once the run has stopped, which waits for an effect in flight."""
        self._require_open()
        return await self.runs.cancel(run)

    async def open_tasks(self) -> list[Task]:
        """Oldest first."""
        self._require_open()
        found = (page := await self.tasks.search()).items
        while page.next:
            found += (page := await self.tasks.search(cursor=page.next)).items
        return found

    async def answer(
        self,
        task: str,
        decision: Decision,
        reply: str = "",
        values: Json | None = None,
        by: str = "admin",
    ) -> Task:
        """Returns once the answer is on disk. The run goes on by itself."""
        self._require_open()
        given = parse(TaskAnswer, {"decision": decision, "reply": reply, "values": values})
        return await self.tasks.answer(task, given, by)

    async def check(self, *workflows: str) -> list[Problem]:
        self._require_open()
        await self.reload()
        return await self.workflows.check(*workflows)

    async def publish(self, *workflows: str) -> list[Version]:
        self._require_open()
        await self.reload(strictly=True)
        return await self.workflows.publish(*workflows)

    async def prepare_model(self, name: str) -> str:
        """Download and load a local model now. Returns the model that will answer."""
        try:
            return await self.settings.current.models.prepare(name)
        except ModelError as error:
            raise Unavailable(str(error)) from None

    def is_served(self) -> bool:
        with writing(self.state):
            return is_held(self.state / SERVER_LOCK)

    async def reload(self, *, strictly: bool = False) -> None:
        """Take up changes to depute.yaml, .env and tools.py. Runs in progress keep the old ones.

        Files that do not load leave the last good settings in use, and `strictly` also raise.
        """
        await self._reloader.reload()
        if strictly and self.settings.fault:
            raise self.settings.fault
