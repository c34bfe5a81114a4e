"""Keeps credentials out of what is stored, and hidden inputs out of what a model is told."""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

from depute.core.config import Config
from depute.core.values import as_text, leaves, map_text, to_json

SCRUBBED = "[secret]"
HIDDEN = "[hidden]"
SHORTEST = 6  # anything shorter turns up in honest data by chance

_SECRET_NAME = re.compile("auth|key|token|secret|passw|cookie|credential|signature", re.I)
# Servers that need no key are customarily given one of these, which are also ordinary words.
_PLACEHOLDERS = {"ollama", "unused", "not-needed", "postgres", "password", "secret"}


class Scrubber:
    """Removes the workspace's credentials from whatever a service sends back."""

    def __init__(self, config: Config) -> None:
        found = set(_credentials(config.model_dump())) - _PLACEHOLDERS
        spellings = {form for text in found if len(text) >= SHORTEST for form in _spellings(text)}
        self.secrets = sorted(spellings, key=len, reverse=True)
        self._openings = {secret[0] for secret in self.secrets}

    def text(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, SCRUBBED)
        return text

    def stream(self, text: str) -> tuple[str, str]:
        """What may be shown now, and an ending to hold back because a secret begins that way."""
        if not self.secrets:
            return text, ""
        text = self.text(text)
        for start in range(max(0, len(text) - len(self.secrets[0])), len(text)):
            if text[start] in self._openings and any(
                secret.startswith(text[start:]) for secret in self.secrets
            ):
                return text[:start], text[start:]
        return text, ""

    def value(self, value: Any) -> Any:
        if not self.secrets:
            return value
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        return self.text(value) if isinstance(value, str) else value


def _spellings(secret: str) -> set[str]:
    escaped = to_json(secret)[1:-1]
    return {
        secret,
        quote(secret, safe=""),
        quote_plus(secret),
        escaped,
        escaped.replace("/", r"\/"),
    }


def _credentials(settings: Any, name: str = "") -> Iterator[str]:
    if isinstance(settings, dict):
        for key, value in settings.items():
            yield from _credentials(value, key)
    elif isinstance(settings, str) and "://" in settings:
        yield from _url_credentials(settings)
    elif isinstance(settings, str) and _SECRET_NAME.search(name):
        yield settings
        yield settings.rpartition(" ")[2]  # the token of "Bearer token"


def _url_credentials(url: str) -> Iterator[str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        yield url
        return
    if parts.password:
        yield from (parts.password, unquote(parts.password))
        yield b64encode(unquote(f"{parts.username}:{parts.password}").encode()).decode()
    yield from (value for name, value in parse_qsl(parts.query) if _SECRET_NAME.search(name))


def mask(value: Any, hidden: Iterable[Any], shortest: int = SHORTEST) -> Any:
    """`value` without the hidden values. A short one is masked only where it stands alone."""
    texts = {as_text(leaf) for leaf in leaves(list(hidden)) if not isinstance(leaf, bool | None)}
    forms = {form for text in texts if len(text) >= shortest for form in _spellings(text)}
    if not forms:
        return value
    pattern = re.compile(
        "|".join(
            re.escape(form) if len(form) >= SHORTEST else rf"(?<!\w){re.escape(form)}(?!\w)"
            for form in sorted(forms, key=len, reverse=True)
        )
    )
    return map_text(value, lambda text: pattern.sub(HIDDEN, text))
