"""Input mappings: which fields of a tool the model fills, and which the author does."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

from pydantic import model_validator

from depute.core.chat import ToolSpec
from depute.core.errors import StepError, nearest, suggest
from depute.core.schemas import Checker, JsonType, checkable, with_definitions
from depute.core.shapes import Shape
from depute.core.templates import NAMES, Template, render
from depute.core.values import Json

_SOURCES = {"ai", "static", "variable"}
_BARE_PATH = re.compile(rf"message|({'|'.join(NAMES)})(\.\w+)+")
_TYPES = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
_TYPE_WORDS = {"type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf"}


class InputMapping(Shape):
    """Where one field's value comes from. It has exactly one source."""

    ai: str | None = None
    """From AI: the model fills the field in, and this is its help text."""
    static: Any = None
    """A fixed value, never treated as a template."""
    variable: Template | None = None
    """A template, resolved at the moment of the call."""
    type: JsonType | None = None
    """The type of a From AI field, where the target declares none."""
    required: bool | None = None
    """Whether the model must fill the field in, where the target does not say."""

    @model_validator(mode="before")
    @classmethod
    def _one_source(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            raise ValueError("Name the source: {ai: help text}, {static: value} or {variable: …}.")
        return data | {"ai": ""} if data.get("ai", "") is None else data

    @model_validator(mode="after")
    def _only_one_source(self) -> Self:
        if len(_SOURCES & self.model_fields_set) != 1:
            raise ValueError('Give exactly one of "ai", "static" and "variable".')
        if self.variable and _BARE_PATH.fullmatch(self.variable):
            raise ValueError(f'That would be sent as text. Write "{{{{ {self.variable} }}}}".')
        return self


@dataclass(frozen=True)
class Signature:
    """What a tool takes, before any mapping. A field whose schema is `{}` declares nothing."""

    description: str = ""
    parameters: Json = field(default_factory=dict)
    open: bool = False  # a mapping may add fields of its own
    shows_unmapped: bool = True


class Binding:
    """A signature and its mappings: the tool that the model sees, and the payload that runs."""

    def __init__(self, signature: Signature, mappings: dict[str, InputMapping]) -> None:
        self.signature = signature
        self.declared: Json = checkable(signature.parameters).get("properties", {})
        self.mappings = {k: m for k, m in mappings.items() if signature.open or k in self.declared}
        self.strays = [name for name in mappings if name not in self.mappings]
        self.hidden = [name for name, mapping in self.mappings.items() if mapping.ai is None]
        # Some services match names without regard to case.
        self.reserved = {name.casefold() for name, m in mappings.items() if m.ai is None}
        names = self.declared | self.mappings
        self.required = [name for name in names if self._is_required(name)]
        self.visible = {name: self._shown(name) for name in names if self._is_visible(name)}
        self.checker = Checker(self._schema(self.declared | self.visible))

    def _is_visible(self, name: str) -> bool:
        if name in self.mappings:
            return name not in self.hidden
        return self.signature.shows_unmapped

    def _is_required(self, name: str) -> bool:
        chosen = self.mappings[name].required if name in self.mappings else None
        if self.declared.get(name):
            return bool(chosen) or name in self.signature.parameters.get("required", ())
        if chosen is None and name in self.declared and "required" in self.signature.parameters:
            return name in self.signature.parameters["required"]
        return chosen is not False

    def _shown(self, name: str) -> Json:
        declared = self.declared.get(name)
        schema: Json = dict(declared) if isinstance(declared, dict) else {}
        mapping = self.mappings.get(name)
        if not _TYPE_WORDS & schema.keys():
            implied = "object" if "properties" in schema else "array" if "items" in schema else None
            like_default = _TYPES.get(type(schema.get("default")), "string")
            schema["type"] = implied or (mapping and mapping.type) or like_default
        if mapping and mapping.ai:
            schema["description"] = mapping.ai
        # Some providers refuse an array without items, or an object without properties.
        if schema.get("type") == "array":
            schema.setdefault("items", {})
        if schema.get("type") == "object":
            schema.setdefault("properties", {})
        return schema

    def _schema(self, properties: Json) -> Json:
        schema: Json = {"type": "object", "properties": properties}
        if required := [name for name in self.required if name in properties]:
            schema["required"] = required
        return with_definitions(schema, self.signature.parameters)

    def spec(self, name: str) -> ToolSpec:
        schema = self._schema(self.visible)
        if self._takes_any_field:
            schema["additionalProperties"] = True
        return ToolSpec(name, self.signature.description, schema)

    @property
    def _takes_any_field(self) -> bool:
        takes_more = self.signature.parameters.get("additionalProperties", False) is not False
        return takes_more and self.signature.shows_unmapped

    def payload(self, arguments: Json, names: Json) -> Json:
        """The three sources merged and checked. The model cannot reach a field it was not shown."""
        values = self._from_model(arguments)
        for name in self.hidden:
            mapping = self.mappings[name]
            try:
                variable = mapping.variable
                values[name] = mapping.static if variable is None else render(variable, names)
            except StepError as error:
                raise StepError(f'Field "{name}": {error}') from None
        try:
            return self.checker.conform(values)
        except ValueError as error:
            raise StepError(str(error)) from None

    def takes(self, payload: Json) -> bool:
        """Whether a payload that was made earlier would still run just as it is."""
        known = self._takes_any_field or payload.keys() <= {*self.declared, *self.mappings}
        try:
            return known and self.checker.conform(payload) == payload
        except ValueError:
            return False

    def _from_model(self, arguments: Json) -> Json:
        if self._takes_any_field:
            return {
                name: value
                for name, value in arguments.items()
                if name in self.visible or name.casefold() not in self.reserved
            }
        for name in arguments.keys() - self.visible.keys() - self.declared.keys() - {*self.hidden}:
            # Dropping a misspelt optional field would run a different call from the one meant.
            if meant := nearest(name, self.visible.keys() - arguments.keys()):
                raise StepError(f'There is no field "{name}". Did you mean "{meant}"?')
        return {name: value for name, value in arguments.items() if name in self.visible}

    def faults(self, *, model_fills: bool) -> Iterator[tuple[str, str]]:
        """The field and message of everything that is wrong before any call is made."""
        for name in self.strays:
            yield name, f'The target has no input "{name}". {suggest(name, self.declared)}'
        for name in self.required:
            if name not in self.mappings and not (model_fills and name in self.visible):
                yield name, f'Nothing fills the required input "{name}". Map it under "inputs".'
        for name in self.hidden:
            if self.mappings[name].variable is None and name in self.declared:
                try:
                    one_field = self._schema({name: self.declared[name]})
                    Checker(one_field).conform({name: self.mappings[name].static})
                except ValueError as error:
                    yield name, f"The static value does not fit. {error}"
