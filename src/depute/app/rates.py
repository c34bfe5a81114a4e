"""How many requests a key or a browser token may send in a minute."""

import math
import time
from collections import OrderedDict

from depute.app.principal import Principal
from depute.app.settings import Settings
from depute.core.errors import DeputeError

BROWSER_READS_PER_MINUTE = 240
WINDOW_SECONDS = 60


class TooFast(DeputeError):
    code = "rate_limited"
    status = 429

    def __init__(self, limit: int, what: str, seconds: int) -> None:
        super().__init__(f"That is over the limit of {limit:,} {what}. Try again in {seconds} s.")
        self.seconds = seconds


class Throttle:
    """It counts only those who have been identified, so a wrong key takes no room in it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._windows = OrderedDict[object, tuple[float, int]]()  # end and count, oldest first

    def count(self, who: Principal, *, message: bool) -> None:
        if (grant := who.grant) is None:
            limit = self.settings.current.config.requests_per_minute
            return self._spend(who.id, limit, '"requests_per_minute", which depute.yaml sets')
        # By conversation: a fresh token is no fresh allowance, and no visitor spends the key's.
        which = (who.id, grant.workflow, grant.conversation, message)
        if message:
            return self._spend(which, grant.messages_per_minute, "messages a minute")
        return self._spend(which, BROWSER_READS_PER_MINUTE, "reads a minute")

    def _spend(self, which: object, limit: int, what: str) -> None:
        now, windows = time.monotonic(), self._windows
        while windows and windows[oldest := next(iter(windows))][0] <= now:
            del windows[oldest]
        ends, used = windows.get(which, (now + WINDOW_SECONDS, 0))
        if used >= limit:
            raise TooFast(limit, what, math.ceil(ends - now))
        windows[which] = ends, used + 1
