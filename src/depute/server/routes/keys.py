from collections.abc import Sequence
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response

from depute.app.keys import IssuedKey, KeyRequest
from depute.app.tokens import Token, TokenRequest, issue_token
from depute.app.workspace import Workspace
from depute.core.records import Page
from depute.server.replies import reply
from depute.store.keys import Key, Role


@dataclass
class Me:
    name: str
    role: Role
    teams: Sequence[str]


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    keys = workspace.keys

    @router.get("/api/me", response_model=Me)
    async def get_me(request: Request) -> Response:
        """The key that this request was made with."""
        return reply(Me(request.user.name, request.user.role, request.user.teams))

    @router.get("/api/keys", response_model=Page[Key])
    async def list_keys() -> Response:
        """Oldest first, with those that are revoked, and without the server's own admin key."""
        return reply(Page(await keys.all()))

    @router.post("/api/keys", response_model=IssuedKey, status_code=201)
    async def create_key(body: KeyRequest) -> Response:
        return reply(await keys.create(body), 201)

    @router.delete("/api/keys/{id}", response_model=Key)
    async def revoke_key(id: str) -> Response:
        """Its browser tokens and open streams end with it."""
        return reply(await keys.revoke(id))

    @router.post("/api/keys/{id}/rotate", response_model=IssuedKey)
    async def rotate_key(id: str) -> Response:
        """A new secret for the same key, which keeps its conversations and runs."""
        return reply(await keys.rotate(id))

    @router.post("/api/workflows/{id}/tokens", response_model=Token)
    async def create_token(id: str, body: TokenRequest, request: Request) -> Response:
        """A browser token, for this workflow and one conversation and ctx."""
        return reply(await issue_token(workspace.gate, request.user, id, body))
