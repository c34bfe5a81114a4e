"""Keeps credentials out of what is stored or shown."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from depute.core.config import Config, Variable
from depute.core.spellings import Echo, encodings, spellings, unbroken

SCRUBBED = "[secret]"
SHORTEST = 6  # anything shorter turns up in honest data by chance

SECRET_NAME = re.compile("auth|key|token|secret|passw|cookie|credential|signature", re.I)
_ORDINARY_NAMES = {
    *("accept", "accept-language", "content-type", "user-agent", "anthropic-beta"),  # headers
    *("home", "lang", "path", "pwd", "pythonpath", "tmpdir", "tz", "user"),  # variables
    *("require_auth", "sslkey"),  # Postgres settings
}
_TOKEN = re.compile(r"(\w+ )?(?=\S*\d)(?=\S*[A-Za-z])[\w+=~-]{16,}")
# Servers that need no key are customarily given one of these, which are also ordinary words.
_PLACEHOLDERS = {"ollama", "unused", "not-needed", "postgres", "password", "secret"}


class Scrubber:
    """Removes the workspace's credentials from whatever a service sends back."""

    def __init__(self, config: Config) -> None:
        self._known: set[str] = set()
        self.learn(config)

    def learn(self, config: Config) -> None:
        """Adds these credentials to those that it has."""
        found = {*_credentials(config.model_dump()), *_from_environment(config.variables)}
        found = {text for text in found - _PLACEHOLDERS if len(text) >= SHORTEST}
        found |= {form for text in found for form in encodings(text)}
        self._known = found = found | self._known
        self._echoes = [Echo(text) for text in sorted(found, key=len, reverse=True)]
        self._shortest = min(map(len, found), default=0)
        forms = {form for text in found for form in spellings(text)}
        self._openings = {form[0] for form in forms}
        self.secrets = sorted(forms, key=len, reverse=True)

    def text(self, text: str) -> str:
        if not self.secrets or len(text) < self._shortest:
            return text
        joined = unbroken(text)
        for echo in self._echoes:
            if echo.anchor in joined:
                text = echo.pattern.sub(SCRUBBED, text)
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
        if type(value) is int and str(value) in self.secrets:
            return SCRUBBED
        return self.text(value) if isinstance(value, str) else value

    def start(self, text: str, characters: int) -> str:
        """The beginning of a text, with no part of a secret left where it is cut."""
        return self.stream(self.text(text)[:characters])[0]


def _from_environment(variables: Iterable[Variable]) -> Iterator[str]:
    """Whoever keeps a header's value out of the file means it to be secret, whatever its name."""
    for name, value, path in variables:
        passed_on = path[-2:-1] in (("headers",), ("env",))
        ordinary = passed_on and _ORDINARY_NAMES & {name.lower(), str(path[-1]).lower()}
        if (passed_on and not ordinary) or (SECRET_NAME.search(name) and "://" not in value):
            yield value.strip()
        if "://" in value:
            yield from _url_credentials(value)


def _credentials(settings: Any, name: str = "", within: str = "") -> Iterator[str]:
    if isinstance(settings, dict):
        for key, value in settings.items():
            yield from _credentials(value, key, name)
    elif isinstance(settings, list):  # a command, where "--token" names the word after it
        for before, word in pairwise(["", *map(str, settings)]):
            option, _, value = word.partition("=") if word.startswith("-") else (before, "", word)
            yield from _credentials(value, option if option.startswith("-") else "")
    elif isinstance(settings, str):
        if "://" in settings:
            yield from _url_credentials(settings)
        if SECRET_NAME.search(name) or _is_token(settings, name, within):
            yield settings
            yield settings.rpartition(" ")[2]  # the token of "Bearer token"
        if name.lower().endswith("authorization") and settings.lower().startswith("basic "):
            with suppress(ValueError):
                user, _, password = b64decode(settings[6:]).decode().partition(":")
                yield password or user
        if name.lower() == "cookie":
            yield from (cookie.partition("=")[2] for cookie in settings.split(";"))


def _is_token(value: str, name: str, within: str) -> bool:
    passed_on = within in ("headers", "env") and name.lower() not in _ORDINARY_NAMES
    return passed_on and bool(_TOKEN.fullmatch(value))


def _url_credentials(url: str) -> Iterator[str]:
    try:
        parts = urlsplit(url)
    except ValueError:
        yield url
        return
    user, password = parts.username or "", parts.password or ""
    # Some web services take their key as the user, with no password.
    if secret := password or (user if parts.scheme.startswith("http") else ""):
        yield from (secret, unquote(secret))
        for login in (f"{user}:{password}", f"\0{user}\0{password}", secret):  # HTTP's, then SMTP's
            yield b64encode(unquote(login).encode()).decode()
    for name, value in parse_qsl(parts.query):
        if SECRET_NAME.search(name) and name not in _ORDINARY_NAMES:
            yield value
