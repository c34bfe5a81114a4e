"""Requests to one HTTP connection, which never leave its base URL."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlencode

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from depute.core.addresses import proxy_for
from depute.core.config import HttpConnection
from depute.core.context import Environment
from depute.core.errors import OutcomeUnknown, StepError
from depute.core.http_errors import why_unanswered
from depute.core.secrets import Scrubber
from depute.core.values import Json, as_text
from depute.nodes._clients.replies import GATEWAY_GAVE_UP, as_data, excerpt
from depute.nodes._request import READS, Request, climbs
from depute.nodes._sending import Sending

MAX_BYTES = 1_000_000
MAX_REDIRECTS = 5
# Below the 5 seconds after which many servers hang up, which could cross with a request.
IDLE_SECONDS = 4


@dataclass(slots=True)
class Reply:
    status: int
    content: bytes
    charset: str | None
    location: str | None
    truncated: bool

    def text(self) -> str:
        with suppress(LookupError, ValueError):
            return self.content.decode(self.charset or "utf-8", "replace")
        return self.content.decode(errors="replace")


class Service:
    def __init__(
        self, session: aiohttp.ClientSession, connection: HttpConnection, scrubber: Scrubber
    ) -> None:
        base = URL(connection.base_url)
        self.session = session
        self.scrubber = scrubber
        self.origin = base.origin()
        self.prefix = base.raw_path.rstrip("/")
        self.query = base.raw_query_string
        self.proxy = proxy_for(base)
        self.headers = CIMultiDict(connection.headers)
        if base.user or base.password:
            login = aiohttp.encode_basic_auth(base.user or "", base.password or "")
            self.headers.setdefault("Authorization", login)

    async def call(self, request: Request, sending: Sending) -> Json:
        reply = await self.fetch(request, sending)
        text = reply.text()
        body = self.scrubber.start(text, MAX_BYTES) if reply.truncated else as_data(text)
        # 303 says that the request was carried out, and where to read about it.
        done = reply.status == 303 and request.method not in READS
        if reply.location and not done:
            raise StepError(
                f"The service answered {reply.status}, a redirect that was not followed. "
                'Check the path, and "base_url" in depute.yaml.'
            )
        if reply.status >= 400:
            said = excerpt(as_text(self.scrubber.value(body)), self.scrubber)
            failure = OutcomeUnknown if reply.status in GATEWAY_GAVE_UP else StepError
            raise failure(f"The service answered {reply.status}. {said}".strip())
        result = {"status": reply.status, "body": body}
        return result | {"truncated": True} if reply.truncated else result

    async def fetch(self, request: Request, sending: Sending, limit: int = MAX_BYTES) -> Reply:
        url = self._url(request)
        for _ in range(MAX_REDIRECTS + 1):
            reply = await self._exchange(request, url, sending, limit)
            # Only 307 and 308 say that an effect was not carried out.
            movable = request.method in READS or reply.status in (307, 308)
            if not (movable and reply.location and (moved := self._inside(url, reply.location))):
                break
            url, sending.begun = moved, False
        return reply

    def _url(self, request: Request) -> URL:
        path, _, fixed = request.target.partition("?")
        path = f"{self.prefix}/{path.lstrip('/')}" if path else self.prefix
        given = urlencode(request.query, quote_via=quote)
        query = "&".join(filter(None, (self.query, fixed, given)))
        return URL(f"{self.origin}{path}{'?' if query else ''}{query}", encoded=True)

    def _inside(self, url: URL, location: str) -> URL | None:
        with suppress(ValueError):
            moved = url.join(URL(location))
            if self.holds(moved):
                return moved.with_user(None)
        return None

    def holds(self, url: URL) -> bool:
        within = f"{url.raw_path}/".startswith(f"{self.prefix}/") and not climbs(url.raw_path)
        return within and self.shares_origin(url)

    def shares_origin(self, url: URL) -> bool:
        own = self.origin
        return (url.scheme, url.host, url.port) == (own.scheme, own.host, own.port)

    async def _exchange(self, request: Request, url: URL, sending: Sending, limit: int) -> Reply:
        async def once(sent: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> Any:
            """aiohttp would send a PUT or a DELETE again if it saw this error."""
            try:
                return await send(sent)
            except aiohttp.ClientError as error:
                raise sending.lost(error, why_unanswered(error)) from None

        headers = CIMultiDict(request.headers)
        headers.update(self.headers)
        try:
            # Not the session's own headers, which aiohttp would show to a proxy as well.
            async with self.session.request(
                request.method,
                url,
                data=request.body,
                headers=headers,
                proxy=self.proxy,
                allow_redirects=False,
                middlewares=() if request.method in READS else (once,),
                trace_request_ctx={"sending": sending},
            ) as response:
                return await _read(response, limit)
        except aiohttp.ClientError as error:
            raise sending.lost(error, why_unanswered(error)) from None


async def _read(response: aiohttp.ClientResponse, limit: int) -> Reply:
    content = bytearray()
    try:
        while len(content) <= limit and (piece := await response.content.readany()):
            content += piece
    except aiohttp.ClientError:
        if response.status < 400:  # a refusal is an answer, even without its text
            raise
    location = response.headers.get("Location") if 300 <= response.status < 400 else None
    cut = len(content) > limit
    del content[limit:]
    return Reply(response.status, bytes(content), response.charset, location, cut)


async def _note_sent(session: object, context: Any, details: object) -> None:
    context.trace_request_ctx["sending"].begun = True


@asynccontextmanager
async def _opened(connection: HttpConnection, scrubber: Scrubber) -> AsyncIterator[Service]:
    tracing = aiohttp.TraceConfig()
    tracing.on_request_headers_sent.append(_note_sent)
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),  # one customer's cookie must not reach another's run
        headers={"User-Agent": "depute"},
        timeout=aiohttp.ClientTimeout(),
        trace_configs=[tracing],
    ) as session:
        yield Service(session, connection, scrubber)


async def service_of(env: Environment, connection: HttpConnection) -> Service:
    key = ("http", connection.base_url, *connection.headers.items())
    return await env.resource(key, lambda: _opened(connection, env.scrubber))


async def download(
    env: Environment, connection: HttpConnection, address: str, sending: Sending, limit: int
) -> bytes:
    """A connection's OpenAPI document. Its credentials go only to its own server."""
    try:
        url = URL(address)
        root = str(url.with_path("/"))
    except ValueError:
        raise StepError('The connection\'s "openapi" is not a valid address.') from None
    own = await service_of(env, connection)
    headers = dict(own.headers) if own.shares_origin(url) else {}
    service = await service_of(env, HttpConnection(type="http", base_url=root, headers=headers))
    reply = await service.fetch(Request("GET", url.raw_path_qs), sending, limit)
    if reply.status != 200:
        raise StepError(f'Asked for the "openapi" document, its server answered {reply.status}.')
    return reply.content
