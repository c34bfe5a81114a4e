"""The two ways in which a run stops other than by reaching its end."""

from dataclasses import dataclass

from depute.core.records import Status


@dataclass(frozen=True, slots=True)
class Stop:
    """Why a run must end now. Neither `on_error` nor a model can go on from it."""

    status: Status
    reason: str
    error: str | None = None


CANCELLED = Stop("cancelled", "cancelled")

TimeLimit = tuple[float, Stop]  # seconds of running time, and what passing them does


def timeout_of(seconds: float | None) -> TimeLimit | None:
    if seconds is None:
        return None
    return seconds, Stop("failed", "timeout", f"It did not finish within {seconds:g} seconds.")


class Halted(Exception):
    """Unwinds a run that has been given a `Stop`."""


class Suspended(Exception):
    """Unwinds a tree that will go on later: it waits for people, or the process is stopping."""
