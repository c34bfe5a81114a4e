"""One MCP connection, started on first use and again whenever it has died."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

import httpx2
from mcp import Client, MCPError, types
from pydantic import BaseModel
from pydantic_core import from_json

from depute.core.config import McpConnection
from depute.core.context import Environment
from depute.core.errors import OutcomeUnknown, StepError
from depute.core.values import Json, as_text, encode
from depute.nodes._clients.mcp_relay import MAX_BYTES, TOO_LONG
from depute.nodes._clients.mcp_transport import ErrorOutput, over_http, over_stdio
from depute.nodes._clients.replies import as_data, excerpt
from depute.nodes._foreign import as_list, as_map
from depute.nodes._sending import Sending, reason_of

MAX_PAGES = 100

_NO_ANSWER = (types.CONNECTION_CLOSED, types.REQUEST_TIMEOUT, types.PARSE_ERROR)
_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout)


class _Session:
    """The SDK's client must be opened and closed by one task, so each has a task of its own."""

    def __init__(self, env: Environment, connection: McpConnection) -> None:
        self.client: Client | None = None
        self.error: BaseException | None = None
        self.failure = "it has stopped"
        self.settled = asyncio.Event()
        self.users = 0
        self.retired = False
        self._ending = asyncio.Event()
        self.task = asyncio.create_task(self._live(env, connection))

    async def _live(self, env: Environment, connection: McpConnection) -> None:
        errors = ErrorOutput(env.scrubber)
        transport = (
            over_http(connection) if connection.url else over_stdio(connection, env.folder, errors)
        )
        try:
            # A result that breaks its schema still means that the call was made.
            async with Client(transport, cache=None, validate_tool_results=False) as self.client:
                self.settled.set()
                await self._ending.wait()
        except Exception as error:
            self.error = _cause(error)
            self.failure = " ".join([f"{reason_of(self.error)}.", *errors.last_words]).rstrip(".")
        finally:
            self.client, self.retired = None, True
            self.settled.set()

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
                    raise sending.lost(session.error, session.failure)
            finally:
                session.users -= 1
                session.retired |= not sound
                if session.retired and not session.users:  # other calls on it may yet finish
                    session.end()

    async def tools(self, sending: Sending) -> list[Json]:
        found: list[Json] = []
        cursor, size = None, 0
        async with self._client(sending) as client:
            for _ in range(MAX_PAGES):
                try:
                    page = await client.list_tools(cursor=cursor)
                except Exception as error:
                    if isinstance(error, MCPError) and error.code == TOO_LONG:
                        break
                    raise sending.lost(_cause(error)) from None
                found += (tools := [_wire(tool) for tool in page.tools])
                if (size := size + len(encode(tools))) > MAX_BYTES:
                    break
                if not (cursor := page.next_cursor):
                    return list(self.env.scrubber.value(found))
        raise StepError(
            f'"{sending.connection}" lists tools past the limit of {MAX_BYTES:,} bytes or '
            f"{MAX_PAGES} pages. Set the server up to offer fewer."
        )

    async def call(self, name: str, arguments: Json, sending: Sending, *, effect: bool) -> Any:
        async with self._client(sending) as client:
            sending.begun = True
            try:
                result = await client.call_tool(name, arguments)
            except MCPError as error:
                if error.code == TOO_LONG:
                    return self._cut(error, effect=effect)
                if error.code not in _NO_ANSWER:
                    raise self._refusal(error.message) from None
                sending.begun = not isinstance(error.__cause__, _NOT_SENT)
                raise sending.lost(_cause(error)) from None
            except Exception as error:  # a reply that cannot be read
                raise sending.lost(error, type(error).__name__) from None
        if result.is_error:
            raise self._refusal(_text(map(_wire, result.content)))
        return _value(result)

    def _cut(self, error: MCPError, *, effect: bool) -> Json:
        if effect:  # whether the tool failed may be said anywhere in the reply
            raise OutcomeUnknown(f"The server got the call, but {error.message}.") from None
        text = as_text(error.data)
        with suppress(ValueError):
            reply = as_map(from_json(text, allow_partial="trailing-strings"))
            text = _text(as_list(as_map(reply.get("result")).get("content"))) or text
        return {"truncated": True, "text": self.env.scrubber.start(text, MAX_BYTES)}

    def _refusal(self, said: str) -> StepError:
        return StepError(f"The server said: {excerpt(said, self.env.scrubber)}")


def _cause(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error.__cause__ if isinstance(error, MCPError) and error.__cause__ else error


def _wire(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True)


def _text(content: Iterable[Any]) -> str:
    parts = []
    for block in map(as_map, content):
        holder = as_map(block.get("resource", block))
        parts.append(str(holder.get("text", holder.get("uri", f"[{block.get('type')} left out]"))))
    return "\n".join(parts)


def _value(result: types.CallToolResult) -> Any:
    value = result.structured_content
    if isinstance(value, dict) and value.keys() == {"result"}:  # how the SDK wraps a bare value
        return value["result"]
    if value is not None:
        return value
    text = _text(map(_wire, result.content))
    return data if isinstance(data := as_data(text), dict) else text
