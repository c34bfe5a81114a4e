"""Trees that this process could not advance. Each is tried again, less and less often."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from depute.core.errors import DeputeError, Unavailable
from depute.core.logs import seldom_logger
from depute.store.database import Outage

FIRST_PAUSE_SECONDS = 0.2
LONGEST_PAUSE_SECONDS = 60.0
LONGEST_OUTAGE_PAUSE_SECONDS = 5.0
STUCK_AFTER = 3  # failures in a row

log = seldom_logger(__name__)


@dataclass(frozen=True, slots=True)
class _Setback:
    why: str
    failures: int
    next_try: float


class Setbacks:
    def __init__(self) -> None:
        self.unreleased: set[str] = set()  # the store still names this process as their owner
        self._by_root: dict[str, _Setback] = {}

    def add(self, root: str, error: Exception) -> None:
        trace = None if isinstance(error, DeputeError) else error
        if isinstance(error, Outage):  # every run has it, so one line does for all
            log.error("%s", error)
            longest = LONGEST_OUTAGE_PAUSE_SECONDS
        else:
            log.error(
                "Run %s will go on from its last stored step: %s", root, error, exc_info=trace
            )
            longest = LONGEST_PAUSE_SECONDS
        earlier = self._by_root[root].failures if root in self._by_root else 0
        pause = min(FIRST_PAUSE_SECONDS * 2 ** min(earlier, 20), longest)
        why = "The log says why." if trace else str(error)
        self._by_root[root] = _Setback(why, earlier + 1, time.monotonic() + pause)
        self.unreleased.add(root)

    def keep_only(self, pending: Collection[str]) -> None:
        """Forget those that have since ended or begun to wait, here or elsewhere."""
        for root in self._by_root.keys() - pending - self.unreleased:
            del self._by_root[root]

    def may_try(self, root: str) -> bool:
        return root not in self._by_root or self._by_root[root].next_try <= time.monotonic()

    def raise_if_stuck(self, root: str) -> None:
        """So that nobody waits for ever on a tree that is getting nowhere."""
        if not self.may_try(root) and (found := self._by_root[root]).failures >= STUCK_AFTER:
            raise Unavailable(f"Run {root} cannot go on just now, and is kept. {found.why}")
