"""A run's events: its journal's entries, with the text of replies between them.

An event's id is a place to resume from: the entry's number, and for each reply in progress how
many of its characters have been sent, as in `12,9:40`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from depute.core.errors import DeputeError
from depute.core.values import Json


@dataclass(slots=True)
class _Reply:
    run: str
    step: str
    sent: int = 0  # characters
    pieces: int = 0  # of the live pieces, how many were looked at
    seen: int = 0  # and their length


class Cursor:
    """One watcher's place in the events of a run and all below it."""

    def __init__(self, run_id: str, after: str | None = None, since: float = 0) -> None:
        if after and not re.fullmatch(r"[0-9]{1,18}(,[0-9]{1,18}:[0-9]{1,18})*", after):
            raise DeputeError("Last-Event-ID must be the id of an event of this run.")
        seq, *offsets = (after or "0").split(",")
        self.position = 0
        self.ended = False
        self._run_id = run_id
        self._runs = {run_id}
        self._since = since
        self._seq = int(seq)
        self._offsets = {int(a): int(b) for a, b in (offset.split(":") for offset in offsets)}
        self._replies: dict[int, _Reply] = {}  # by the seq that began each
        self._began: dict[tuple[str, str], int] = {}

    def read(self, entries: Sequence[Json], texts: Mapping[int, list[str]]) -> Iterator[Json]:
        """The events of `entries`, which follow those read before, then any newer text."""
        self.position += len(entries)
        for entry in entries:
            if entry["type"] == "run.started" and entry["parent"] in self._runs:
                self._runs.add(entry["run"])
            if entry["run"] in self._runs and entry["type"] != "mark":
                yield from self._entry(entry, texts)
        for seq, reply in self._replies.items():
            yield from self._text(reply, texts.get(seq, ()))

    def _entry(self, entry: Json, texts: Mapping[int, list[str]]) -> Iterator[Json]:
        kind, run, seq = entry["type"], entry["run"], entry["seq"]
        is_new = seq > self._seq and entry["at"] >= self._since
        if kind in ("step.finished", "text.reset"):
            began = self._began.pop((run, entry["step"]), 0)
            if is_new and entry.get("spoken"):
                reply = self._replies.setdefault(began or seq, _Reply(run, entry["step"]))
                reply.sent = reply.sent or self._offsets.get(began or seq, 0)
                yield from self._text(reply, texts.get(began, ()))
                if rest := entry["output"][reply.sent :]:
                    yield self._piece(reply, rest)
            self._replies.pop(began or seq, None)
        if kind == "text.reset" or (kind == "step.started" and entry["kind"] == "model"):
            self._began[run, entry["step"]] = seq
            self._replies[seq] = _Reply(run, entry["step"], self._offsets.get(seq, 0))
        self.ended |= kind == "run.finished" and run == self._run_id
        if is_new:
            self._seq = seq
            yield entry | {"id": self._id()}

    def _text(self, reply: _Reply, pieces: Sequence[str]) -> Iterator[Json]:
        for piece in pieces[reply.pieces :]:
            unsent = piece[max(0, reply.sent - reply.seen) :]
            reply.pieces += 1
            reply.seen += len(piece)
            if unsent:
                yield self._piece(reply, unsent)

    def _piece(self, reply: _Reply, text: str) -> Json:
        reply.sent += len(text)
        return {
            "type": "text",
            "run": reply.run,
            "step": reply.step,
            "text": text,
            "id": self._id(),
        }

    def _id(self) -> str:
        id = str(self._seq)
        for seq, reply in self._replies.items():
            if reply.sent:
                id += f",{seq}:{reply.sent}"
        return id
