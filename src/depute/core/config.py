"""depute.yaml: models, connections and limits."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, PrivateAttr, model_validator

from depute.core.errors import CheckFailed, Problem, suggest
from depute.core.formats import (
    DatabaseAddress,
    HeaderValue,
    HostAndPort,
    MailServer,
    PostgresAddress,
    Sender,
    SigningSecret,
    Url,
)
from depute.core.shapes import Shape, format_problems, read_shape
from depute.core.variables import substitute, variables_in
from depute.core.yamlfile import Document, Path, read_yaml

CONFIG_FILE = "depute.yaml"
KEY_VARIABLES = {  # where a provider's key is looked for, when its entry gives none
    "openai": ("OPENAI_API_KEY",),
    "anthropic": ("ANTHROPIC_API_KEY",),
    "google": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "bedrock": ("AWS_BEARER_TOKEN_BEDROCK",),
}
CUSTOMARY_KEYS = {provider: names[0] for provider, names in KEY_VARIABLES.items()}
HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")

_AWS_SECRETS = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")  # its library reads them unasked
_TYPE_IN_NAME = re.compile(r'^("connections\.[^"]+?)\.(?:sql|http|smtp|mcp)(?=[."])')


def _header_name(name: str) -> str:
    if not HEADER_NAME.fullmatch(name):
        raise ValueError("A header's name is made of letters, digits and -.")
    return name


Headers = dict[Annotated[str, AfterValidator(_header_name)], HeaderValue]
Provider = Literal[
    "openai-compatible", "openai", "anthropic", "google", "bedrock", "ollama", "local"
]


class Price(Shape):
    """US dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class ModelConfig(Shape):
    provider: Provider
    name: str
    """The provider's name for the model. For `local`, a Hugging Face name or a folder."""
    base_url: Url | None = None
    api_key: HeaderValue | None = None
    headers: dict[str, HeaderValue] = Field(default_factory=dict)
    fallback: str | None = None
    """Another entry of `models`, used when this one fails."""
    timeout: PositiveFloat = 300
    """Seconds allowed for one try."""
    price: Price | None = None
    """For a model whose price Depute does not know."""
    options: dict[str, Any] = Field(default_factory=dict)
    """Provider settings, passed on as they are."""

    @model_validator(mode="after")
    def _has_address(self) -> Self:
        if self.provider == "openai-compatible" and not self.base_url:
            raise ValueError('An openai-compatible model needs "base_url". Add it.')
        return self


class SqlConnection(Shape):
    type: Literal["sql"]
    url: DatabaseAddress
    """`sqlite:///file.db`, relative to the workspace, or `postgresql://…`."""


class HttpConnection(Shape):
    type: Literal["http"]
    base_url: Url
    """No request leaves it."""
    headers: Headers = Field(default_factory=dict)
    openapi: str | None = None
    """An OpenAPI document for `integration` nodes: a file in the workspace, or a URL."""


class SmtpConnection(Shape):
    type: Literal["smtp"]
    url: MailServer
    """`smtp://user:password@host:587`, or `smtps://…` for TLS from the start."""
    sender: Sender = Field(alias="from")
    """The address that messages come from."""


class McpConnection(Shape):
    type: Literal["mcp"]
    command: list[str] | None = Field(None, min_length=1)
    """A program and its arguments, started in the workspace."""
    env: dict[str, str] = Field(default_factory=dict)
    """Environment variables for that program."""
    url: Url | None = None
    """The address of a Streamable HTTP server."""
    headers: Headers = Field(default_factory=dict)

    @model_validator(mode="after")
    def _one_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError('Give exactly one of "command" and "url".')
        if self.headers if self.command else self.env:
            raise ValueError('"env" goes with "command", and "headers" with "url".')
        return self


Connection = Annotated[
    SqlConnection | HttpConnection | SmtpConnection | McpConnection, Field(discriminator="type")
]


class Variable(NamedTuple):
    """A value that came from the environment, and where in the file it went."""

    name: str
    value: str
    path: Path


class Limits(Shape):
    """What one run and everything below it may use."""

    model_calls: PositiveInt = 100
    tokens: PositiveInt | None = None
    cost: PositiveFloat | None = None
    """US dollars."""
    seconds: PositiveFloat | None = None
    """Running time. Time spent waiting for people is not counted."""


class Notify(Shape):
    """Where signed webhooks go."""

    url: Url
    secret: SigningSecret


class Config(Shape):
    format: Literal[1] = 1
    models: dict[str, ModelConfig] = Field(default_factory=dict)
    connections: dict[str, Connection] = Field(default_factory=dict)
    limits: Limits = Field(default_factory=Limits)
    requests_per_minute: PositiveInt = 120_000
    """What each key may send to each server."""
    notify: Notify | None = None
    database: PostgresAddress | None = None
    """`postgresql://…`, to keep runs and versions there instead of in a SQLite file."""
    temporal: HostAndPort | None = None
    """Temporal's `host:port`. Runs are then advanced by `depute worker` processes."""

    _variables: list[Variable] = PrivateAttr(default_factory=list)

    @property
    def variables(self) -> list[Variable]:
        return self._variables


def read_config(text: str, environment: Mapping[str, str], without: Collection[str] = ()) -> Config:
    document = read_yaml(text, CONFIG_FILE)
    if not (problems := format_problems(document)):
        data = document.data and {k: v for k, v in document.data.items() if k not in without}
        data = substitute(data, (), environment, document)
        config, problems = read_shape(Config, data, document)
        problems = [replace(p, message=_TYPE_IN_NAME.sub(r"\1", p.message)) for p in problems]
        problems = document.problems or [*problems, *_fallback_problems(config, document)]
        if config.temporal and not (config.database or problems):
            message = '"temporal" needs "database" too, which the workers share.'
            problems = [document.problem(("temporal",), message)]
    if problems:
        raise CheckFailed(f"{CONFIG_FILE} cannot be used:", problems)
    models = {name: _with_key(model, environment) for name, model in config.models.items()}
    ambient = _AWS_SECRETS if any(model.provider == "bedrock" for model in models.values()) else ()
    named = [*variables_in(document.data, ()), *((key, ()) for key in ambient)]
    config.variables.extend(Variable(name, environment.get(name, ""), at) for name, at in named)
    return config.model_copy(update={"models": models})


def _with_key(model: ModelConfig, environment: Mapping[str, str]) -> ModelConfig:
    """A provider's customary variable works from .env too, and is known as a secret."""
    found = (environment.get(name, "").strip() for name in KEY_VARIABLES.get(model.provider, ()))
    return model.model_copy(update={"api_key": model.api_key or next(filter(None, found), None)})


def _fallback_problems(config: Config, document: Document) -> Iterator[Problem]:
    for name, model in config.models.items():
        others = [other for other in config.models if other != name]
        if model.fallback is not None and model.fallback not in others:
            message = (
                f'No other model is named "{model.fallback}". {suggest(model.fallback, others)}'
            )
            yield document.problem(("models", name, "fallback"), message)
