"""Serves the built studio: one page at each of its addresses, and its assets."""

import os
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware.gzip import GZipMiddleware
from starlette.routing import Route
from starlette.types import Scope

from depute.app.workspace import Workspace
from depute.core.errors import Unavailable

SECTIONS = ("workflows", "runs", "inbox", "settings")
PAGES = ("/", *(f"/{name}{rest}" for name in SECTIONS for rest in ("", "/{rest:path}")))
PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
FOR_GOOD = {"Cache-Control": "public, max-age=31536000, immutable", "Vary": "Accept-Encoding"}


class _Assets(StaticFiles):
    """The build names each script and style sheet by its content, and puts a .gz beside it."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        if not path.endswith((".js", ".css")):
            return await super().get_response(path, scope)
        zipped = "gzip" in Request(scope).headers.get("accept-encoding", "")
        response = await super().get_response(f"{path}.gz" if zipped else path, scope)
        response.headers.update(FOR_GOOD | ({"Content-Encoding": "gzip"} if zipped else {}))
        return response


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    folder = Path(os.environ.get("DEPUTE_STUDIO") or Path(__file__).parent.parent / "studio")

    async def page(request: Request) -> Response:
        if not (folder / "index.html").is_file():
            raise Unavailable('The studio is not built. In the checkout, run "make setup".')
        return FileResponse(folder / "index.html", headers=PAGE_HEADERS)

    for path in PAGES:
        router.add_route(path, page, include_in_schema=False)
    widget = StaticFiles(directory=folder, check_dir=False)
    router.routes.append(Route("/widget.js", GZipMiddleware(widget), methods=["GET"]))
    router.mount("/assets", _Assets(directory=folder / "assets", check_dir=False))
