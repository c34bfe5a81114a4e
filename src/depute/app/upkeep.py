"""Pruning and backups. Both work beside a running server."""

import tempfile
import time
from pathlib import Path

from depute.core.errors import Conflict, DeputeError
from depute.store import upkeep
from depute.store.database import Database
from depute.store.sqlite import Sqlite

RUNS_PER_COMMIT = 100  # so that a server's own writes never wait long


async def prune(database: Database, days: float) -> int:
    """Delete runs that ended over `days` ago. Returns how many."""
    cutoff, after, deleted = time.time() - days * 86_400, "", 0
    while origins := await database.read(upkeep.origins_before, cutoff, after, RUNS_PER_COMMIT):
        deleted += await database.write(upkeep.prune, origins, cutoff)
        after = origins[-1]
    return deleted


async def back_up(database: Database, target: Path) -> None:
    """The file appears only once it is whole, and safe to restore."""
    if not isinstance(database, Sqlite):
        raise DeputeError("This workspace is on Postgres. Back that up with pg_dump or its host.")
    if target.exists():
        raise Conflict(f"{target} exists already. Choose another name.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".depute-", dir=target.parent) as folder:
        path = Path(folder, "depute.db")
        await database.read(upkeep.copy_to, path)
        copy = Sqlite(path)
        try:
            await copy.write(upkeep.mark_restored)
        finally:
            await copy.close()
        path.chmod(0o600)
        path.rename(target)
