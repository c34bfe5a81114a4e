"""What the HTTP and MCP clients both make of a service's words."""

from contextlib import suppress
from typing import Any

import msgspec

from depute.core.secrets import Scrubber
from depute.core.values import decode, nested_deeper
from depute.nodes._call import MAX_RESULT_NESTING

MAX_ERROR_CHARACTERS = 2_000
GATEWAY_GAVE_UP = (502, 504)  # the service behind it may have acted all the same


def as_data(text: str) -> Any:
    """The value that the text spells in JSON, or else the text."""
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        if not nested_deeper(value := decode(text.removeprefix("\ufeff")), MAX_RESULT_NESTING):
            return value
    return text


def excerpt(said: str, scrubber: Scrubber) -> str:
    cut = "…" if len(said) > MAX_ERROR_CHARACTERS else ""
    return scrubber.start(said, MAX_ERROR_CHARACTERS) + cut
