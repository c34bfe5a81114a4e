"""The real server inside the test's process, so that a scripted model can stand behind it."""

import asyncio
import socket
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass

import aiohttp
import uvicorn
from fastapi import FastAPI

from depute.app.keys import KeyRequest
from depute.app.workspace import Workspace
from depute.server.app import create_app
from tests.support.process import Client
from tests.support.waiting import until


class Holder(Client):
    """A client that sends one key or token."""

    def __init__(self, url, key, connector):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        http = aiohttp.ClientSession(headers=headers, connector=connector, connector_owner=False)
        super().__init__(url, http)
        self.key = key

    async def status(self, method, path, body=None, headers=None):
        request = self.http.request(method, self.url + path, json=body, headers=headers)
        async with request as response:
            return response.status

    async def stream(self, workflow, message="Hi"):
        body = {"message": message, "stream": True}
        return [event async for event in self.events(f"/api/workflows/{workflow}/runs", body)]


@dataclass
class Host:
    workspace: Workspace
    app: FastAPI
    url: str
    connector: aiohttp.TCPConnector
    admin: Holder = None

    def holding(self, key):
        return Holder(self.url, key, self.connector)

    async def key(self, role, **fields):
        return self.holding((await self.workspace.keys.create(KeyRequest(role=role, **fields))).key)

    async def token(self, maker, workflow, conversation="chat", **fields):
        path = f"/api/workflows/{workflow}/tokens"
        return self.holding((await maker.post(path, conversation=conversation, **fields))["token"])


@asynccontextmanager
async def hosting(workspace, *more):
    app = create_app(workspace, *more)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    server.capture_signals = nullcontext
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        serving = asyncio.create_task(server.serve([listener]))
        try:
            await until(lambda: server.started)
            async with aiohttp.TCPConnector() as connector:
                host = Host(workspace, app, url, connector)
                host.admin = await host.key("admin", name="Root")
                yield host
        finally:
            server.should_exit = True
            await serving
