"""The HTTP application over an open workspace."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from types import ModuleType
from typing import Any

from fastapi import FastAPI

from depute.app.workspace import Workspace
from depute.core.values import Json
from depute.server import studio
from depute.server.bodies import Route
from depute.server.guard import Guard
from depute.server.replies import ErrorReply, handle_errors
from depute.server.routes import (
    completions,
    conversations,
    editing,
    health,
    keys,
    mcp,
    runs,
    settings,
    tasks,
    tests,
    versions,
    workflows,
)

ROUTES = (
    runs,
    completions,
    mcp,
    keys,
    conversations,
    tasks,
    workflows,
    editing,
    versions,
    settings,
    tests,
    health,
    studio,
)


class _App(FastAPI):
    def openapi(self) -> Json:
        """The guard checks keys outside the routes, so the routes do not declare them."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}]
        document["paths"]["/healthz"]["get"]["security"] = []
        return document


@asynccontextmanager
async def _lifespan(workspace: Workspace, app: FastAPI) -> AsyncIterator[None]:
    tasks: list[asyncio.Task[None]] = []

    def in_background(work: Coroutine[Any, Any, None]) -> None:
        tasks.append(asyncio.create_task(work))

    app.state.in_background = in_background
    await workspace.access.refresh()
    in_background(workspace.access.watch())
    yield
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def create_app(workspace: Workspace, *more: ModuleType) -> FastAPI:
    """`more` has further modules of routes."""
    app = _App(
        title="Depute",
        version=version("depute"),
        lifespan=partial(_lifespan, workspace),
        docs_url=None,  # those pages load scripts from another host
        redoc_url=None,
        # Its own spans and logs would carry queries and exception texts, which nobody scrubs.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"4XX": {"model": ErrorReply}},
        generate_unique_id_function=lambda route: route.name,
    )
    app.router.route_class = Route
    for module in (*ROUTES, *more):
        module.add_routes(app.router, workspace)

    @app.get("/healthz")
    async def alive() -> dict[str, str]:
        return {"status": "ok"}

    handle_errors(app)
    app.add_middleware(Guard, access=workspace.access, routes=app.router.routes)
    return app
