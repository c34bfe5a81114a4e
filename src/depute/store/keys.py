"""Keys and browser tokens, of which only hashes are kept.

A token's id is "t" and then its expiry, so tokens sort after all keys, and the expired ones first.
"""

import hashlib
import secrets
import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Connection, Row, select

from depute.core.errors import Conflict, NotFound, suggest
from depute.core.values import Json, decode, to_json
from depute.store.tables import keys

Role = Literal["admin", "builder", "operator", "caller"]

ADMIN = "admin"  # also whom the command line and the Python API act as

_IS_KEY = keys.c.id < "t"
_IS_LIVE = keys.c.revoked_at.is_(None)


@dataclass(frozen=True, slots=True)
class Key:
    id: str
    name: str
    role: Role
    workflows: list[str]  # with none, all
    teams: list[str]  # with none, all
    ctx: Json | None
    created_at: float
    revoked_at: float | None = None


def hash_of(secret: str) -> str:
    """A key is long and random, so a fast hash gives nothing away."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _insert(
    connection: Connection, id: str, secret: str, name: str, role: str, scope: Json
) -> None:
    row = {"id": id, "hash": hash_of(secret), "name": name, "role": role, "scope": to_json(scope)}
    connection.execute(keys.insert(), row | {"created_at": time.time()})


def _key(row: Row[*tuple[Any, ...]]) -> Key:
    scope = {"workflows": [], "teams": [], "ctx": None} | decode(row.scope)
    times = {"created_at": row.created_at, "revoked_at": row.revoked_at}
    return Key(row.id, row.name, row.role, **scope, **times)


def admin_hash(connection: Connection) -> str | None:
    found: str | None = connection.scalar(select(keys.c.hash).where(keys.c.id == ADMIN))
    return found


def set_admin(connection: Connection, secret: str) -> None:
    connection.execute(keys.delete().where(keys.c.id == ADMIN))
    _insert(connection, ADMIN, secret, ADMIN, ADMIN, {})


def add(connection: Connection, secret: str, name: str | None, role: Role, scope: Json) -> Key:
    id = f"k{secrets.token_hex(6)}"
    if name in (ADMIN, *(key.name for key in read_all(connection) if not key.revoked_at)):
        raise Conflict(f'There is a key named "{name}" already. Choose another name.')
    _insert(connection, id, secret, name or f"{role}-{id[-6:]}", role, scope)
    return find(connection, id)


def read_all(connection: Connection) -> list[Key]:
    """Oldest first, without the server's own admin key."""
    query = select(keys).where(_IS_KEY, keys.c.id != ADMIN).order_by(keys.c.created_at)
    return list(map(_key, connection.execute(query)))


def live_hashes(connection: Connection) -> set[str]:
    query = select(keys.c.hash).where(_IS_KEY, _IS_LIVE, keys.c.id != ADMIN)
    return set(connection.scalars(query))


def by_hash(connection: Connection) -> dict[str, Key]:
    query = select(keys).where(_IS_KEY, _IS_LIVE, keys.c.id != ADMIN)
    return {row.hash: _key(row) for row in connection.execute(query)}


def find(connection: Connection, which: str) -> Key:
    """By its id, or by its name while it is not revoked."""
    if which == ADMIN:
        raise Conflict(
            "That is the server's own key. To replace it, change DEPUTE_ADMIN_KEY or run "
            '"depute serve --new-key".'
        )
    every = read_all(connection)
    named = {key.name: key for key in every if not key.revoked_at}
    if found := (named | {key.id: key for key in every}).get(which):
        return found
    raise NotFound(f'There is no key "{which}". {suggest(which, named)}')


def revoke(connection: Connection, which: str) -> Key:
    id = find(connection, which).id
    connection.execute(
        keys.update().where(keys.c.id == id, _IS_LIVE).values(revoked_at=time.time())
    )
    return find(connection, id)


def rotate(connection: Connection, which: str, secret: str) -> Key:
    """The id stays, and so do the conversations and runs that belong to it."""
    key = find(connection, which)
    if key.revoked_at:
        raise Conflict(f'The key "{key.name}" is revoked. Create a new one.')
    connection.execute(keys.update().where(keys.c.id == key.id).values(hash=hash_of(secret)))
    return key


def add_token(connection: Connection, secret: str, expires_at: float, scope: Json) -> None:
    connection.execute(keys.delete().where(~_IS_KEY, keys.c.id < f"t{int(time.time()):012}"))
    id = f"t{int(expires_at):012}{secrets.token_hex(8)}"
    _insert(connection, id, secret, "", "browser", scope)


def token_scopes(connection: Connection, hashes: Collection[str]) -> dict[str, Json]:
    query = select(keys.c.hash, keys.c.scope).where(keys.c.hash.in_(hashes), ~_IS_KEY)
    return {hash: decode(scope) for hash, scope in connection.execute(query)}
