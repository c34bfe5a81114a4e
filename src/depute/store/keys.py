"""Keys, of which only hashes are kept."""

import hashlib
import time

from sqlalchemy import Connection, select

from depute.store.tables import keys

ADMIN = "admin"  # also whom the command line and the Python API act as


def hash_of(secret: str) -> str:
    """A key is long and random, so a fast hash gives nothing away."""
    return hashlib.sha256(secret.encode()).hexdigest()


def admin_hash(connection: Connection) -> str | None:
    found: str | None = connection.scalar(select(keys.c.hash).where(keys.c.id == ADMIN))
    return found


def set_admin(connection: Connection, secret: str) -> None:
    connection.execute(keys.delete().where(keys.c.id == ADMIN))
    row = {"id": ADMIN, "name": ADMIN, "role": ADMIN, "scope": "{}", "created_at": time.time()}
    connection.execute(keys.insert(), row | {"hash": hash_of(secret)})
