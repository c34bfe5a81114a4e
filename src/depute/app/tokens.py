"""Browser tokens: making one, and limiting how fast it is used."""

import math
import time
from collections import OrderedDict
from dataclasses import asdict, dataclass
from typing import Annotated

from pydantic import AfterValidator, Field
from yarl import URL

from depute.app.access import TOKEN_PREFIX, new_secret
from depute.app.gate import Gate
from depute.app.principal import Grant, Principal
from depute.app.requests import Data, Name, Request
from depute.core.errors import Conflict, DeputeError
from depute.core.values import fingerprint
from depute.store import conversations, keys

READS_PER_MINUTE = 240
WINDOW_SECONDS = 60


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
    """If given, the input of every turn."""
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
    grant = Grant(who.hash, workflow, name, ctx, wanted.input, wanted.origins, limit, ends)
    await gate.database.write(keys.add_token, secret, ends, asdict(grant))
    return Token(secret, workflow, name, wanted.expires_in, ends)


class TooFast(DeputeError):
    code = "rate_limited"
    status = 429

    def __init__(self, seconds: int) -> None:
        super().__init__(f"That is too many requests. Try again in {seconds} seconds.")
        self.seconds = seconds


class Throttle:
    """Counts by conversation, so that a fresh token is no fresh allowance."""

    def __init__(self) -> None:
        self._windows = OrderedDict[object, tuple[float, int]]()  # end and count, oldest first

    def count(self, key_id: str, grant: Grant, *, message: bool) -> None:
        now, windows = time.monotonic(), self._windows
        while windows and windows[oldest := next(iter(windows))][0] <= now:
            del windows[oldest]
        which = (key_id, grant.workflow, grant.conversation, message)
        ends, used = windows.get(which, (now + WINDOW_SECONDS, 0))
        if used >= (grant.messages_per_minute if message else READS_PER_MINUTE):
            raise TooFast(math.ceil(ends - now))
        windows[which] = ends, used + 1
