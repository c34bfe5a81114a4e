"""What an agent and a model say to each other, in no provider's format."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from typing_extensions import TypedDict

from depute.core.errors import StepError

Finish = Literal["stop", "length", "refusal"]
MAX_TOOL_NAME = 64
TOOL_NAME = re.compile(rf"[A-Za-z_][A-Za-z0-9_-]{{0,{MAX_TOOL_NAME - 1}}}")  # all providers take it


class ToolCall(TypedDict):
    id: str
    name: str
    arguments: str  # as the model wrote it, so possibly not JSON


@dataclass(slots=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    content: str
    calls: Sequence[ToolCall] = ()
    echo: Any = None  # the `echo` of the reply that an assistant message repeats
    answers: ToolCall | None = None  # the call that a tool message is the result of
    failed: bool = False  # the tool message is an error


@dataclass(frozen=True, eq=False)
class ToolSpec:
    """A tool as the model sees it. Built once and reused, so adapters may cache by identity."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(slots=True)
class ModelRequest:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    temperature: float | None = None
    max_tokens: int | None = None


@dataclass(slots=True)
class ModelReply:
    text: str = ""
    calls: Sequence[ToolCall] = ()
    finish: Finish = "stop"  # for a refusal, `text` holds its wording
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # US dollars
    model: str = ""  # the model that answered, which a fallback changes
    echo: Any = None  # plain JSON that the provider wants back unchanged, such as reasoning


class ModelError(StepError):
    """A failed model call. `retry` says that the same request may yet succeed."""

    def __init__(self, message: str, *, retry: bool = False, after: float | None = None) -> None:
        super().__init__(message, "model_error")
        self.retry = retry
        self.after = after  # seconds that the provider asked us to wait


OnText = Callable[[str], None]


class Model(Protocol):
    async def complete(self, request: ModelRequest, on_text: OnText | None) -> ModelReply:
        """One try. Streams the reply's text through `on_text`, if that is given."""

    async def aclose(self) -> None: ...


class TextSink(Protocol):
    """Takes a reply's text as it is written."""

    def write(self, piece: str) -> None: ...

    def reset(self) -> None:
        """Take back what was written: the call is about to be tried again."""
