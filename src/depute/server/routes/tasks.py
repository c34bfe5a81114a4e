from fastapi import APIRouter, Request, Response

from depute.app.gate import task_for, teams_for
from depute.app.requests import TaskAnswer
from depute.app.workspace import Workspace
from depute.core.records import Page, Task, TaskStatus
from depute.server.replies import reply
from depute.server.routes.runs import Limit


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    tasks = workspace.tasks

    @router.get("/api/tasks", response_model=Page[Task])
    async def list_tasks(
        request: Request,
        status: TaskStatus = "open",
        team: str | None = None,
        cursor: str | None = None,
        limit: Limit = 50,
    ) -> Response:
        """Open tasks oldest first, and others newest first."""
        return reply(await tasks.search(status, teams_for(request.user, team), cursor, limit))

    @router.get("/api/tasks/{id}", response_model=Task)
    async def get_task(id: str, request: Request) -> Response:
        return reply(task_for(request.user, await tasks.get(id)))

    @router.post("/api/tasks/{id}", response_model=Task)
    async def answer_task(id: str, body: TaskAnswer, request: Request) -> Response:
        """A task is answered once. A second answer gets 409."""
        task_for(request.user, await tasks.get(id))
        return reply(await tasks.answer(id, body, by=request.user.name))
