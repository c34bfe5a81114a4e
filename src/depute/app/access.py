"""Who a key or a token belongs to. Answers come from memory, which follows the database."""

import asyncio
import logging
import secrets
import time

from depute.app.principal import Grant, Principal
from depute.app.settings import Settings
from depute.core.errors import DeputeError
from depute.store import keys
from depute.store.database import Database

ADMIN_VARIABLE = "DEPUTE_ADMIN_KEY"
KEY_PREFIX = "dpt_"
TOKEN_PREFIX = "dpb_"
REFRESH_SECONDS = 0.25

log = logging.getLogger(__name__)


def new_secret(prefix: str = KEY_PREFIX) -> str:
    return prefix + secrets.token_urlsafe(32)


class Access:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.settings = settings
        self.admin = Principal(keys.ADMIN, "", keys.ADMIN, "admin")
        self._keys: dict[str, Principal] = {}  # both by hash
        self._tokens: dict[str, Principal] = {}
        self._refreshing = asyncio.Lock()
        self._next_look = asyncio.Event()

    async def ensure_admin(self, *, renew: bool = False) -> str | None:
        """Settle the admin key. Returns it if it was made just now, since only its hash is kept."""
        if given := self.settings.variables().get(ADMIN_VARIABLE, "").strip():
            self.admin.hash = keys.hash_of(given)
            return None
        kept = await self.database.read(keys.admin_hash)
        if kept and not renew:
            self.admin.hash = kept
            return None
        made = new_secret()
        await self.database.write(keys.set_admin, made)
        self.admin.hash = keys.hash_of(made)
        return made

    async def identify(self, secret: str) -> Principal | None:
        """Needs `watch` to be running."""
        hash = keys.hash_of(secret)
        if found := self._key(hash):
            return found
        if secret.startswith(TOKEN_PREFIX):
            token = self._tokens.get(hash) or await self._read_token(hash)
            return token if token and self._holds(token.grant) else None
        if secret.startswith(KEY_PREFIX):  # another process may have made it a moment ago
            await self._next_look.wait()
        return self._key(hash)

    def _key(self, hash: str) -> Principal | None:
        return self.admin if hash == self.admin.hash else self._keys.get(hash)

    def _holds(self, grant: Grant | None) -> bool:
        return bool(grant and grant.expires_at > time.time() and self._key(grant.key_hash))

    async def _read_token(self, hash: str) -> Principal | None:
        scope = await self.database.read(keys.token_scope, hash)
        grant = Grant(**scope) if scope else None
        if grant is None or (key := self._key(grant.key_hash)) is None:
            return None
        token = Principal(key.id, hash, key.name, "browser", [grant.workflow], (), grant.ctx, grant)
        return self._tokens.setdefault(hash, token)

    async def watch(self) -> None:
        """Follow what any process does to the keys, until cancelled."""
        while True:
            looked, self._next_look = self._next_look, asyncio.Event()
            try:
                await self.refresh()
            except DeputeError as error:
                log.error("Could not look for changed keys: %s", error)
            looked.set()
            await asyncio.sleep(REFRESH_SECONDS)

    async def refresh(self) -> None:
        async with self._refreshing:
            if await self.database.read(keys.live_hashes) != self._keys.keys():
                self._take(await self.database.read(keys.by_hash))
        for hash in [h for h, token in self._tokens.items() if not self._holds(token.grant)]:
            self._tokens.pop(hash).end()

    def _take(self, live: dict[str, keys.Key]) -> None:
        for hash in self._keys.keys() - live.keys():
            self._keys.pop(hash).end()
        for hash, key in live.items():
            holder = Principal(key.id, hash, key.name, key.role, key.workflows, key.teams, key.ctx)
            self._keys.setdefault(hash, holder)
