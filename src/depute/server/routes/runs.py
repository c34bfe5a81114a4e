from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response

from depute.app.outward import run_for
from depute.app.requests import RunRequest
from depute.app.workspace import Workspace
from depute.core.records import Page, Run, Status
from depute.engine.watching import Held
from depute.server.replies import reply
from depute.server.streams import EVENT_STREAM, event_stream
from depute.store.runs import RunFilter

Limit = Annotated[int, Query(ge=1, le=500)]

_IDEMPOTENCY_KEY = {"name": "Idempotency-Key", "in": "header", "schema": {"type": "string"}}


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    runs, gate = workspace.runs, workspace.gate

    @router.post(
        "/api/workflows/{id}/runs",
        response_model=Run,
        responses=EVENT_STREAM | {202: {"model": Run, "description": "Stored, and not waited for"}},
        openapi_extra={"parameters": [_IDEMPOTENCY_KEY]},
    )
    async def start_run(id: str, body: RunRequest, request: Request) -> Response:
        """Start a run. Hanging up does not cancel it."""
        who = request.user
        ticket = await gate.start(who, id, body, request.headers.get("idempotency-key"))
        if body.stream:
            return event_stream(request, await gate.events(who, ticket.run, since=ticket.since))
        try:
            run = await runs.result(ticket, wait=body.wait)
        except Held:  # it will go on, and an error would invite a second run
            run = await runs.get(ticket.run)
        return reply(run_for(who, run), 200 if body.wait and run.status != "running" else 202)

    @router.get("/api/runs", response_model=Page[Run])
    async def list_runs(
        request: Request,
        workflow: str | None = None,
        status: Status | None = None,
        parent: Annotated[str | None, Query(description='A run, or "none" for roots')] = None,
        conversation: str | None = None,
        since: datetime | None = None,
        cursor: str | None = None,
        limit: Limit = 50,
    ) -> Response:
        """Newest first, without their steps."""
        start = since.replace(tzinfo=since.tzinfo or UTC).timestamp() if since else None
        wanted = RunFilter(workflow or None, status, parent, conversation or None, start)
        return reply(await gate.search(request.user, wanted, cursor, limit))

    @router.get("/api/runs/{id}", response_model=Run)
    async def get_run(id: str, request: Request) -> Response:
        await gate.check_run(request.user, id)
        return reply(run_for(request.user, await runs.get(id)))

    @router.get("/api/runs/{id}/tree", response_model=Page[Run])
    async def get_run_tree(id: str) -> Response:
        """Every run of this run's tree, the root first."""
        return reply(Page(await runs.tree(id)))

    @router.post("/api/runs/{id}/cancel", response_model=Run)
    async def cancel_run(id: str, request: Request) -> Response:
        """Answers once the run has stopped, which waits for an effect in flight."""
        await gate.check_run(request.user, id)
        return reply(run_for(request.user, await runs.cancel(id)))

    @router.get("/api/runs/{id}/events", responses=EVENT_STREAM, response_class=Response)
    async def run_events(
        id: str, request: Request, last_event_id: Annotated[str | None, Header()] = None
    ) -> Response:
        """The events of the run and all below it, until it ends or waits."""
        await gate.check_run(request.user, id)
        return event_stream(request, await gate.events(request.user, id, last_event_id))
