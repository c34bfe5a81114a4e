"""depute.yaml: models, connections and limits."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from depute.core.errors import CheckFailed, Problem, suggest
from depute.core.shapes import Shape, format_problems, read_shape
from depute.core.yamlfile import Document, Path, read_yaml

CONFIG_FILE = "depute.yaml"
CUSTOMARY_KEYS = {
    "openai": "OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "google": "GEMINI_API_KEY",
}

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", url):
        raise ValueError("Write a whole address that begins with http:// or https://.")
    return url


def _one_line(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f]", text.strip()):
        raise ValueError("It goes into a header, so it must be one line of text.")
    return text.strip()


Url = Annotated[str, AfterValidator(_web_address)]
HeaderValue = Annotated[str, AfterValidator(_one_line)]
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
    url: str
    """`sqlite:///file.db`, relative to the workspace, or `postgresql://…`."""


Connection = SqlConnection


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
    secret: str = Field(min_length=1)


class Config(Shape):
    format: Literal[1] = 1
    models: dict[str, ModelConfig] = Field(default_factory=dict)
    connections: dict[str, Connection] = Field(default_factory=dict)
    limits: Limits = Field(default_factory=Limits)
    notify: Notify | None = None


def read_config(text: str, environment: Mapping[str, str]) -> Config:
    document = read_yaml(text, CONFIG_FILE)
    if not (problems := format_problems(document)):
        data = _substitute(document.data, (), environment, document)
        config, problems = read_shape(Config, data, document)
        problems = document.problems or [*problems, *_fallback_problems(config, document)]
    if problems:
        raise CheckFailed(f"{CONFIG_FILE} cannot be used:", problems)
    models = {name: _with_key(model, environment) for name, model in config.models.items()}
    return config.model_copy(update={"models": models})


def _with_key(model: ModelConfig, environment: Mapping[str, str]) -> ModelConfig:
    """A provider's customary variable works from .env too, and is known as a secret."""
    key = model.api_key or environment.get(CUSTOMARY_KEYS.get(model.provider, ""), "").strip()
    return model.model_copy(update={"api_key": key or None})


def _substitute(value: Any, path: Path, environment: Mapping[str, str], document: Document) -> Any:
    def lookup(match: re.Match[str]) -> str:
        if match[1] not in environment:
            message = f"{match[1]} is not set. Set it in the environment or in .env."
            document.problems.append(document.problem(path, message))
        return environment.get(match[1], "")

    if isinstance(value, dict):
        return {k: _substitute(v, (*path, k), environment, document) for k, v in value.items()}
    if isinstance(value, list):
        return [_substitute(v, (*path, n), environment, document) for n, v in enumerate(value)]
    return _VARIABLE.sub(lookup, value) if isinstance(value, str) else value


def _fallback_problems(config: Config, document: Document) -> Iterator[Problem]:
    for name, model in config.models.items():
        others = [other for other in config.models if other != name]
        if model.fallback is not None and model.fallback not in others:
            message = (
                f'No other model is named "{model.fallback}". {suggest(model.fallback, others)}'
            )
            yield document.problem(("models", name, "fallback"), message)
