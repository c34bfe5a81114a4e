"""The credentials in one entry of depute.yaml: hidden on the way out, put aside on the way in."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from depute.core.errors import DeputeError
from depute.core.secrets import SECRET_NAME
from depute.core.variables import REFERENCE

MASK = "••••••"

Place = tuple[str | int, ...]

_ONLY_A_REFERENCE = re.compile(r"((Bearer|Basic|Token) )?\$\{\w+\}")
_URL = re.compile(r"(?P<scheme>[\w+.-]+)://(?:(?P<login>[^/?]*|[^/?:]*:(?!\d+[/?]).*)@)?", re.S)
_ORIGIN = re.compile(r"[^/]*//[^/?#]*|.*", re.S)
_PARAMETER = re.compile(r"[?&;]([^=&;]+)=([^&]+)")


def is_secret(place: Place) -> bool:
    """Whether the whole value is a credential. Any header or variable may hold one."""
    return place[0] in ("headers", "env") or any(SECRET_NAME.search(str(key)) for key in place)


def _spans(place: Place, text: str) -> Iterator[tuple[int, int, str]]:
    """Where `text` holds credentials, and a word for each."""
    url = _URL.match(text)
    if is_secret(place) or (place[0] == "command" and place != ("command", 0)):
        yield 0, len(text), str(place[-1])
    elif url:
        if login := url["login"]:
            start, end = url.span("login")
            if ":" in login:
                yield start + login.index(":") + 1, end, "password"
            elif url["scheme"].startswith("http"):
                yield start, end, "token"
        for found in _PARAMETER.finditer(text, url.end()):
            if SECRET_NAME.search(found[1]):
                yield *found.span(2), found[1]


def _replace(place: Place, text: str, by: Callable[[str, str], str]) -> str:
    for start, end, word in reversed(list(_spans(place, text))):
        if start < end and not _ONLY_A_REFERENCE.fullmatch(text[start:end]):
            text = text[:start] + by(word, text[start:end]) + text[end:]
    return text


def hidden(value: Any, place: Place = ()) -> Any:
    """`value` with each credential masked. A `${NAME}` gives nothing away, so it stays."""
    if isinstance(value, dict):
        return {key: hidden(item, (*place, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [hidden(item, (*place, n)) for n, item in enumerate(value)]
    if isinstance(value, str):
        return _replace(place, value, lambda word, secret: MASK)
    digits = type(value) is int and not str(place[-1]).endswith("tokens")
    return MASK if digits and (is_secret(place) or place[0] == "command") else value


def merged(given: Any, stored: Any, put_aside: Callable[[str, str], str], place: Place = ()) -> Any:
    """`given` as the file will have it. What came back as it was shown is left as it is stored.

    `put_aside` takes a word and a new credential, and returns the reference that stands for it.
    """
    if isinstance(given, dict):
        old = stored if isinstance(stored, dict) else {}
        return {k: merged(v, old.get(k), put_aside, (*place, k)) for k, v in given.items()}
    if given == hidden(stored, place):
        return stored
    if isinstance(given, list):
        return [merged(item, None, put_aside, (*place, n)) for n, item in enumerate(given)]
    if not isinstance(given, str):
        return given
    name = ".".join(map(str, place))
    if MASK in given or REFERENCE.search(given):
        # A reference could name any variable of the server's, and send it to any address.
        raise DeputeError(
            f'Type "{name}" in full, with its secret. It is kept in .env for you. '
            "To use a variable of your own, write its ${NAME} in depute.yaml."
        )
    return _replace(place, given.strip() if is_secret(place) else given, put_aside)


def kept(given: Any, stored: Any, place: Place = ()) -> Iterator[str]:
    """The names of the stored credentials that `given` goes on using without stating them."""
    if isinstance(given, dict) and isinstance(stored, dict):
        for key in given.keys() & stored.keys():
            yield from kept(given[key], stored[key], (*place, key))
    elif given == hidden(stored, place) and (given != stored or REFERENCE.search(str(stored))):
        yield ".".join(map(str, place))


def destination(entry: dict[str, Any]) -> list[object]:
    """Who is sent the entry's credentials."""
    origins = [_ORIGIN.findall(str(entry.get(name, "")))[0] for name in ("url", "base_url")]
    return [entry.get("provider"), entry.get("type"), *origins]
