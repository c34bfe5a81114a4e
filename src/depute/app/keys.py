"""Making, listing, rotating and revoking keys."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from depute.app import publishing
from depute.app.access import Access, new_secret
from depute.app.library import Library
from depute.app.requests import Data, Name, Request
from depute.core.errors import DeputeError
from depute.store import keys
from depute.store.keys import Key, Role

Names = Annotated[list[Annotated[str, Field(min_length=1)]], Field(max_length=200)]


class KeyRequest(Request):
    role: Role
    name: Name | None = None
    """Tasks record it as who answered."""
    workflows: Names = Field(default_factory=list)
    """For a caller: the only workflows that it may start. With none, all."""
    ctx: Data | None = None
    """For a caller: the context of every run that it starts."""
    teams: Names = Field(default_factory=list)
    """For an operator: the only teams whose tasks it sees. With none, all tasks."""


@dataclass(frozen=True, slots=True)
class IssuedKey:
    key: str
    """Shown this once."""
    info: Key


class Keys:
    def __init__(self, access: Access, library: Library) -> None:
        self.access = access
        self.library = library
        self.database = access.database

    async def all(self) -> list[Key]:
        return await self.database.read(keys.read_all)

    async def create(self, wanted: KeyRequest) -> IssuedKey:
        await self._check(wanted)
        secret, scope = new_secret(), wanted.model_dump(include={"workflows", "ctx", "teams"})
        key = await self.database.write(keys.add, secret, wanted.name, wanted.role, scope)
        await self.access.refresh()
        return IssuedKey(secret, key)

    async def rotate(self, which: str) -> IssuedKey:
        secret = new_secret()
        key = await self.database.write(keys.rotate, which, secret)
        await self.access.refresh()
        return IssuedKey(secret, key)

    async def revoke(self, which: str) -> Key:
        key = await self.database.write(keys.revoke, which)
        await self.access.refresh()
        return key

    async def _check(self, wanted: KeyRequest) -> None:
        """A limit that the role could get round is refused, so that nobody relies on it."""
        if wanted.role != "caller" and (wanted.workflows or wanted.ctx is not None):
            raise DeputeError("Only a caller key can be fixed to workflows or to a ctx.")
        if wanted.role != "operator" and wanted.teams:
            raise DeputeError("Only an operator key has teams.")
        for id in wanted.workflows:
            if (await self.library.look(publishing.describe, id)).internal:
                raise DeputeError(f'"{id}" is internal, so no caller key can start it.')
