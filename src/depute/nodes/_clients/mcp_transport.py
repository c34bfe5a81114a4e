"""The SDK's two transports, with a limit on the size of a message."""

import logging
import os
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from yarl import URL

from depute.core.addresses import proxy_for
from depute.core.config import McpConnection
from depute.core.secrets import Scrubber
from depute.core.threads import in_thread
from depute.nodes._clients import mcp_relay
from depute.nodes._clients.mcp_relay import MAX_BYTES, error_reply, stand_in
from depute.nodes._clients.replies import GATEWAY_GAVE_UP

# The SDK reports all of these alike, without the status.
_STATUS_CODES = {401: types.INVALID_REQUEST, 403: types.INVALID_REQUEST} | dict.fromkeys(
    GATEWAY_GAVE_UP, types.CONNECTION_CLOSED
)

log = logging.getLogger("depute.mcp")


class ErrorOutput:
    """A program may print its secrets, so what it prints is scrubbed before it is logged."""

    def __init__(self, scrubber: Scrubber) -> None:
        self.scrubber = scrubber
        self.last_words: deque[str] = deque(maxlen=3)

    def listen(self, pipe: int) -> None:
        with os.fdopen(pipe, errors="replace") as lines:
            at_start = True
            while piece := lines.readline(100_000):
                if at_start and (line := self.scrubber.start(piece, 500).strip()):
                    self.last_words.append(line)
                    log.info("%s", line)
                at_start = piece.endswith("\n")


@asynccontextmanager
async def over_stdio(
    connection: McpConnection, folder: Path, errors: ErrorOutput
) -> AsyncIterator[Any]:
    program, *arguments = connection.command or []
    program = sys.executable if program == "python" else program
    relay = StdioServerParameters(
        command=sys.executable,
        args=["-I", "-S", mcp_relay.__file__, program, *arguments],
        env=connection.env,
        cwd=folder,
    )
    reading, writing = os.pipe()
    listener = threading.Thread(target=errors.listen, args=(reading,), daemon=True)
    listener.start()
    try:
        with os.fdopen(writing, "w") as output:
            async with stdio_client(relay, output) as streams:
                yield streams
    finally:
        await in_thread(lambda: listener.join(1))


@asynccontextmanager
async def over_http(connection: McpConnection) -> AsyncIterator[Any]:
    url = str(connection.url)
    async with (
        httpx2.AsyncClient(
            headers=connection.headers,
            timeout=httpx2.Timeout(None, connect=10),
            transport=_Transport(proxy_for(URL(url))),
        ) as http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=MAX_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


class _Transport(httpx2.AsyncHTTPTransport):
    """An error with no id answers whichever request it comes back on."""

    def __init__(self, proxy: str | None) -> None:
        super().__init__(proxy=proxy)
        self.proxy = proxy

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            response = await super().handle_async_request(request)
        except (httpx2.ProxyError, httpx2.ConnectError) as error:
            if self.proxy:  # either way, nothing was sent
                raise httpx2.ConnectError(f"{error}, by way of the proxy") from None
            raise
        status, headers = response.status_code, response.headers.copy()
        if code := _STATUS_CODES.get(status):
            await response.aclose()
            reply = error_reply(None, code, f"HTTP {status} {response.reason_phrase}")
            return httpx2.Response(
                status, headers={"Content-Type": "application/json"}, content=reply
            )
        headers.pop("Content-Encoding", None)  # the limit is on what it unpacks to
        return httpx2.Response(status, headers=headers, stream=_Bounded(response))


class _Bounded(httpx2.AsyncByteStream):
    """A body within the limit. In a stream of events, the limit is on each line."""

    def __init__(self, response: httpx2.Response) -> None:
        self.response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        kind = self.response.headers.get("Content-Type", "")
        events, held = kind.lower().startswith("text/event-stream"), bytearray()
        async with aclosing(self.response.aiter_bytes()) as pieces:
            async for piece in pieces:
                held += piece
                if len(held) > MAX_BYTES:
                    reply = stand_in(None, held.removeprefix(b"data:"))
                    yield b"data:%b\n" % reply if events else reply
                    return
                if events and (b"\n" in piece or b"\r" in piece):
                    end = max(held.rfind(b"\n"), held.rfind(b"\r")) + 1
                    yield bytes(held[:end])
                    del held[:end]
        yield bytes(held)

    async def aclose(self) -> None:
        await self.response.aclose()
