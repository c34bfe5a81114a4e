"""The forms that answers take: JSON, server-sent events and errors."""

import asyncio
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from depute.core.errors import CheckFailed, DeputeError, Problem
from depute.core.shapes import describe
from depute.core.values import Json, encode, plain

KEEP_ALIVE_SECONDS = 15
EVENT_STREAM: dict[int | str, Json] = {200: {"content": {"text/event-stream": {}}}}

log = logging.getLogger(__name__)


@dataclass
class Fault:
    code: str
    message: str
    problems: list[Problem] | None = None


@dataclass
class ErrorReply:
    error: Fault


def reply(value: Any, status: int = 200) -> Response:
    """Our own records need no second validation on the way out."""
    return Response(encode(value), status, media_type="application/json")


def error_reply(error: DeputeError) -> Response:
    fault: Json = {"code": error.code, "message": plain(str(error))}
    if isinstance(error, CheckFailed):
        fault["problems"] = error.problems
    return reply({"error": fault}, error.status)


def event_stream(bursts: AsyncIterator[list[Any]]) -> Response:
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(_frames(bursts), media_type="text/event-stream", headers=headers)


async def _frames(bursts: AsyncIterator[list[Json]]) -> AsyncIterator[bytes]:
    """A comment goes out in quiet spells, so that proxies keep the connection."""
    frames: asyncio.Queue[bytes] = asyncio.Queue(maxsize=8)

    async def fill() -> None:
        try:
            async for burst in bursts:
                lines = [
                    b"id: %s\ndata: %s\n\n" % (str(e["id"]).encode(), encode(e)) for e in burst
                ]
                await frames.put(b"".join(lines))
        except DeputeError as error:
            fault = {"type": "error", "error": {"code": error.code, "message": str(error)}}
            await frames.put(b"data: %s\n\n" % encode(fault))
        except Exception:
            log.exception("An event stream broke")
        await frames.put(b"")

    filling = asyncio.create_task(fill())
    try:
        while True:
            try:
                async with asyncio.timeout(KEEP_ALIVE_SECONDS):
                    frame = await frames.get()
            except TimeoutError:
                frame = b": still here\n\n"
            if not frame:
                return
            yield frame
    finally:
        filling.cancel()


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(DeputeError)
    async def ours(request: Request, error: DeputeError) -> Response:
        return error_reply(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        message = " ".join(_describe(found, request) for found in error.errors()[:10])
        return error_reply(DeputeError(message))

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Response:
        codes = {404: "not_found", 405: "method_not_allowed", 413: "too_large"}
        fault = {"code": codes.get(error.status_code, "invalid_request"), "message": error.detail}
        response = reply({"error": fault}, error.status_code)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def bug(request: Request, error: Exception) -> Response:
        message = "Depute hit a bug of its own. The server's log has the details."
        return reply({"error": {"code": "internal", "message": message}}, 500)


def _describe(error: Any, request: Request) -> str:
    if error["type"] == "json_invalid":
        return f"The body is not JSON: {error['ctx']['error']} at character {error['loc'][1]}."
    if error["loc"] == ("body",):
        return 'Send a JSON object as the body, with "Content-Type: application/json".'
    body = request.scope["route"].body_field
    shape = body.field_info.annotation if body else BaseModel
    return describe(error | {"loc": error["loc"][1:]}, shape)
