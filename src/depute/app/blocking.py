"""The workspace for code with no await: scripts, notebooks and threaded servers."""

import asyncio
import os
import threading
from collections.abc import Coroutine, Iterator, Mapping
from concurrent.futures import Future, wait
from typing import Any, Self, TypeVar, Unpack

from depute.app.options import Decision, Event, RunOptions
from depute.app.workspace import Workspace
from depute.core.chat import Model
from depute.core.errors import DeputeError, Problem
from depute.core.records import Run, Task
from depute.core.values import Json
from depute.engine.admission import Ticket
from depute.store.versions import Version

T = TypeVar("T")

WAKE_SECONDS = 0.2  # a wait without a limit does not notice a notebook's interrupt


class BlockingWorkspace:
    """A `Workspace` that is open as soon as it is made. Close it, or use it in a `with`.

    It runs on a thread of its own, so it also works where an event loop is running already.
    Ctrl-C cancels the run that is being waited for.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        models: Mapping[str, Model] | None = None,
        resume: bool | None = None,
        temporary: bool | None = None,
    ) -> None:
        self._workspace = Workspace(folder, models=models, resume=resume, temporary=temporary)
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._closed: Future[None] = Future()
        opened: Future[None] = Future()
        self._thread = threading.Thread(target=self._host, args=[opened], daemon=True)
        self._thread.start()
        try:
            _result(opened)
        except KeyboardInterrupt:
            self.close()
            raise

    def _host(self, opened: Future[None]) -> None:
        async def hold_open() -> None:
            async with self._workspace:
                opened.set_result(None)
                await self._closing.wait()

        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(hold_open())
        except BaseException as error:
            if not opened.done():
                opened.set_exception(error)
            self._closed.set_exception(error)
        else:
            self._closed.set_result(None)

    def close(self) -> None:
        """Effects in flight finish. Unfinished runs go on when the workspace is next opened."""
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._closing.set)
            _result(self._closed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def run(
        self, workflow: str, message: str = "", *, wait: bool = True, **options: Unpack[RunOptions]
    ) -> Run:
        """The run once it ends or waits; without `wait`, as soon as it is on disk."""
        starting = self._submit(self._workspace._start(workflow, message, **options))
        try:
            ticket = _result(starting)
            return self._do(self._workspace.runs.result(ticket, wait=wait))
        except KeyboardInterrupt:
            self._cancel_started(starting)
            raise

    def stream(
        self, workflow: str, message: str = "", **options: Unpack[RunOptions]
    ) -> Iterator[Event]:
        """Start a run, and yield its events until it ends or waits."""
        starting = self._submit(
            self._workspace._start(workflow, message, **{**options, "stream": True})
        )
        try:
            events = self._workspace._events(_result(starting))

            async def following() -> Event | None:
                return await anext(events, None)

            while event := self._do(following()):
                yield event
        except KeyboardInterrupt:
            self._cancel_started(starting)
            raise

    def get(self, run: str) -> Run:
        return self._do(self._workspace.get(run))

    def wait(self, run: str) -> Run:
        return self._do(self._workspace.wait(run))

    def cancel(self, run: str) -> Run:
        return self._do(self._workspace.cancel(run))

    def open_tasks(self) -> list[Task]:
        return self._do(self._workspace.open_tasks())

    def answer(
        self,
        task: str,
        decision: Decision,
        reply: str = "",
        values: Json | None = None,
        by: str = "admin",
    ) -> Task:
        return self._do(self._workspace.answer(task, decision, reply, values, by))

    def check(self, *workflows: str) -> list[Problem]:
        return self._do(self._workspace.check(*workflows))

    def publish(self, *workflows: str) -> list[Version]:
        return self._do(self._workspace.publish(*workflows))

    def _cancel_started(self, starting: Future[Ticket]) -> None:
        """Or the run would go on behind the user's back."""
        if starting.exception() is None:
            self.cancel(starting.result().run)

    def _do(self, work: Coroutine[Any, Any, T]) -> T:
        future = self._submit(work)
        try:
            return _result(future)
        finally:
            future.cancel()

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        if self._closing.is_set():
            fault = "This workspace is closed. Make a new depute.BlockingWorkspace."
        elif threading.current_thread() is self._thread:
            fault = "An async tool cannot block on its own workspace. Make the tool a plain def."
        else:
            return asyncio.run_coroutine_threadsafe(work, self._loop)
        work.close()
        raise DeputeError(fault)


def _result(future: Future[T]) -> T:
    while not future.done():
        wait([future], WAKE_SECONDS)
    return future.result()
