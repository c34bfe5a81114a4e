"""Templates: Jinja syntax over plain JSON, where a missing value is always an error."""

import re
from functools import lru_cache
from typing import Annotated, Any

from minijinja import Environment, TemplateError
from pydantic import AfterValidator, Field

from depute.core.bounds import bounded, check_parts, in_time, start_clock
from depute.core.comparing import FILTERS, GLOBALS, TESTS, Misuse, no_value
from depute.core.errors import StepError, suggest
from depute.core.strictness import KEY, tighten, tokens_in
from depute.core.values import Json, map_text, plain, to_json

NAMES = ("ctx", "input", "message", "vars", "steps", "chain", "run", "payload")
FUEL = 2_000_000  # a unit is one operation, or some 64 bytes of text

_ONE_EXPRESSION = re.compile(r"\s*\{\{-?((?:(?!\{\{).)*?)-?\}\}\s*", re.S)
_TAG = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.S)
# An expression hands its value to `_keep`. Printing is what makes a missing part raise.
_KEEP = (
    "{%% set _value = (%s) %%}{%% if _keep(_value) %%}{%% for part in [_value] recursive %%}"
    "{%% if part is undefined %%}{{ part }}"
    "{%% elif part is mapping %%}{{ loop(part|items|map('last')) }}"
    "{%% elif part is iterable and part is not string and part is not none %%}{{ loop(part) }}"
    "{%% endif %%}{%% endfor %%}{%% endif %%}"
)


class _Keyed(dict[str, Any]):
    """Answers `order.key__items` with the key `items`, where `order.items` would be a method."""

    def __missing__(self, name: str) -> Any:
        if isinstance(name, str) and name.startswith(KEY):
            return self[name.removeprefix(KEY)]
        raise KeyError(name)


def _keyed(value: Any) -> Any:
    if isinstance(value, dict):
        return _Keyed({key: _keyed(item) for key, item in value.items()})
    return [_keyed(item) for item in value] if isinstance(value, list) else value


def _printed(value: Any) -> Any:
    return to_json(bounded(value)) if isinstance(value, dict | list) else NotImplemented


class _Compiled:
    def __init__(self, source: str) -> None:
        check_parts(tokens_in(source))
        self.engine = Environment(
            undefined_behavior="strict",
            fuel=FUEL,
            keep_trailing_newline=True,
            finalizer=_printed,
            filters=FILTERS | {"tojson": lambda value, **_: to_json(bounded(value))},
            tests=TESTS,
            globals=GLOBALS | {"_in_time": in_time},
        )
        self.engine.remove_global("debug")
        self.engine.add_template("written", source)
        strict = tighten(source)
        self.keyed, self.loops = KEY in strict, "_in_time" in strict
        self.engine.add_template("text", strict)
        single = _ONE_EXPRESSION.fullmatch(strict)
        self.expression = single[1] if single and _closes_once(single[1]) else None
        self.builds = bool(re.search(r"[\[{(]", self.expression or ""))
        if self.expression:
            self.engine.add_template("value", _KEEP % self.expression)

    def text(self, names: Json) -> str:
        if self.loops:
            start_clock()
        given = _keyed(names) if self.keyed else names
        return str(bounded(self.engine.render_template("text", **given)))

    def value(self, names: Json) -> Any:
        kept = []

        def keep(value: Any) -> bool:
            kept.append(bounded(value))
            return value is None or (self.builds and isinstance(value, dict | list))

        self.engine.render_template("value", _keep=keep, **(_keyed(names) if self.keyed else names))
        return plain(kept[0])


def _closes_once(inside: str) -> bool:
    """Tells `{{ {"a": {"b": 1}} }}` from `{{ a }} and b }}`."""
    return "}}" not in inside or inside.count("{") == inside.count("}")


_compile = lru_cache(maxsize=4_000)(_Compiled)  # each takes some 33 kB


def render(source: str, names: Json, *, typed: bool = True) -> Any:
    """The template's text or, when it is one `{{ … }}` and `typed`, that expression's value."""
    if "{" not in source:
        return source
    compiled = _compile(source)
    try:
        return compiled.value(names) if typed and compiled.expression else compiled.text(names)
    except TemplateError as error:
        raise StepError(_explain(error, source)) from None
    except Misuse as error:
        raise StepError(f"The template {_excerpt(source)} failed: {error}") from None
    except (TypeError, ValueError, AttributeError, LookupError) as error:
        # From a list's or an object's own method, whose message may quote a hidden value.
        raise StepError(f"The template {_excerpt(source)} raised {type(error).__name__}.") from None


def render_text(source: str, names: Json) -> str:
    return str(render(source, names, typed=False))


def render_all(value: Any, names: Json) -> Any:
    return map_text(value, lambda source: render(source, names))


def _explain(error: TemplateError, source: str) -> str:
    if error.kind == "OutOfFuel":
        return f"The template {_excerpt(source)} does more than the limit of {FUEL:,} operations."
    detail = (error.detail or error.message).replace(KEY, "")
    if detail.startswith("unable to calculate"):  # it goes on to quote the values
        detail = "it divides by zero, or a number is too large"
    if error.kind == "UndefinedError" and (name := re.match("`(.+)` is undefined", detail)):
        return no_value(name[1])
    return f"The template {_excerpt(source)} failed: {detail}."


def _excerpt(source: str) -> str:
    tags = _TAG.findall(source) or [source]
    return f'{"at" if len(tags) == 1 else "whose first tag is"} "{tags[0][:60]}"'


def check_template(source: str) -> str:
    if "{" not in source:
        return source
    try:
        engine = _compile(source).engine
    except TemplateError as error:
        raise ValueError(f"The template does not parse: {error.detail or 'bad escape'}.") from None
    for name in sorted(engine.undeclared_variables_in_template("text")):
        if name not in NAMES and name not in engine.globals and name not in ("loop", "caller"):
            raise ValueError(f'Templates have no "{name}". {suggest(name, NAMES)}')
    return source


def paths_in(source: str) -> set[str]:
    """What a template that has been checked reads, such as "input.amount"."""
    if "{" not in source:
        return set()
    return _compile(source).engine.undeclared_variables_in_template("written", nested=True)


def check_expression(source: str) -> str:
    """Text around a test would make it text, and any text counts as true."""
    if "{" not in check_template(source) or not _compile(source).expression:
        raise ValueError('Write the whole test inside one "{{ … }}".')
    return source


Template = Annotated[
    str, AfterValidator(check_template), Field(json_schema_extra={"format": "template"})
]
Expression = Annotated[
    str, AfterValidator(check_expression), Field(json_schema_extra={"format": "expression"})
]
Templated = Annotated[Any, AfterValidator(lambda value: map_text(value, check_template))]
