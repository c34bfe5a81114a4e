"""The demo's shop page, and the one route that a real shop's back end would have."""

import secrets
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from depute.app.tokens import TokenRequest, issue_token
from depute.app.workspace import Workspace
from depute.core.values import digest
from depute.server.replies import reply

CUSTOMER = {"customer": {"id": "c1"}}
COOKIE = "acme_visit"
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'unsafe-inline'; connect-src 'self'; "
    "img-src data:; base-uri 'none'; frame-ancestors 'none'"
)


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    start = secrets.token_hex()  # the shop's orders are reset at each start, and so are its chats

    @router.get("/shop", include_in_schema=False)
    async def shop_page() -> Response:
        page = Path(__file__).with_name("shop.html").read_text(encoding="utf-8")
        return HTMLResponse(page, headers={"Content-Security-Policy": POLICY})

    @router.post("/shop/token", include_in_schema=False)
    async def shop_token(request: Request) -> Response:
        """Every visitor counts as signed in, as the same customer."""
        visit = request.cookies.get(COOKIE) or secrets.token_hex(16)
        wanted = TokenRequest(conversation=f"shop-{digest(start + visit, 8)}", ctx=CUSTOMER)
        answer = reply(await issue_token(workspace.gate, workspace.access.admin, "support", wanted))
        answer.set_cookie(COOKIE, visit, path="/shop", httponly=True, samesite="strict")
        return answer
