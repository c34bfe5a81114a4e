"""Starting, watching, listing and cancelling runs."""

from collections.abc import AsyncIterator, Sequence

from sqlalchemy import Connection

from depute.app.library import Library
from depute.app.requests import RunRequest
from depute.core.errors import DeputeError
from depute.core.records import ENDED, Page, Run, root_of
from depute.core.values import Json, fingerprint
from depute.engine import watching
from depute.engine.admission import Entry, Ticket
from depute.engine.engine import Engine, new_run_id
from depute.engine.events import Cursor
from depute.engine.signals import CANCELLED
from depute.engine.start import UNLIMITED_DEPTH, Start, run_started
from depute.store import conversations, runs, tasks
from depute.store.keys import ADMIN
from depute.store.runs import RunFilter


class Runs:
    def __init__(self, engine: Engine, library: Library) -> None:
        self.engine = engine
        self.library = library
        self.database = engine.database

    async def start(
        self,
        workflow: str,
        request: RunRequest,
        *,
        key_id: str = ADMIN,
        idempotency_key: str | None = None,
        history: Sequence[tuple[str, str]] = (),
    ) -> Ticket:
        """The run is not on disk yet: `result` and `events` see to that before they answer."""
        bundle = await self.library.bundle(workflow, draft=request.draft)
        fixed, name = bundle.members[workflow], request.conversation
        start: Start = {
            "bundle": bundle.hash,
            "reference": workflow,
            "ctx": request.ctx or {},
            "key_id": key_id,
            "thread": conversations.thread_id(key_id, workflow, name) if name else None,
            "depth": UNLIMITED_DEPTH,
        }
        if history:
            start["history"] = list(history)
        if self.engine.summon:
            start["tools"], start["streams"] = self.library.settings.tools_hash(), request.stream
        input, refusal = request.input or {}, None
        try:
            input = fixed.workflow.form.conform(input) if fixed.workflow.form else input
        except ValueError as error:
            refusal = DeputeError(f'The input does not fit "{fixed.workflow.name}". {error}')
        first = run_started(new_run_id(), fixed, request.message or "", input, name)
        repeat = None
        if idempotency_key:
            body = [workflow, request.model_dump(exclude={"wait", "stream"}), history]
            repeat = fingerprint([key_id, idempotency_key]), fingerprint(body)
        entry = Entry(first | {"start": start}, request.ctx, repeat, refusal)
        return await self.engine.start(entry, bundle, self.library.settings.current, request.stream)

    async def result(self, ticket: Ticket, *, wait: bool = True) -> Run:
        return await (watching.settled(self.engine, ticket.run) if wait else self.get(ticket.run))

    async def get(self, run_id: str) -> Run:
        return (await watching.journal_of(self.engine, run_id)).runs[run_id]

    async def tree(self, run_id: str) -> list[Run]:
        """Every run of this run's tree, the root first."""
        return list((await watching.journal_of(self.engine, run_id)).runs.values())

    async def events(
        self, run_id: str, after: str | None = None, since: float = 0, *, streams: bool = True
    ) -> AsyncIterator[list[Json]]:
        """Bursts of events, until the run ends or waits. A wrong argument raises before any."""
        cursor = Cursor(run_id, after, since)
        if tree := self.engine.trees.get(run_id):
            await watching.stored_soon(tree)
        else:
            await self.get(run_id)
        return watching.events(self.engine, cursor, run_id, streams=streams, held=tree)

    async def search(
        self, wanted: RunFilter | None = None, cursor: str | None = None, limit: int = 50
    ) -> Page[Run]:
        return await self.database.read(runs.search, wanted or RunFilter(), cursor, limit)

    async def cancel(self, run_id: str) -> Run:
        """Returns once the run has stopped, which waits for an effect in flight."""
        if (tree := self.engine.trees.get(root_of(run_id))) and run_id in tree.live:
            tree.live[run_id].stop(CANCELLED)  # at once, so that nothing starts during the write
        if (await self.get(run_id)).status not in ENDED:
            await self.database.write(_cancel, run_id)
            self.engine.want(run_id)
        return await watching.settled(self.engine, run_id)

    async def idle(self, run_id: str) -> None:
        """Wait until the run, its jobs and their follow-up turns have all ended or are waiting."""
        self.engine.want(run_id)
        await watching.settled(self.engine, root_of(run_id))
        while not self.engine.stopping and (
            moving := await self.database.read(runs.moving_with, run_id)
        ):
            for id in moving:
                self.engine.setbacks.raise_if_stuck(id)
            await self.engine.lookout.next_look()


def _cancel(connection: Connection, run_id: str) -> None:
    tasks.close(connection, runs.cancel(connection, run_id))
