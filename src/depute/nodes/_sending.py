"""Tells a call that surely did not happen from one that may have."""

import time
from asyncio import CancelledError
from types import TracebackType
from typing import Self

from depute.core.errors import OutcomeUnknown, StepError


class Sending:
    """One try of a call. Its client sets `begun` before the first byte that could have an effect.

    The step's timeout arrives as a cancellation, and the engine takes it for an unknown outcome.
    Around a call that had not begun, this turns it into a plain error.
    """

    def __init__(self, connection: str, seconds: float) -> None:
        self.connection = connection
        self.seconds = seconds
        self.begun = False
        self._late = time.monotonic() + max(seconds / 2, seconds - 0.5)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if isinstance(error, CancelledError) and not self.begun and time.monotonic() > self._late:
            message = f'"{self.connection}" did not answer within {self.seconds:g} seconds.'
            raise StepError(f"{message} Nothing was done.", "timeout") from None

    def lost(self, reason: object) -> StepError:
        """The error for a connection that could not be made, or broke."""
        reason = str(reason).strip().rstrip(".") or type(reason).__name__
        if self.begun:
            return OutcomeUnknown(f'"{self.connection}" was lost during the call: {reason}.')
        return StepError(
            f'Could not reach "{self.connection}": {reason}. '
            "Check that it is running, and its entry in depute.yaml."
        )
