"""Keeps hidden inputs out of what a model is told."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from depute.core.secrets import SHORTEST
from depute.core.spellings import spellings
from depute.core.values import as_text, leaves

HIDDEN = "[hidden]"
OPENING = 40  # this much of a hidden text gives it away, as when an error quotes only its start


def mask(value: Any, hidden: Iterable[Any], shortest: int = SHORTEST) -> Any:
    """`value` without the hidden values. A short one is masked only where it stands alone."""
    texts = {as_text(leaf) for leaf in leaves(list(hidden)) if not isinstance(leaf, bool | None)}
    masker = _Masker({text for text in texts if len(text) >= shortest}, shortest)
    return masker.value(value) if masker.forms else value


class _Masker:
    """Looks forms up by how they begin. One pattern for thousands would take minutes."""

    def __init__(self, texts: set[str], shortest: int) -> None:
        self.shortest = shortest
        self.forms: dict[str, list[str]] = {}  # by opening
        self.lengths: dict[str, set[int]] = {}  # of the openings, by their first characters
        for form in {f for text in texts for f in (*spellings(text), text.upper(), text.lower())}:
            self.forms.setdefault(form[:OPENING], []).append(form)
            self.lengths.setdefault(form[:shortest], set()).add(min(len(form), OPENING))

    def value(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.text(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if type(value) in (int, float) and as_text(value) in self.forms:
            return HIDDEN
        return self.text(value) if isinstance(value, str) else value

    def text(self, text: str) -> str:
        parts, done, size = [], 0, self.shortest
        for at in (n for n in range(len(text)) if text[n : n + size] in self.lengths):
            if at >= done and (length := max(self._found(text, at), default=0)):
                parts += [text[done:at], HIDDEN]
                done = at + length
        return "".join(parts) + text[done:]

    def _found(self, text: str, at: int) -> Iterator[int]:
        for length in self.lengths[text[at : at + self.shortest]]:
            for form in self.forms.get(text[at : at + length], ()):
                beside = text[at - 1 : at] + text[at + len(form) : at + len(form) + 1]
                if len(form) >= SHORTEST or not re.search(r"\w", beside):
                    pairs = zip(form, text[at : at + len(form)], strict=False)
                    yield sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
