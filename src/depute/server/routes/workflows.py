from fastapi import APIRouter, Response

from depute.app import kinds, views
from depute.app.workspace import Workspace
from depute.core.records import Page
from depute.core.values import Json
from depute.server.replies import reply


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    look = workspace.workflows.look

    @router.get("/api/kinds", response_model=Page[kinds.Kind])
    async def list_kinds() -> Response:
        """Every node kind, with its ports and the JSON Schema of its fields."""
        return reply(Page(kinds.kinds()))

    @router.get("/api/workflows", response_model=Page[views.Listed])
    async def list_workflows() -> Response:
        return reply(Page(await look(views.list_workflows)))

    @router.get("/api/workflows/{id}/graphs/{hash}", response_model=views.Graph)
    async def get_graph(id: str, hash: str) -> Response:
        """The workflow as a run or a version fixed it."""
        return reply(await look(views.stored_graph, id, hash))

    # Text editors fetch these with no key. They hold nothing of the workspace.
    @router.get("/schemas/workflow.json", openapi_extra={"security": []})
    async def workflow_schema() -> Json:
        return kinds.workflow_schema()

    @router.get("/schemas/depute.json", openapi_extra={"security": []})
    async def config_schema() -> Json:
        return kinds.config_schema()
