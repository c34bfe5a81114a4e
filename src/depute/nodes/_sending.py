"""Tells a call that surely did not happen from one that may have."""

import ssl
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

    def lost(self, error: BaseException | None, reason: str = "") -> StepError:
        """The error for a connection that could not be made, or broke."""
        reason = reason or reason_of(error)
        if self.begun:
            return OutcomeUnknown(f'"{self.connection}" was lost during the call: {reason}.')
        advice = "Check that it is running, and its entry in depute.yaml."
        if distrust := _distrust(error):
            reason = f"its certificate is not trusted ({distrust})"
            advice = "Check the host's name. To trust your own authority, set SSL_CERT_FILE."
        return StepError(f'Could not reach "{self.connection}": {reason}. {advice}')


def reason_of(error: BaseException | None) -> str:
    return str(error).partition("\n")[0].strip().rstrip(".") or type(error).__name__


def _distrust(error: BaseException | None) -> str | None:
    while error:
        if isinstance(error, ssl.SSLCertVerificationError) and hasattr(error, "verify_message"):
            return error.verify_message.rstrip(".")
        error = error.__cause__ or error.__context__
    return None
