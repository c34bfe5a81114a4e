"""Which workflows, runs, conversations and tasks a key reaches, and how much of each it sees."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import replace

from depute.app import outward
from depute.app.principal import Forbidden, Principal
from depute.app.requests import RunRequest
from depute.app.runs import Runs
from depute.app.shelf import Shelf
from depute.core.errors import NotFound
from depute.core.records import Page, Run, Task
from depute.core.values import Json, fingerprint, to_json
from depute.core.workflow import Workflow
from depute.engine import watching
from depute.engine.admission import Ticket
from depute.store import conversations, keys, runs
from depute.store.runs import RunFilter


class Gate:
    """What is closed to a key looks the same as what does not exist."""

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.library = runs.library
        self.database = runs.database

    async def published(self, who: Principal, id: str) -> Workflow:
        """A workflow that is open to the outside, and to this key."""
        closed = NotFound(f'There is no published workflow "{id}" that this key may start.')
        if who.workflows and id not in who.workflows:
            raise closed
        try:
            workflow = (await self.library.bundle(id, draft=False)).members[id].workflow
        except NotFound:
            raise closed from None  # its message names other workflows
        if workflow.header.internal:
            raise closed
        return workflow

    async def all_published(self, who: Principal) -> list[tuple[Workflow, float]]:
        """Each with the time that it was published."""

        def read(shelf: Shelf) -> list[tuple[Workflow, float]]:
            ids = (id for id in sorted(shelf.versions) if not who.workflows or id in who.workflows)
            latest = filter(None, map(shelf.version, ids))
            found = ((shelf.stored(v.workflow, v.hash), v.published_at) for v in latest)
            return [(workflow, at) for workflow, at in found if not workflow.header.internal]

        return await self.library.look(read)

    async def start(
        self,
        who: Principal,
        workflow: str,
        request: RunRequest,
        idempotency_key: str | None = None,
        history: Sequence[tuple[str, str]] = (),
    ) -> Ticket:
        if not who.is_staff:
            if request.draft:
                raise Forbidden("Only an admin or a builder may run a draft.")
            await self.published(who, workflow)
            request.ctx = who.settle("ctx", who.ctx, request.ctx)
        if grant := who.grant:
            name = who.settle("conversation", grant.conversation, request.conversation)
            request.conversation = name
            request.input = who.settle("input", grant.input, request.input)
            idempotency_key = idempotency_key and to_json([workflow, name, idempotency_key])
        return await self.runs.start(
            workflow, request, key_id=who.id, idempotency_key=idempotency_key, history=history
        )

    async def check_run(self, who: Principal, run_id: str) -> None:
        if who.is_staff:
            return
        row = await self.database.read(runs.get, run_id)
        if row.key_id != who.id or row.parent or not await self._is_granted(who, row.thread):
            raise NotFound(f'There is no run "{run_id}".')

    async def keeper(self, who: Principal, workflow: str, name: str, key: str | None) -> str:
        """The id of the key whose conversation is meant. A token is held to the one that it has."""
        if key and who.role != "admin":
            raise Forbidden('Only an admin may give "key". Leave it out of the request.')
        if key:
            return key if key == keys.ADMIN else (await self.database.read(keys.find, key)).id
        if not await self._is_granted(who, conversations.thread_id(who.id, workflow, name)):
            raise NotFound("There is no such conversation.")
        return who.id

    async def _is_granted(self, who: Principal, thread: str | None) -> bool:
        if (grant := who.grant) is None:
            return True
        if thread != conversations.thread_id(who.id, grant.workflow, grant.conversation):
            return False
        # The conversation may have been begun with another ctx since the token was made.
        kept = await self.database.read(conversations.context_of, thread)
        return kept is None or fingerprint(kept) == fingerprint(grant.ctx)

    async def search(
        self, who: Principal, wanted: RunFilter, cursor: str | None, limit: int
    ) -> Page[Run | Json]:
        if not who.is_staff:
            if wanted.parent not in (None, "none"):
                return Page([])
            wanted = replace(wanted, key_id=who.id, parent="none")
        page = await self.runs.search(wanted, cursor, limit)
        return Page([outward.run_for(who, run) for run in page.items], page.next)

    async def events(
        self, who: Principal, run_id: str, after: str | None = None, since: float = 0
    ) -> AsyncIterator[list[Json]]:
        if who.is_staff:
            return await self.runs.events(run_id, after, since)
        workflow = await self.workflow_of(run_id)
        bursts = await self.runs.events(run_id, after, since)
        return outward.events_for(who, run_id, workflow, bursts)

    async def workflow_of(self, root: str) -> Workflow:
        """As the run fixed it, whatever has been published since."""
        if tree := self.runs.engine.trees.get(root):
            return tree.fixed.workflow
        start = (await watching.journal_of(self.runs.engine, root)).entries[0]["start"]
        bundle = await self.library.stored_bundle(start["bundle"])
        return bundle.members[start["reference"]].workflow


def teams_for(who: Principal, asked: str | None) -> Sequence[str] | None:
    """The teams whose tasks to list. None is every task."""
    if asked:
        return [asked] if not who.teams or asked in who.teams else []
    return who.teams or None


def task_for(who: Principal, task: Task) -> Task:
    if who.teams and task.team not in who.teams:
        raise NotFound(f'There is no task "{task.id}".')
    return task
