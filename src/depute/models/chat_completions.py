"""The adapter for any Chat Completions server. Most calls take this path, so it does little."""

import asyncio
from contextlib import suppress

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from depute.core.addresses import proxy_for, shown
from depute.core.chat import ModelError, ModelReply, ModelRequest, OnText
from depute.core.config import CONFIG_FILE, ModelConfig
from depute.core.http_errors import why_unanswered
from depute.models.chat_reply import ReplyReader
from depute.models.chat_request import RequestWriter
from depute.models.failures import broken_off, error_in, parse, refused, timed_out

OLLAMA_URL = "http://127.0.0.1:11434/v1"
MAX_REPLY_BYTES = 64 * 2**20  # a streamed token takes some 300 bytes
CONNECT_SECONDS = 10
CLOSE_SECONDS = 0.2


class ChatCompletions:
    def __init__(self, config: ModelConfig) -> None:
        base = URL(config.base_url or OLLAMA_URL)
        path = base.raw_path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._config = config
        self._url = base.with_user(None).with_path(path, encoded=True, keep_query=True)
        self._headers = _headers(config, base)
        self._proxy = proxy_for(self._url)
        self._writer = RequestWriter(config)
        self._session: aiohttp.ClientSession | None = None

    async def complete(self, request: ModelRequest, on_text: OnText | None) -> ModelReply:
        session = self._session or self._connect()
        body = self._writer.body(request, stream=on_text is not None)
        try:
            # Not the session's own headers, which aiohttp would show to a proxy as well.
            async with session.post(
                self._url, data=body, headers=self._headers, allow_redirects=False
            ) as response:
                if response.status != 200:
                    return await _read_refusal(response)
                return await _read_reply(response, self._writer.tag, on_text)
        except aiohttp.ClientError as error:
            raise self._unreachable(error) from None
        except TimeoutError:
            raise timed_out(self._config) from None

    async def aclose(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    def _connect(self) -> aiohttp.ClientSession:
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=self._config.timeout, sock_connect=CONNECT_SECONDS),
            proxy=self._proxy,
        )
        return self._session

    def _unreachable(self, error: aiohttp.ClientError) -> ModelError:
        if isinstance(error, aiohttp.ClientPayloadError):
            return broken_off()
        proxy = f" through the proxy {shown(self._proxy)}" if self._proxy else ""
        return ModelError(
            f"There was no answer from {shown(str(self._url))}{proxy} ({why_unanswered(error)}). "
            f'Check that the server is running, and its "base_url" in {CONFIG_FILE}.',
            retry=not isinstance(error, aiohttp.ClientSSLError),
        )


def _headers(config: ModelConfig, base: URL) -> CIMultiDict[str]:
    headers = CIMultiDict({"Content-Type": "application/json", "User-Agent": "depute"})
    if config.api_key:
        headers["Authorization"] = f"Bearer {config.api_key}"
    elif base.user or base.password:
        headers["Authorization"] = aiohttp.encode_basic_auth(base.user or "", base.password or "")
    headers.update(config.headers)
    return headers


async def _read_refusal(response: aiohttp.ClientResponse) -> ModelReply:
    body = parse(await _read_all(response))
    error = error_in(body)
    if error.get("code") == "content_filter":  # how Azure declines a prompt
        return ModelReply(str(error.get("message", "")), finish="refusal")
    raise refused(response.status, response.headers, body)


async def _read_reply(
    response: aiohttp.ClientResponse, tag: str, on_text: OnText | None
) -> ModelReply:
    reader = ReplyReader(tag, on_text)
    kind = response.headers.get("Content-Type", "")
    # A server may stream unasked, or ignore the request to.
    if "event-stream" in kind or (on_text and "json" not in kind and "html" not in kind):
        await _read_stream(response, reader)
    else:
        reader.whole(await _read_all(response))
    return reader.reply()


async def _read_all(response: aiohttp.ClientResponse) -> bytes:
    pieces = []
    while piece := await _read_some(response):
        pieces.append(piece)
    return b"".join(pieces)


async def _read_stream(response: aiohttp.ClientResponse, reader: ReplyReader) -> None:
    try:
        while not reader.done and (piece := await _read_some(response)):
            reader.feed(piece)
        if not response.content.is_eof():
            # The connection is kept only if the body is read to its end.
            with suppress(TimeoutError):
                await asyncio.wait_for(response.content.wait_eof(), CLOSE_SECONDS)
    except (aiohttp.ClientError, TimeoutError):
        if not (reader.finish_reason or reader.done):  # else only the usage is lost
            raise
    reader.end()


async def _read_some(response: aiohttp.ClientResponse) -> bytes:
    piece = await response.content.readany()
    if response.content.total_bytes > MAX_REPLY_BYTES:
        raise ModelError(
            f"Its reply is larger than {MAX_REPLY_BYTES // 2**20} MB. "
            'Set "max_tokens" on the agent\'s model node.'
        )
    return piece
