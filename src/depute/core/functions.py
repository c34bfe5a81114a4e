"""`@depute.tool`: a Python function as a tool, described by its type hints and docstring."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints, overload

import docstring_parser
from pydantic import BaseModel, Field, create_model
from pydantic.json_schema import GenerateJsonSchema

from depute.core.mapping import Signature
from depute.core.values import Json

F = TypeVar("F", bound=Callable[..., Any])

MARK = "__depute_read_only__"
KEY_PARAMETER = "idempotency_key"


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(*, read_only: bool = False) -> Callable[[F], F]: ...
def tool(function: Any = None, /, *, read_only: bool = False) -> Any:
    """Let `python` nodes call this function. Unless `read_only`, a call counts as an effect."""

    def mark(function: F) -> F:
        setattr(function, MARK, read_only)
        return function

    return mark(function) if function else mark


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]
    signature: Signature
    arguments: type[BaseModel]
    read_only: bool
    takes_key: bool  # it has an `idempotency_key` parameter, which Depute fills
    is_async: bool

    def keywords(self, payload: Json) -> Json:
        """The payload as the types that the function's hints name."""
        fields = self.arguments.__pydantic_fields__
        return {str(fields[n].alias): value for n, value in self.arguments.model_validate(payload)}


def describe_function(function: Callable[..., Any]) -> Function:
    hints = get_type_hints(function, include_extras=True)
    doc = docstring_parser.parse(inspect.getdoc(function) or "")
    parameters = dict(inspect.signature(function).parameters)
    takes_key = parameters.pop(KEY_PARAMETER, None) is not None
    # Aliases, so that a parameter may be called `json`, `copy` or anything else BaseModel has.
    fields: dict[str, Any] = {
        f"field{n}": (hints.get(name, Any), Field(_default(parameter), alias=name))
        for n, (name, parameter) in enumerate(parameters.items())
    }
    arguments = create_model(function.__name__, **fields)
    schema: Json = {"required": []} | arguments.model_json_schema(schema_generator=_Untitled)
    for described in doc.params:
        if described.arg_name in schema["properties"] and described.description:
            schema["properties"][described.arg_name].setdefault(
                "description", described.description
            )
    signature = Signature((doc.description or "").strip(), schema)
    is_async = inspect.iscoroutinefunction(function)
    return Function(function, signature, arguments, getattr(function, MARK), takes_key, is_async)


def _default(parameter: inspect.Parameter) -> Any:
    if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
        raise TypeError(f'a tool\'s parameters are passed by name, which "{parameter}" cannot be')
    return ... if parameter.default is parameter.empty else parameter.default
