"""What every request passes before a route sees it: a key, and a limit on its size."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from depute.app.access import Access
from depute.core.errors import DeputeError
from depute.server.replies import error_reply

MAX_BODY_BYTES = 5_000_000
GUARDED = ("/api/", "/openapi.json")


class Unauthorized(DeputeError):
    code = "unauthorized"
    status = 401


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app = app
        self.access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(GUARDED):
            return await self.app(scope, receive, send)
        scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
        scope["user"] = self.access.identify(secret.strip()) if scheme.lower() == "bearer" else None
        if scope["user"] is None:
            refusal = error_reply(Unauthorized('Send a valid key as "Authorization: Bearer KEY".'))
            refusal.headers["WWW-Authenticate"] = "Bearer"
            return await refusal(scope, receive, send)
        return await self.app(scope, _limited(receive), send)


def _limited(receive: Receive) -> Receive:
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > MAX_BODY_BYTES:
            raise HTTPException(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.")
        return message

    return counted
