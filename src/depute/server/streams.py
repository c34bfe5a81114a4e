"""Server-sent events: kept alive in quiet spells, and closed when their key or token ends."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from depute.app.principal import Unauthorized
from depute.core.errors import DeputeError
from depute.core.values import Json, encode
from depute.server.replies import fault_of

KEEP_ALIVE_SECONDS = 15
EVENT_STREAM: dict[int | str, Json] = {200: {"content": {"text/event-stream": {}}}}
HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}

log = logging.getLogger(__name__)


def data_frame(value: Any) -> bytes:
    return b"data: %s\n\n" % encode(value)


def _numbered(event: Json) -> bytes:
    return b"id: %s\ndata: %s\n\n" % (str(event["id"]).encode(), encode(event))


def event_stream(
    request: Request, bursts: AsyncIterator[list[Any]], frame: Callable[[Any], bytes] = _numbered
) -> Response:
    frames = _frames(request, bursts, frame)
    return StreamingResponse(frames, media_type="text/event-stream", headers=HEADERS)


async def _frames(
    request: Request, bursts: AsyncIterator[list[Any]], frame: Callable[[Any], bytes]
) -> AsyncIterator[bytes]:
    who = request.user
    frames: asyncio.Queue[bytes] = asyncio.Queue(maxsize=8)

    def error_frame(error: DeputeError) -> bytes:
        return data_frame({"type": "error", "error": fault_of(error, request.scope)})

    async def fill() -> None:
        try:
            async for burst in bursts:
                await frames.put(b"".join(map(frame, burst)))
        except DeputeError as error:
            await frames.put(error_frame(error))
        except Exception:
            log.exception("An event stream broke")
            await frames.put(error_frame(DeputeError("The stream broke. See the server's log.")))
        await frames.put(b"")

    def wake() -> None:
        if frames.empty():
            frames.put_nowait(b"")

    filling = asyncio.create_task(fill())
    who.on_end.add(wake)
    try:
        while not who.ended and (sent := await _next(frames)) and not who.ended:
            yield sent
        if who.ended:
            yield error_frame(Unauthorized("This key or token has been revoked, or has expired."))
    finally:
        who.on_end.discard(wake)
        filling.cancel()


async def _next(frames: asyncio.Queue[bytes]) -> bytes:
    """A comment goes out in quiet spells, so that proxies keep the connection."""
    try:
        async with asyncio.timeout(KEEP_ALIVE_SECONDS):
            return await frames.get()
    except TimeoutError:
        return b": still here\n\n"
