"""Who is asking: the holder of a key or of a browser token, and what is fixed in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from depute.core.errors import DeputeError
from depute.core.values import Json, fingerprint
from depute.store.keys import Role

T = TypeVar("T")


class Unauthorized(DeputeError):
    code = "unauthorized"
    status = 401


class Forbidden(DeputeError):
    code = "forbidden"
    status = 403


@dataclass(frozen=True, slots=True)
class Grant:
    """All that a browser token stands for."""

    key_hash: str  # of the key that made it, so that it ends when that is revoked or rotated
    workflow: str
    conversation: str
    ctx: Json
    input: Json | None
    origins: list[str]
    messages_per_minute: int
    expires_at: float


@dataclass(eq=False, slots=True)
class Principal:
    id: str  # the key's; a token acts under the id of the key that made it
    hash: str
    name: str
    role: Role | Literal["browser"]
    workflows: Sequence[str] = ()  # with none, all
    teams: Sequence[str] = ()  # with none, all
    ctx: Json | None = None
    grant: Grant | None = None
    ended: bool = False
    on_end: set[Callable[[], object]] = field(default_factory=set)  # closes its open streams

    @property
    def is_staff(self) -> bool:
        """Whether it may see how workflows are made, and how runs went."""
        return self.role in ("admin", "builder")

    def end(self) -> None:
        self.ended = True
        for close in list(self.on_end):
            close()

    def settle(self, name: str, fixed: T | None, given: T | None) -> T | None:
        """A request may repeat what is fixed, and is refused if it states anything else."""
        if fixed is None:
            return given
        if given is not None and fingerprint(given) != fingerprint(fixed):
            holder = "token" if self.grant else "key"
            raise Forbidden(f'"{name}" is fixed in this {holder}. Leave it out of the request.')
        return fixed
