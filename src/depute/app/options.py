"""The types of what Python callers pass and get."""

from typing import Literal, Required

from typing_extensions import TypedDict

from depute.core.records import Status, Step
from depute.core.values import Json

Decision = Literal["approve", "reject", "done", "retry", "fail"]
EventType = Literal[
    "run.started",
    "run.waiting",
    "run.resumed",
    "run.finished",
    "step.started",
    "step.finished",
    "text",
    "text.reset",
]


class RunOptions(TypedDict, total=False):
    input: Json | None
    ctx: Json | None
    conversation: str | None
    draft: bool
    idempotency_key: str | None


class Event(Step, total=False):
    """Which fields it has depends on its `type`. One about a step has that step's."""

    type: Required[EventType]
    run: Required[str]
    id: Required[str]
    at: float
    step: str
    text: str
    workflow: str
    parent: str | None
    status: Status
    exit_reason: str
    reply: str | None
    variables: Json
    tasks: list[str]
