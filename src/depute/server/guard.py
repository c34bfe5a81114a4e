"""What every request passes before a route sees it: a key, its role's rule, and limits."""

from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.routing import BaseRoute, Match
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from depute.app.access import Access
from depute.app.principal import Forbidden, Grant, Principal, Unauthorized
from depute.app.rates import Throttle
from depute.core.errors import DeputeError
from depute.server.replies import error_reply
from depute.server.rules import ADMIN, ANYONE, RULES, START_RUN

MAX_BODY_BYTES = 5_000_000
MAX_BROWSER_BODY_BYTES = 32_000
API = ("/api/", "/v1/", "/mcp")

# A preflight carries no token, so any site passes it. The request itself is held to its origins.
PREFLIGHT = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, Idempotency-Key, Last-Event-ID",
    "Access-Control-Max-Age": "7200",
}
READABLE = [
    (b"access-control-allow-origin", b"*"),
    (b"access-control-expose-headers", b"Retry-After"),
    (b"cache-control", b"no-store"),
]


class TooLarge(DeputeError):
    code = "too_large"
    status = 413

    def __init__(self, limit: int) -> None:
        super().__init__(f"The body is over the limit of {limit:,} bytes.")


class Guard:
    def __init__(self, app: ASGIApp, access: Access, routes: Sequence[BaseRoute]) -> None:
        self.app = app
        self.access = access
        self.routes = routes
        self.throttle = Throttle(access.settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        if scope["method"] == "OPTIONS" and (asked := headers.get("access-control-request-method")):
            allowed = "browser" in RULES.get(self._route({**scope, "method": asked}) or "", ADMIN)
            answer = Response(status_code=204, headers=PREFLIGHT if allowed else None)
            return await answer(scope, receive, send)
        route = self._route(scope)
        if RULES.get(route or "") == ANYONE or not (route or scope["path"].startswith(API)):
            return await self.app(scope, _limited(receive, MAX_BROWSER_BODY_BYTES), send)
        who = None
        try:
            who = scope["user"] = await self._identify(headers)
            self._admit(who, route, headers)
            limit = MAX_BROWSER_BODY_BYTES if who.grant else MAX_BODY_BYTES
            if int(headers.get("content-length", 0)) > limit:
                raise TooLarge(limit)
        except DeputeError as error:
            # A page may read why its token was refused. It may read nothing sent to a key.
            refuse = send if who and not who.grant else _readable(send)
            return await error_reply(error, scope)(scope, receive, refuse)
        scope["query_string"] = _without_blanks(scope["query_string"])
        send = _readable(send) if who.grant else send
        return await self.app(scope, _limited(receive, limit), send)

    def _route(self, scope: Scope) -> str | None:
        """The route that the router will choose, as the rules name it."""
        for route in self.routes:
            if route.matches(scope)[0] == Match.FULL:
                method = "GET" if scope["method"] == "HEAD" else scope["method"]
                return f"{method} {getattr(route, 'path', '')}"
        return None

    async def _identify(self, headers: Headers) -> Principal:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (who := await self.access.identify(secret.strip())):
            return who
        raise Unauthorized(
            'Send a key as "Authorization: Bearer KEY". '
            "If you did, it is mistyped, revoked or expired."
        )

    def _admit(self, who: Principal, route: str | None, headers: Headers) -> None:
        if route and who.role != "admin" and who.role not in (rule := RULES.get(route, ADMIN)):
            holder = "a browser token" if who.grant else f'a key with the role "{who.role}"'
            roles = " or ".join(["admin", *sorted(rule - {"browser"})])
            raise Forbidden(f"This is closed to {holder}. It needs the role {roles}.")
        if who.grant:
            _check_origin(who.grant, headers)
        self.throttle.count(who, message=route == START_RUN)


def _check_origin(grant: Grant, headers: Headers) -> None:
    origin = headers.get("origin")
    if origin and origin not in grant.origins and origin.partition("://")[2] != headers.get("host"):
        raise Forbidden(f'This token is not for {origin}. List that in "origins" when you make it.')


def _without_blanks(query: bytes) -> bytes:
    """A parameter with no value, as in "?status=&since=", counts as left out."""
    return b"&".join(pair for pair in query.split(b"&") if pair.partition(b"=")[2])


def _readable(send: Send) -> Send:
    """Lets a page on another site read the answer."""

    async def with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *READABLE]
        await send(message)

    return with_headers


def _limited(receive: Receive, limit: int) -> Receive:
    """For a body that is sent in chunks, and so does not state its length."""
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit:
            # FastAPI turns any other error in reading a body into a 400 of its own.
            raise HTTPException(TooLarge.status, str(TooLarge(limit)))
        return message

    return counted
