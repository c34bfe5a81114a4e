"""Making a browser token."""

import time
from dataclasses import asdict, dataclass
from typing import Annotated

from pydantic import AfterValidator, Field
from yarl import URL

from depute.app.access import TOKEN_PREFIX, new_secret
from depute.app.gate import Gate
from depute.app.principal import Grant, Principal
from depute.app.requests import Data, Name, Request
from depute.core.errors import Conflict
from depute.core.values import fingerprint
from depute.store import conversations, keys


def _origin(text: str) -> str:
    """As a browser sends it: in lower case, with no default port and no path."""
    url = URL(text)
    if url.scheme not in ("http", "https") or not url.host or "*" in text or url.path_qs != "/":
        raise ValueError('An origin is a scheme and one host, such as "https://shop.example.com".')
    return str(url.origin())


class TokenRequest(Request):
    conversation: Name
    ctx: Data | None = None
    input: Data | None = None
    """The input of every turn."""
    open_input: bool = False
    """With no `input`, the page may send any of its own."""
    origins: list[Annotated[str, AfterValidator(_origin)]] = Field([], max_length=20)
    """The sites whose pages may use it, besides this server's own."""
    expires_in: int = Field(900, ge=1, le=3600)
    """Seconds."""
    messages_per_minute: int = Field(20, ge=1, le=600)


@dataclass(frozen=True, slots=True)
class Token:
    token: str
    workflow: str
    conversation: str
    expires_in: int
    expires_at: float


async def issue_token(gate: Gate, who: Principal, workflow: str, wanted: TokenRequest) -> Token:
    await gate.published(who, workflow)
    ctx, name = who.settle("ctx", who.ctx, wanted.ctx) or {}, wanted.conversation
    thread = conversations.thread_id(who.id, workflow, name)
    # Otherwise a token for one customer could read what another customer said.
    kept = await gate.database.read(conversations.context_of, thread)
    if kept is not None and fingerprint(kept) != fingerprint(ctx):
        raise Conflict("This conversation began with a different ctx. Use a new conversation.")
    secret, ends = new_secret(TOKEN_PREFIX), time.time() + wanted.expires_in
    limit = wanted.messages_per_minute
    input = {} if wanted.input is None and not wanted.open_input else wanted.input
    grant = Grant(who.hash, workflow, name, ctx, input, wanted.origins, limit, ends)
    await gate.database.write(keys.add_token, secret, ends, asdict(grant))
    return Token(secret, workflow, name, wanted.expires_in, ends)
