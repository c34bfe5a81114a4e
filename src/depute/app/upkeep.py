"""Pruning, which works beside a running server."""

import time

from depute.store import upkeep
from depute.store.database import Database

RUNS_PER_COMMIT = 100  # so that a server's own writes never wait long


async def prune(database: Database, days: float) -> int:
    """Delete runs that ended over `days` ago. Returns how many."""
    cutoff, after, deleted = time.time() - days * 86_400, "", 0
    while origins := await database.read(upkeep.origins_before, cutoff, after, RUNS_PER_COMMIT):
        deleted += await database.write(upkeep.prune, origins, cutoff)
        after = origins[-1]
    return deleted
