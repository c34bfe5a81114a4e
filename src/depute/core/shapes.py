"""Checks file data against a pydantic model, and words the errors for an author."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from depute.core.errors import Problem, suggest
from depute.core.yamlfile import Document, Path

FORMAT = 1

_EXPECTED = {
    "string_type": "text",
    "list_type": "a list, such as [a, b]",
    "dict_type": "a map of names to values",
    "model_type": "a map of names to values",
    "model_attributes_type": "a map of names to values",
}


class Shape(BaseModel):
    """A part of a file: fixed once read, with no unknown keys."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, data: Any) -> Any:
        """A key with nothing after it is as good as absent, unless null is a value there."""
        if not isinstance(data, dict):
            return data
        blank = {key for key, value in data.items() if value is None} - {"static", "default"}
        if blank:  # a misspelt key is reported, blank or not
            blank &= {info.alias or name for name, info in cls.model_fields.items()}
        return {key: value for key, value in data.items() if key not in blank}


S = TypeVar("S", bound=Shape)


def read_shape(
    shape: type[S], data: dict[str, Any], document: Document, at: Path = ()
) -> tuple[S, list[Problem]]:
    """The data as `shape`. Faulty fields are reported and left out, so checking can go on."""
    try:
        return shape.model_validate(data), []
    except ValidationError as invalid:
        errors = invalid.errors()
    problems = [document.problem((*at, *e["loc"]), describe(e, shape)) for e in errors]
    faulty = {error["loc"][0] for error in errors if error["loc"]}
    required = {name: "?" for name, info in shape.model_fields.items() if info.is_required()}
    sound = {key: value for key, value in data.items() if key not in faulty}
    return shape.model_validate(required | sound), problems


def format_problems(document: Document) -> list[Problem]:
    """What stops a file from being read as this release's format."""
    if document.data is None:
        return document.problems
    if not isinstance(document.data, dict):
        return [document.problem((), f'The file must be a map that begins "format: {FORMAT}".')]
    found = document.data.get("format")
    if found in (None, FORMAT):
        return []
    newer = isinstance(found, int) and found > FORMAT
    fix = "Upgrade Depute." if newer else f'Write "format: {FORMAT}".'
    message = f"This release reads format {FORMAT}, and the file has format {found!r}. {fix}"
    return [document.problem(("format",), message)]


def describe(error: ErrorDetails, shape: type[BaseModel]) -> str:
    """One pydantic error as a sentence. It never quotes the value, which may be a secret."""
    kind, location = error["type"], error["loc"]
    name = ".".join(str(part) for part in location if part != "[key]")
    if kind == "extra_forbidden":
        key = str(location[-1])
        if " " in key and error["input"] is None:  # the rest of a sentence, after its comma
            return f'Unknown key "{key}". Between {{ and }}, quote text that holds a comma.'
        return f'Unknown key "{key}". {suggest(key, _keys_at(shape, location[:-1]))}'
    if kind == "missing" or (kind == "string_too_short" and not error["input"]):
        return f'"{name}" is required. Add it.'
    if kind in _EXPECTED:
        return f'"{name}" must be {_EXPECTED[kind]}.'
    if kind == "value_error":
        return f'"{name}": {error["ctx"]["error"]}'
    if kind == "union_tag_not_found":
        return f'"{name}" needs a "type".'
    if kind == "union_tag_invalid":
        tag, known = error["ctx"]["tag"], error["ctx"]["expected_tags"].replace("'", "")
        return f'"{name}" has the unknown type "{tag}". {suggest(tag, known.split(", "))}'
    return f'"{name}" {error["msg"].removeprefix("Input ").removeprefix("String ")}.'


def _keys_at(shape: type[BaseModel], location: Sequence[str | int]) -> list[str]:
    models = [shape]
    for part in location:
        fields = [m.model_fields[str(part)] for m in models if part in m.model_fields]
        inner = [model for info in fields for model in _models_in(info.annotation)]
        tagged = [m for m in models if part in _tags_of(m)]
        models = inner or tagged or models
    keys = [info.alias or name for m in models for name, info in m.model_fields.items()]
    return [key for key in keys if not key.startswith("$")]


def _tags_of(model: type[BaseModel]) -> tuple[Any, ...]:
    info = model.model_fields.get("type")
    return get_args(info.annotation) if info else ()


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
