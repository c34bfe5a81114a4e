"""Runs the server: one per folder, and stopping without cutting an effect short."""

import asyncio
import gc
import signal
import socket
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from types import ModuleType
from typing import Any

import uvicorn
from filelock import FileLock, Timeout

from depute.app.files import writing
from depute.app.storage import SERVER_LOCK, prepare_state
from depute.app.workspace import Workspace
from depute.core.errors import Conflict, Unavailable
from depute.engine.engine import GRACE_SECONDS
from depute.server import heads
from depute.server.app import create_app

BACKLOG = 8192


@contextmanager
def listen(workspace: Workspace, host: str, port: int) -> Iterator[socket.socket]:
    """Take the folder and the port, so that a clash is reported before anything else is done."""
    prepare_state(workspace.folder, workspace.state)
    with writing(workspace.state):
        try:
            lock = FileLock(workspace.state / SERVER_LOCK).acquire(timeout=0.5)
        except Timeout:
            raise Conflict(f"A server is already running for {workspace.folder}.") from None
    with lock:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, port), family=family, backlog=BACKLOG)
        except OSError as error:
            reason = str(error.strerror).partition(" (")[0]
            raise Unavailable(
                f"Cannot listen on {host}:{port}: {reason}. Choose another --port or --host."
            ) from None
        with listener:
            yield listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class _Server(uvicorn.Server):
    def capture_signals(self) -> Any:
        """Uvicorn's own handlers raise the signal again before the workspace has closed."""
        return nullcontext()


async def serve(workspace: Workspace, listener: socket.socket, *more: ModuleType) -> None:
    config = uvicorn.Config(
        create_app(workspace, *more),
        http=heads.Protocol,
        lifespan="on",
        log_config=None,
        access_log=False,
        server_header=False,
        backlog=BACKLOG,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=int(GRACE_SECONDS),
        ws="none",
        proxy_headers=False,
    )
    server, loop = _Server(config), asyncio.get_running_loop()

    def stop() -> None:
        workspace.engine.leave()
        server.should_exit = True

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    gc.freeze()  # what start-up made stays for good, so collections need not look at it
    gc.set_threshold(50_000)  # a turn's objects are mostly gone by then, unvisited
    await server.serve([listener])
