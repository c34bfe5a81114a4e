"""What the engine hands a node: the run's state, and the few ways to act on the world."""

from collections.abc import Awaitable, Callable, Coroutine, Hashable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from depute.core.chat import Message, ModelReply, ModelRequest, TextSink
from depute.core.config import Config
from depute.core.errors import StepError
from depute.core.functions import Function
from depute.core.records import Answer, Run, Step, TaskKind
from depute.core.secrets import Scrubber
from depute.core.values import Json
from depute.core.workflow import Catalog, Workflow

T = TypeVar("T")

# Fills in the step's outcome. If it raises StepError, what it had filled in is kept.
Work = Callable[[Step], Awaitable[None]]


class Harness(Protocol):
    """Stands between a test's runs and the world. Nothing but a test has one."""

    def tool(self, node: Any, tool: Any) -> Any:
        """The tool to offer in place of this one of a node's."""

    async def complete(
        self, run: "RunContext", key: str, model: str, request: ModelRequest, sink: TextSink | None
    ) -> ModelReply: ...


class Environment(Protocol):
    """One loaded depute.yaml and tools.py. A tree keeps the one that it began with."""

    folder: Path
    config: Config
    functions: Mapping[str, Function]
    scrubber: Scrubber
    harness: Harness | None

    async def resource(
        self, key: Hashable, open: Callable[[], AbstractAsyncContextManager[T]]
    ) -> T:
        """A client or pool shared by all runs: opened on first use, closed with the environment."""


@dataclass(frozen=True, slots=True)
class TaskRequest:
    kind: TaskKind
    title: str
    data: Json
    team: str | None = None
    timeout: float | None = None


@dataclass(frozen=True, slots=True)
class ChildCall:
    workflow: Workflow
    version: int | None  # the pin, if there is one
    input: Json
    history: Sequence[Message]
    max_depth: int
    can_wait: bool
    timeout: float | None

    @property
    def message(self) -> str:
        """A child that shares the history was asked what its parent was."""
        return self.history[-1].content if self.history else ""


class RunContext(Protocol):
    id: str
    workflow: Workflow
    catalog: Catalog
    env: Environment
    memo: dict[str, Any]  # by node id: what is compiled once and shared by this workflow's runs
    message: str
    input: Json
    history: Sequence[Message]  # earlier user and assistant text
    notes: Sequence[str]  # what agents should know about earlier turns
    follow_up: str | None  # in a follow-up turn, the outcome of the job
    vars: Json
    steps: Json
    reply: str | None
    exit_reason: str | None
    speaker: str | None  # the latest agent node
    can_wait: bool
    can_ask: bool

    def names(self) -> Json:
        """The values that templates see."""

    def recorded(self, key: str) -> Step | None:
        """What the journal holds of this step, finished or not."""

    async def step(self, key: str, head: Step, work: Work, *, reenter: bool = False) -> Step:
        """Do `work` once and record it. With `reenter`, a replay runs it again to rebuild state."""

    async def ask_model(self, key: str, node: str, model: str, request: ModelRequest) -> Step: ...

    async def read(self, attempt: Callable[[], Awaitable[T]], timeout: float | None) -> T:
        """Something that changes nothing, so it may be interrupted and made again."""

    async def act(
        self, key: str, attempt: Callable[[], Awaitable[Any]], timeout: float, repeatable: bool
    ) -> Any:
        """The effect of the step `key`, made at most once unless someone says otherwise."""

    async def wait(self, key: str, node: str, task: TaskRequest) -> Answer: ...

    async def call(self, key: str, child: ChildCall) -> Run: ...

    async def start_job(self, key: str, child: ChildCall) -> str: ...

    async def gather(self, branches: Sequence[Coroutine[Any, Any, T]]) -> list[T]: ...

    def run_of(self, run_id: str) -> Run | None:
        """Another run of the same tree."""

    def effects_below(self, run_id: str) -> str:
        """A sentence on the effects made in and below a run; empty if there were none."""


def succeeded(step: Step) -> Step:
    if not step["ok"]:
        raise StepError(step["error"], step.get("reason", "error"))
    return step
