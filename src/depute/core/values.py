"""Plain JSON values: the only kind that templates, the journal and models are given."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from pydantic_core import to_jsonable_python

Json = dict[str, Any]

_SURROGATE = re.compile("[\ud800-\udfff]")


def _unusual(value: Any) -> Any:
    return to_jsonable_python(value, fallback=str)


_encode = msgspec.json.Encoder(enc_hook=_unusual).encode
_decode = msgspec.json.Decoder().decode


def encode(value: Any) -> bytes:
    """Half a Unicode pair cannot be stored or sent, so it is replaced."""
    try:
        return _encode(value)
    except UnicodeEncodeError:
        return _encode(_repaired(msgspec.to_builtins(value, enc_hook=_unusual)))


def decode(text: str | bytes) -> Any:
    try:
        return _decode(text)
    except UnicodeEncodeError:
        return _decode(_SURROGATE.sub("\ufffd", str(text)))


def to_json(value: Any) -> str:
    return encode(value).decode()


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def plain(value: Any) -> Any:
    """A copy made of JSON types alone."""
    try:
        return decode(encode(value))
    except (TypeError, RecursionError):  # a key that is no text
        return decode(_encode(_repaired(value)))


def _repaired(value: Any) -> Any:
    text = json.dumps(_text_keys(value), ensure_ascii=False, default=_unusual)
    return json.loads(_SURROGATE.sub("\ufffd", text))


def _text_keys(value: Any) -> Any:
    if isinstance(value, dict):
        return {as_text(plain(key)): _text_keys(item) for key, item in value.items()}
    return [_text_keys(item) for item in value] if isinstance(value, list | tuple) else value


def map_text(value: Any, change: Callable[[str], Any]) -> Any:
    """A copy with `change` applied to every text in it."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [map_text(item, change) for item in value]
    return value


def leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def nested_deeper(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(nested_deeper(item, levels - 1) for item in items)


def digest(text: str, size: int = 16) -> str:
    return hashlib.blake2b(text.encode(), digest_size=size).hexdigest()


def fingerprint(value: Any) -> str:
    """The same for equal values, whatever the order of their keys."""
    try:
        return digest(msgspec.json.encode(value, order="sorted").decode())
    except UnicodeEncodeError:
        return fingerprint(plain(value))
