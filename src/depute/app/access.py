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
        self._wanted: set[str] = set()  # tokens that wait for the next look
        self._wary = False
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
            if hash not in self._tokens:
                await self._look_for_token(hash)
            token = self._tokens.get(hash)
            return token if token and self._holds(token.grant) else None
        if secret.startswith(KEY_PREFIX):  # another process may have made it a moment ago
            await self._next_look.wait()
        return self._key(hash)

    def _key(self, hash: str) -> Principal | None:
        return self.admin if hash == self.admin.hash else self._keys.get(hash)

    def _holds(self, grant: Grant | None) -> bool:
        return bool(grant and grant.expires_at > time.time() and self._key(grant.key_hash))

    async def _look_for_token(self, hash: str) -> None:
        """While wrong tokens are coming in, unknown ones share the one query of the next look."""
        if self._wary:
            self._wanted.add(hash)
            await self._next_look.wait()
        elif not await self._read_tokens({hash}):
            self._wary = True

    async def _read_tokens(self, hashes: set[str]) -> bool:
        """Whether all of them are good."""
        for hash, scope in (await self.database.read(keys.token_scopes, hashes)).items():
            grant = Grant(**scope)
            if self._holds(grant) and (key := self._key(grant.key_hash)):
                reach = [grant.workflow]
                token = Principal(key.id, hash, key.name, "browser", reach, (), grant.ctx, grant)
                self._tokens.setdefault(hash, token)
        return hashes <= self._tokens.keys()

    async def watch(self) -> None:
        """Follow what any process does to the keys, until cancelled."""
        while True:
            looked, self._next_look = self._next_look, asyncio.Event()
            wanted, self._wanted = self._wanted, set()
            try:
                await self.refresh()
                self._wary = bool(wanted) and not await self._read_tokens(wanted)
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
