"""The ways in which a service may write out a text that it was sent."""

import html
import json
import re
from base64 import b64encode
from collections.abc import Iterator
from functools import cached_property
from urllib.parse import quote, quote_plus

from depute.core.values import to_json

# Where mail, a terminal or a reply in several blocks has broken a long word.
_BREAK = re.compile(r"\n[ \t]*")


def spellings(text: str) -> set[str]:
    """The usual ones, each written out in full."""
    escaped = to_json(text)[1:-1]
    return {
        text,
        quote(text, safe=""),
        quote_plus(text),
        html.escape(text),
        escaped,
        escaped.replace("/", r"\/"),
        json.dumps(text)[1:-1],
        repr(text)[1:-1],
    }


def encodings(text: str) -> Iterator[str]:
    """What stands for `text` in the hex or base64 of anything that holds it, wherever it starts."""
    data = text.encode(errors="replace")
    yield from (data.hex(), data.hex().upper())
    for lead in range(3):
        # The characters at either end also hold bits of its neighbours.
        first, last = (8 * lead + 5) // 6, 8 * (lead + len(data)) // 6
        yield b64encode(bytes(lead) + data).decode()[first:last]


def unbroken(text: str) -> str:
    return _BREAK.sub("", text).replace("\r", "") if "\n" in text else text


class Echo:
    """Finds a text with any of its signs escaped in any way, and across line breaks.

    Libraries differ in which signs they escape, but none escapes a letter or a digit. So the
    pattern, which is slow to build, is needed only for a text that has the `anchor` in it.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        self.anchor = max(re.split("[^A-Za-z0-9]", text), key=len)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(rf"(?:\r?{_BREAK.pattern})?".join(map(_escapes, self.text)))


def _escapes(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    code = ord(character)
    written = sorted(spellings(character), key=len, reverse=True)
    ways = [
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace")),
        rf"\\{{1,4}}(?:u{code:04x}|x{code:02x}|{re.escape(character)})",
        f"&#(?:x0*{code:x}|0*{code});",
        *map(re.escape, written),
        *{"+": ["-", " "], "/": ["_"]}.get(character, ()),  # as base64 is put in an address
    ]
    return f"(?i:{'|'.join(dict.fromkeys(ways))})"
