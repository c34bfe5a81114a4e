"""What a caller sends to start a run or answer a task, whatever the interface."""

from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from depute.app.options import Decision
from depute.core.errors import DeputeError
from depute.core.shapes import describe
from depute.core.values import Json, nested_deeper, plain
from depute.core.yamlfile import MAX_NESTING

M = TypeVar("M", bound=BaseModel)


def _storable(value: Json) -> Any:
    if nested_deeper(value, MAX_NESTING):
        raise ValueError(f"It is nested deeper than the limit of {MAX_NESTING}.")
    return plain(value)


def _printable(name: str) -> str:
    if any(character < " " or character == "/" for character in name):
        raise ValueError('It goes into addresses, so it cannot hold "/" or control characters.')
    if name in (".", ".."):
        raise ValueError("It goes into addresses, so it cannot be only dots.")
    return name


Text = Annotated[str, BeforeValidator(lambda v: plain(v) if isinstance(v, str) else v)]
Data = Annotated[Json, AfterValidator(_storable)]
Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class RunRequest(Request):
    message: Text | None = None
    input: Data | None = None
    ctx: Data | None = None
    """Shared read-only by the whole tree. A conversation keeps its first."""
    conversation: Name | None = None
    draft: bool = False
    """Run the files as they are, not the published versions."""
    wait: bool = True
    """Answer when the run ends or waits, not at once."""
    stream: bool = False
    """Answer with server-sent events."""


class TaskAnswer(Request):
    decision: Decision
    reply: Text | None = None
    values: Data | None = None
    """A handoff's form."""


def parse(shape: type[M], data: Json) -> M:
    try:
        return shape.model_validate(data)
    except ValidationError as invalid:
        raise DeputeError(" ".join(describe(error, shape) for error in invalid.errors())) from None
