"""The HTTP application over an open workspace."""

from importlib.metadata import version

from fastapi import FastAPI

from depute.app.workspace import Workspace
from depute.core.values import Json
from depute.server import studio
from depute.server.guard import Guard
from depute.server.replies import ErrorReply, handle_errors
from depute.server.routes import conversations, editing, runs, settings, tasks, versions, workflows

ROUTES = (runs, conversations, tasks, workflows, editing, versions, settings, studio)


class _App(FastAPI):
    def openapi(self) -> Json:
        """The guard checks keys outside the routes, so the routes do not declare them."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
        document["paths"]["/healthz"]["get"]["security"] = []
        return document


def create_app(workspace: Workspace) -> FastAPI:
    app = _App(
        title="Depute",
        version=version("depute"),
        docs_url=None,  # those pages load scripts from another host
        redoc_url=None,
        responses={"4XX": {"model": ErrorReply}},
        generate_unique_id_function=lambda route: route.name,
    )
    for module in ROUTES:
        module.add_routes(app.router, workspace)

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    handle_errors(app)
    app.add_middleware(Guard, access=workspace.access)
    return app
