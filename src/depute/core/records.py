"""What is kept about runs and tasks. Times are seconds since 1970."""

from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from typing_extensions import TypedDict

from depute.core.chat import Finish, ToolCall
from depute.core.values import Json

Status = Literal["running", "waiting", "completed", "failed", "cancelled"]
TaskKind = Literal["approval", "handoff", "question", "uncertain", "ask"]
TaskStatus = Literal["open", "answered", "timed_out", "closed"]
ENDED = ("completed", "failed", "cancelled")

T = TypeVar("T")


class Usage(TypedDict):
    model_calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None


def no_usage() -> Usage:
    return {"model_calls": 0, "input_tokens": 0, "output_tokens": 0, "cost": None}


class Step(TypedDict, total=False):
    """One node visit, model call, tool call or wait. It has no `ok` until it is over."""

    key: str  # its place in the run; a step inside another extends that key with "/…"
    node: str
    kind: str
    name: str
    started_at: float
    input: Json
    hidden: list[str]  # the fields of `input` that the model did not fill
    effect: bool
    ok: bool
    output: Any
    error: str
    reason: str
    latency_ms: float
    branch: str
    child_run: str
    result: Json  # how the child run ended
    spoken: bool  # `output` is text for the user
    task: str
    calls: list[ToolCall]
    finish: Finish
    model: str
    usage: Usage
    echo: Any


@dataclass(slots=True)
class Run:
    id: str
    workflow: str
    version: int | None  # None for a draft
    parent: str | None
    conversation: str | None
    started_at: float
    ended_at: float | None = None
    status: Status = "running"
    exit_reason: str | None = None
    reply: str | None = None
    variables: Json = field(default_factory=dict)
    error: str | None = None
    usage: Usage = field(default_factory=no_usage)
    message: str = ""
    input: Json = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    hash: str | None = None  # of the workflow file that it ran; lists leave it out


class Answer(TypedDict):
    decision: str  # "timeout" when nobody answered in time
    reply: str
    values: Json
    by: str


class ChatMessage(TypedDict):
    id: int
    role: str
    content: str
    run: str
    at: float
    late: bool


@dataclass(slots=True)
class Task:
    id: str
    kind: TaskKind
    run: str
    workflow: str
    team: str | None
    title: str
    data: Json
    created_at: float
    due_at: float | None = None
    status: TaskStatus = "open"
    answer: Answer | None = None
    answered_by: str | None = None
    answered_at: float | None = None
    messages: list[ChatMessage] = field(default_factory=list)  # the conversation so far


@dataclass(slots=True)
class Page(Generic[T]):
    items: list[T]
    next: str | None = None


def root_of(run_id: str) -> str:
    """A child's id is `root-hash`. A job is a root itself, with the id `root.hash`."""
    return run_id.partition("-")[0]


def origin_of(run_id: str) -> str:
    """The run that a caller started, and that this one comes from."""
    return root_of(run_id).partition(".")[0]


def follow_up_of(job: str) -> str:
    """The id of the turn that reports on a job."""
    return f"{job}.f"


def reported_by(run_id: str) -> str | None:
    """The job that this run reports on, if it is a follow-up turn."""
    return run_id.removesuffix(".f") if run_id.endswith(".f") else None
