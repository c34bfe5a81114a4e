"""One MCP connection, started on first use and again whenever it has died."""

import asyncio
import logging
import os
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from typing import Any, Self, TextIO

import httpx2
import msgspec
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from depute.core.config import McpConnection
from depute.core.context import Environment
from depute.core.errors import StepError
from depute.core.threads import in_thread
from depute.core.values import Json, decode, nested_deeper
from depute.nodes._sending import Sending

MAX_EVENT_BYTES = 16_000_000
MAX_ERROR_CHARACTERS = 2_000
MAX_NESTING = 100
MAX_PAGES = 100

_NO_ANSWER = (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT, types.PARSE_ERROR)

log = logging.getLogger("depute.mcp")


class _Session:
    """The SDK's client must be opened and closed by one task, so each has a task of its own."""

    def __init__(self, env: Environment, connection: McpConnection) -> None:
        self.env = env
        self.connection = connection
        self.client: Client | None = None
        self.failure = "it has stopped"
        self.settled = asyncio.Event()
        self.users = 0
        self.retired = False
        self._last_words: deque[str] = deque(maxlen=3)
        self._listener: threading.Thread | None = None
        self._ending = asyncio.Event()
        self.task = asyncio.create_task(self._live())

    async def _live(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                transport = await self._transport(stack)
                # A result that breaks its schema still means that the call was made.
                client = Client(transport, cache=None, validate_tool_results=False)
                self.client = await stack.enter_async_context(client)
                self.settled.set()
                await self._ending.wait()
        except Exception as error:
            if listener := self._listener:
                await in_thread(lambda: listener.join(1))
            self.failure = " ".join([f"{_reason(error)}.", *self._last_words])
        finally:
            self.client, self.retired = None, True
            self.settled.set()

    async def _transport(self, stack: AsyncExitStack) -> Any:
        connection = self.connection
        if connection.command:
            program, *arguments = connection.command
            server = StdioServerParameters(
                command=sys.executable if program == "python" else program,
                args=arguments,
                env=connection.env,
                cwd=self.env.folder,
            )
            return stdio_client(server, stack.enter_context(self._error_output()))
        http = httpx2.AsyncClient(
            headers=connection.headers, timeout=httpx2.Timeout(None, connect=10)
        )
        return streamable_http_client(
            str(connection.url),
            http_client=await stack.enter_async_context(http),
            max_sse_event_size=MAX_EVENT_BYTES,
            keep_open_on_network_error=True,
        )

    @contextmanager
    def _error_output(self) -> Iterator[TextIO]:
        """The program may print its secrets, so what it prints is scrubbed before it is logged."""
        reading, writing = os.pipe()

        def listen() -> None:
            with os.fdopen(reading, errors="replace") as lines:
                while line := lines.readline(100_000):
                    if line := self.env.scrubber.start(line, 500).strip():
                        self._last_words.append(line)
                        log.info("%s", line)

        self._listener = threading.Thread(target=listen, daemon=True)
        self._listener.start()
        with os.fdopen(writing, "w") as output:
            yield output

    async def answers(self) -> bool:
        if self.client is None:
            return False
        session = self.client.session
        try:
            if session.discover_result:
                await session.send_discover(self.client.protocol_version)
            else:
                await session.send_ping()
        except MCPError as error:
            return error.code == types.METHOD_NOT_FOUND
        return True

    def end(self) -> None:
        if not self.settled.is_set() and not self._ending.is_set():
            self.task.cancel()
        self._ending.set()


class Server:
    def __init__(self, env: Environment, connection: McpConnection) -> None:
        self.env = env
        self.connection = connection
        self._sessions: list[_Session] = []  # the last is current

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        for session in self._sessions:
            session.end()
        if tasks := [session.task for session in self._sessions]:
            _, stuck = await asyncio.wait(tasks, timeout=10)
            for task in stuck:
                task.cancel()

    @asynccontextmanager
    async def _client(self, sending: Sending) -> AsyncIterator[Client]:
        """A client that has just answered, so a server that died earlier leaves no doubt."""
        for last_try in (False, True):
            if not self._sessions or self._sessions[-1].retired:
                self._sessions = [old for old in self._sessions if not old.task.done()]
                self._sessions.append(_Session(self.env, self.connection))
            session, sound = self._sessions[-1], False
            is_new = not session.settled.is_set()
            session.users += 1
            try:
                await session.settled.wait()
                if (is_new or await session.answers()) and session.client:
                    sound = True
                    yield session.client
                    return
                if is_new or last_try:
                    raise sending.lost(session.failure)
            finally:
                session.users -= 1
                session.retired |= not sound
                if session.retired and not session.users:  # other calls on it may yet finish
                    session.end()

    async def tools(self, sending: Sending) -> list[Json]:
        found: list[Json] = []
        cursor = None
        async with self._client(sending) as client:
            for _ in range(MAX_PAGES):
                try:
                    page = await client.list_tools(cursor=cursor)
                except Exception as error:
                    raise sending.lost(_reason(error)) from None
                found += (tool.model_dump(mode="json", by_alias=True) for tool in page.tools)
                if not (cursor := page.next_cursor):
                    return list(self.env.scrubber.value(found))
        raise StepError(f"The server's list of tools runs to over {MAX_PAGES} pages.")

    async def call(self, name: str, arguments: Json, sending: Sending) -> Any:
        async with self._client(sending) as client:
            sending.begun = True
            try:
                result = await client.call_tool(name, arguments)
            except MCPError as error:
                if error.code not in _NO_ANSWER:
                    raise self._refusal(error.message) from None
                if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                    sending.begun = False
                raise sending.lost(_reason(error)) from None
            except Exception as error:  # a reply that cannot be read
                raise sending.lost(type(error).__name__) from None
        if result.is_error:
            raise self._refusal(_text(result))
        return _value(result)

    def _refusal(self, said: str) -> StepError:
        return StepError(f"The server said: {self.env.scrubber.start(said, MAX_ERROR_CHARACTERS)}")


def _reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, MCPError) and error.__cause__:
        error = error.__cause__
    return str(error).partition("\n")[0].rstrip(".") or type(error).__name__


def _text(result: types.CallToolResult) -> str:
    parts = []
    for block in result.content:
        holder = getattr(block, "resource", block)
        text = getattr(holder, "text", None)
        parts.append(
            str(getattr(holder, "uri", f"[{block.type} left out]") if text is None else text)
        )
    return "\n".join(parts)


def _value(result: types.CallToolResult) -> Any:
    value = result.structured_content
    if isinstance(value, dict) and value.keys() == {"result"}:  # how the SDK wraps a bare value
        return value["result"]
    if value is not None:
        return value
    text = _text(result)
    with suppress(msgspec.DecodeError, RecursionError):
        if isinstance(value := decode(text), dict) and not nested_deeper(value, MAX_NESTING):
            return value
    return text
