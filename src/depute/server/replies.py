"""The forms that answers take: JSON and errors."""

from dataclasses import dataclass
from typing import Any, get_args

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import Scope

from depute.app.narration import RunFailed
from depute.app.outward import error_for
from depute.app.principal import Unauthorized
from depute.app.rates import TooFast
from depute.core.errors import CheckFailed, DeputeError, Problem, Unavailable
from depute.core.shapes import describe
from depute.core.values import Json, encode, plain

WHERE_ROUTES_ARE = "See /openapi.json. OpenAI clients use /v1, and MCP clients POST to /mcp."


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


def fault_of(error: DeputeError, scope: Scope) -> Json:
    """An error as this request's key may see it, in the form of the interface that it used."""
    error = error_for(scope.get("user"), error)
    fault: Json = {"code": error.code, "message": plain(str(error))}
    if isinstance(error, CheckFailed):
        fault["problems"] = error.problems
    if scope["path"].startswith("/v1/"):
        ours = error.status >= 500 or isinstance(error, RunFailed)
        fault |= {"type": "server_error" if ours else "invalid_request_error", "param": None}
    return fault


def error_reply(error: DeputeError, scope: Scope) -> Response:
    response = reply({"error": fault_of(error, scope)}, error.status)
    if isinstance(error, Unauthorized):
        response.headers["WWW-Authenticate"] = "Bearer"
    elif isinstance(error, TooFast):
        response.headers["Retry-After"] = str(error.seconds)
    if scope["path"].startswith("/v1/") and not isinstance(error, Unavailable | TooFast):
        response.headers["X-Should-Retry"] = "false"  # OpenAI's clients retry a 409 and a 500
    return response


def _error(message: str, code: str, status: int) -> DeputeError:
    error = DeputeError(message)
    error.code, error.status = code, status
    return error


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(DeputeError)
    async def ours(request: Request, error: DeputeError) -> Response:
        return error_reply(error, request.scope)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        message = " ".join(_describe(found, request) for found in error.errors()[:10])
        return error_reply(DeputeError(message), request.scope)

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Response:
        codes = {404: "not_found", 405: "method_not_allowed", 413: "too_large"}
        code = codes.get(error.status_code, "invalid_request")
        message = error.detail
        if error.status_code in (404, 405):
            message = f"There is no {request.method} {request.scope['path']}. {WHERE_ROUTES_ARE}"
        response = error_reply(_error(message, code, error.status_code), request.scope)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(Exception)
    async def bug(request: Request, error: Exception) -> Response:
        message = "Depute hit a bug of its own. The server's log has the details."
        return error_reply(_error(message, "internal", 500), request.scope)


def _describe(error: Any, request: Request) -> str:
    if error["loc"] == ("body",):
        return 'Send a JSON object as the body, with "Content-Type: application/json".'
    body = request.scope["route"].body_field
    shape = body.field_info.annotation if body else BaseModel
    shape = next(iter(get_args(shape)), shape)  # a body that may be left out is "Shape | None"
    return describe(error | {"loc": error["loc"][1:]}, shape)
