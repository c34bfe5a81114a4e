"""What can go wrong, sorted by who is told."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

MAX_CHOICES_SHOWN = 20
MAX_COMPARED = 200
MAX_WORD = 200


@dataclass(frozen=True, slots=True)
class Problem:
    """One finding in a file. A `wiring` error also refuses a drag, a paste or an import."""

    message: str
    file: str
    line: int = 1
    node: str | None = None
    field: str | None = None
    severity: Literal["error", "warning"] = "error"
    wiring: bool = False

    def __str__(self) -> str:
        node = f" [{self.node}]" if self.node else ""
        return f"{self.file}:{self.line}: {self.severity}{node}: {self.message}"


def errors_in(problems: Iterable[Problem]) -> list[Problem]:
    return [problem for problem in problems if problem.severity == "error"]


class DeputeError(Exception):
    """Told to whoever called Depute, as a message and never as a traceback."""

    code = "invalid_request"
    status = 400


class NotFound(DeputeError):
    code = "not_found"
    status = 404


class Conflict(DeputeError):
    code = "conflict"
    status = 409


class Unavailable(DeputeError):
    """Depute cannot do its work just now. The caller did nothing wrong."""

    code = "unavailable"
    status = 503


class CheckFailed(DeputeError):
    code = "check_failed"
    status = 422

    def __init__(self, summary: str, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join([summary, *map(str, problems)]))
        self.problems = list(problems)


class StepError(Exception):
    """A step failed. A tool's failure goes to the model; a flow step's ends the run as `reason`."""

    def __init__(self, message: str, reason: str = "error") -> None:
        super().__init__(message)
        self.reason = reason


class OutcomeUnknown(StepError):
    """The request may have been acted on: it timed out, or the connection dropped after sending."""


def nearest(word: str, known: Iterable[str]) -> str | None:
    if len(word) > MAX_WORD:
        return None
    choices = list(known)
    if same := [choice for choice in choices if choice.lower() == word.lower()]:
        return same[0]
    if len(choices) > MAX_COMPARED:
        # Comparing is slow, and a large file may have a mistake for each of its names.
        choices = [*_beside(word, choices, 1), *_beside(word, choices, -1)]
    return next(iter(get_close_matches(word, choices, n=1)), None)


def _beside(word: str, choices: list[str], step: int) -> list[str]:
    """Those that begin most like the word or, with a step of -1, end most like it."""
    ordered = sorted(choice[::step] for choice in choices)
    at = bisect(ordered, word[::step])
    return [choice[::step] for choice in ordered[max(at - 5, 0) : at + 5]]


def suggest(word: str, known: Iterable[str]) -> str:
    """The way out of an unknown name: the nearest known one, or else the choices."""
    choices = list(known)
    if match := nearest(word, choices):
        return f'Did you mean "{match}"?'
    if not choices:
        return "There are none yet."
    more = ", …" if len(choices) > MAX_CHOICES_SHOWN else "."
    return f"Choose from: {', '.join(choices[:MAX_CHOICES_SHOWN])}{more}"
