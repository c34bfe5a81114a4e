"""Who a key belongs to."""

import secrets
from dataclasses import dataclass

from depute.app.settings import Settings
from depute.store import keys
from depute.store.database import Database

ADMIN_VARIABLE = "DEPUTE_ADMIN_KEY"


@dataclass(frozen=True, slots=True)
class Principal:
    id: str
    name: str


ADMIN = Principal(keys.ADMIN, keys.ADMIN)


class Access:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.settings = settings
        self._admin_hash: str | None = None

    async def ensure_admin(self, *, renew: bool = False) -> str | None:
        """Settle the admin key. Returns it if it was made just now, since only its hash is kept."""
        if given := self.settings.variables().get(ADMIN_VARIABLE, "").strip():
            self._admin_hash = keys.hash_of(given)
            return None
        self._admin_hash = await self.database.read(keys.admin_hash)
        if self._admin_hash and not renew:
            return None
        made = f"dpt_{secrets.token_urlsafe(32)}"
        await self.database.write(keys.set_admin, made)
        self._admin_hash = keys.hash_of(made)
        return made

    def identify(self, secret: str) -> Principal | None:
        return ADMIN if keys.hash_of(secret) == self._admin_hash else None
