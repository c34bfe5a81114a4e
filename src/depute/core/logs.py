"""Keeps trouble that lasts from flooding the log."""

import logging
import time

QUIET_SECONDS = 60.0


class Seldom(logging.Filter):
    """Lets each of Depute's lines through once a minute, however often it is logged."""

    def __init__(self) -> None:
        super().__init__("depute")
        self._shown: set[tuple[str, str]] = set()
        self._since = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if not super().filter(record):
            return True  # a tool's own logging, or a library's
        if time.monotonic() - self._since > QUIET_SECONDS:
            self._shown, self._since = set(), time.monotonic()
        line = record.getMessage(), repr(record.exc_info and record.exc_info[1])
        is_new = line not in self._shown
        self._shown.add(line)
        return is_new


def seldom_logger(name: str) -> logging.Logger:
    """For a module that tries again and again, also in a program with handlers of its own."""
    log = logging.getLogger(name)
    log.addFilter(Seldom())
    return log
