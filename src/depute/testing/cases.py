"""The format of tests/*.yaml."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, model_validator

from depute.app.files import read_text
from depute.app.kinds import DIALECT
from depute.app.options import Decision
from depute.core.errors import CheckFailed, Problem
from depute.core.folders import yaml_files
from depute.core.node import Required
from depute.core.records import Status
from depute.core.shapes import Shape, format_problems, read_shape
from depute.core.values import Json
from depute.core.yamlfile import Document, read_yaml

FOLDER = "tests"


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _short_for(field: str) -> Any:
    return lambda value: {field: value} if isinstance(value, str) else value


Text = str | int | float
Texts = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=Text | list[Text])]


class ToolUse(Shape):
    name: Required
    """The tool's name."""
    input: Json = Field(default_factory=dict)
    """Fields that its payload has, hidden ones included. It may have others."""


class Mock(ToolUse):
    result: Any = None
    error: str | None = None
    """The call fails with this text."""

    @model_validator(mode="after")
    def _one_outcome(self) -> Self:
        if self.result is not None and self.error is not None:
            raise ValueError('Give "result" or "error", not both.')
        return self


class Answer(Shape):
    decision: Decision = "done"
    reply: str = ""
    values: Json = Field(default_factory=dict)
    """A handoff's form."""


Call = Annotated[ToolUse, BeforeValidator(_short_for("name"), json_schema_input_type=str | ToolUse)]
Answers = Annotated[
    list[Annotated[Answer, BeforeValidator(_short_for("decision"))]],
    Field(min_length=1),
    BeforeValidator(_listed, json_schema_input_type=Decision | Answer | list[Decision | Answer]),
]


class Expect(Shape):
    status: Status | None = None
    """The default is `completed`, unless there is `waiting_for`."""
    exit_reason: str | None = None
    calls: list[Call] = Field(default_factory=list)
    """Tools that were called, at any depth and in any order."""
    not_called: Texts = Field(default_factory=list)
    branches: Texts = Field(default_factory=list)
    """Branches that conditions took, at any depth."""
    waiting_for: Texts = Field(default_factory=list)
    """The tools and handoffs that still wait for a person."""
    reply: str | None = None
    """The whole reply."""
    reply_contains: Texts = Field(default_factory=list)
    """Texts that are in the reply, in any case."""
    reply_lacks: Texts = Field(default_factory=list)
    variables: Json = Field(default_factory=dict)
    """Values that the run's variables have. It may have others."""


class Case(Shape):
    name: Required
    earlier: Texts = Field(default_factory=list)
    """What the user says before `message`. Each is run as a turn."""
    message: str = ""
    input: Json = Field(default_factory=dict)
    ctx: Json = Field(default_factory=dict)
    mock: Json = Field(default_factory=dict)
    """A result for each tool's name, at any depth."""
    mock_when: list[Mock] = Field(default_factory=list)
    """Results or errors for certain inputs. The first that fits is used, before `mock`."""
    answers: dict[str, Answers] = Field(default_factory=dict)
    """What people answer, by the name of the tool or the id of the handoff that asks."""
    timeout: PositiveFloat = 600
    """Seconds."""
    expect: Expect = Field(default_factory=Expect)


class Tests(Shape):
    """Tests of one workflow."""

    format: Literal[1] = 1
    workflow: Required
    """The id of the workflow whose draft is run."""
    cases: list[Case] = Field(default_factory=list)


@dataclass
class Suite:
    """One file, read as far as it can be."""

    document: Document
    workflow: str
    cases: list[Case]
    problems: list[Problem]

    @property
    def file(self) -> str:
        return self.document.file

    def line(self, *path: str | int) -> int:
        return self.document.problem(("cases", *path), "").line


def read_suites(folder: Path) -> list[Suite]:
    return [_read(folder, f"{FOLDER}/{path.name}") for path in yaml_files(folder / FOLDER)]


def _read(folder: Path, file: str) -> Suite:
    try:
        document = read_yaml(read_text(folder, file), file)
    except CheckFailed as fault:
        return Suite(Document(file), "", [], fault.problems)
    if problems := format_problems(document):
        return Suite(document, "", [], problems)
    tests, problems = read_shape(Tests, document.data, document)
    suite = Suite(document, tests.workflow, tests.cases, document.problems)
    suite.problems += problems
    if not suite.problems and not tests.cases:
        suite.problems.append(document.problem(("cases",), 'Add at least one case under "cases".'))
    first: dict[str, int] = {}
    for n, case in enumerate(suite.cases):
        if first.setdefault(case.name, n) != n:
            message = (
                f"The case on line {suite.line(first[case.name])} has this name. Pick another."
            )
            suite.problems.append(document.problem(("cases", n, "name"), message))
    return suite


@cache
def schema() -> Json:
    return {**DIALECT, **Tests.model_json_schema(), "title": "Depute tests"}
