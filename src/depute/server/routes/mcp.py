"""`/mcp`. The SDK is slow to import, so it is started by the first request."""

import asyncio
from importlib import import_module

from fastapi import APIRouter
from starlette.types import ASGIApp, Receive, Scope, Send

from depute.app.workspace import Workspace


class _Endpoint:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._ready: asyncio.Future[ASGIApp] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._ready is None:
            self._ready = asyncio.get_running_loop().create_future()
            scope["app"].state.in_background(self._serve(self._ready))
        handle = await asyncio.shield(self._ready)
        await handle(scope, receive, send)

    async def _serve(self, ready: asyncio.Future[ASGIApp]) -> None:
        try:
            tools = await asyncio.to_thread(import_module, "depute.server.mcp_tools")
        except Exception as error:
            ready.set_exception(error)
            return
        manager = tools.manager_for(self.workspace)
        async with manager.run():
            ready.set_result(manager.handle_request)
            await asyncio.Event().wait()


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    router.add_route("/mcp", _Endpoint(workspace), ["POST"], "mcp", include_in_schema=False)  # type: ignore[arg-type]
