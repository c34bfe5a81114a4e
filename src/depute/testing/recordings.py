"""Keeps a model's replies, and gives them again with no model.

A reply is found by its place in the tree, so parallel calls get their own in whatever order they
come. Of each request only digests are kept, which tell when a reply no longer answers it.
"""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

import msgspec

from depute.app.files import write_whole
from depute.core.chat import Finish, ModelError, ModelReply, ModelRequest, ToolCall
from depute.core.errors import DeputeError
from depute.core.records import reported_by
from depute.core.values import digest, plain, to_json
from depute.engine.engine import Engine
from depute.engine.watching import journal_of
from depute.testing.bench import Asked, CaseFailed, Replies
from depute.testing.cases import FOLDER

_RUN_ID = re.compile(r"\b[0-9a-f]{21}(?:[-.][0-9a-f]{12}|\.f)*\b")  # new in every run
AGAIN = 'Run "depute test --record".'
_CHANGED = {
    "instructions": "instructions have changed",
    "tools": "tools have changed",
    "messages": "messages have changed. If a tool's result differs from run to run, mock the tool",
}


class Reply(msgspec.Struct, omit_defaults=True):
    request: dict[str, str]
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    finish: Finish = "stop"
    input_tokens: int = 0
    output_tokens: int = 0


Take = dict[str, Reply]  # one case's replies, by place


class _File(msgspec.Struct):
    format: Literal[1]
    cases: dict[str, Take]


class Recording:
    """The takes of one test file."""

    def __init__(self, folder: Path, test_file: str) -> None:
        self.file = f"{FOLDER}/recordings/{Path(test_file).stem}.json"
        self.path = folder / self.file
        try:
            self.takes = msgspec.json.decode(self.path.read_bytes(), type=_File).cases
        except FileNotFoundError:
            self.takes = {}
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise DeputeError(f"{self.file} is damaged ({error}). Delete it. {AGAIN}") from None

    def keep(self, case: str, take: Take, existing: Collection[str]) -> None:
        takes = self.takes | {case: dict(sorted(take.items()))}
        self.takes = {name: takes[name] for name in existing if name in takes}
        content = msgspec.json.format(msgspec.json.encode(_File(1, self.takes)))
        write_whole(self.path, content + b"\n")


class Tape:
    """One try of a case: it records what `live` replies, or with no `live` replays `take`."""

    def __init__(self, take: Take, live: Replies | None) -> None:
        self.take = take
        self.live = live
        self.turn = 1
        self.whole = True  # every request has had its reply

    async def __call__(self, asked: Asked) -> ModelReply:
        place = f"turn {self.turn}: {await _path(asked.run.tree.engine, asked.run.id)} {asked.key}"
        request = _digests(asked.request)
        if self.live is None:
            return self._replay(asked, self.take.get(place), request)
        try:
            reply = await self.live(asked)
        except ModelError:
            self.whole = False
            raise
        scrubber, tokens = asked.run.env.scrubber, (reply.input_tokens, reply.output_tokens)
        text, calls = scrubber.text(reply.text), scrubber.value(list(reply.calls))
        self.take[place] = Reply(request, text, tuple(calls), reply.finish, *tokens)
        return reply

    def _replay(self, asked: Asked, kept: Reply | None, request: dict[str, str]) -> ModelReply:
        who = f'"{asked.key.partition(":")[2].rpartition("/")[0]}" in "{asked.run.workflow.name}"'
        if kept is None:
            raise CaseFailed(f"The recording has no reply for this request of {who}. {AGAIN}")
        for part, change in _CHANGED.items():
            if kept.request.get(part) != request[part]:
                raise CaseFailed(f"The recording is out of date for {who}: its {change}. {AGAIN}")
        tokens = kept.input_tokens, kept.output_tokens
        return ModelReply(kept.text, plain(kept.calls), kept.finish, *tokens)


async def _path(engine: Engine, run_id: str) -> str:
    """The steps that led to a run, which unlike its id are the same on every try."""
    if job := reported_by(run_id):
        return f"{await _path(engine, job)} > follow-up"
    entries = (await journal_of(engine, run_id)).entries
    first = next(entry for entry in entries if entry["run"] == run_id)
    above = f"{await _path(engine, first['parent'])} {first['step']} > " if first["parent"] else ""
    return f"{above}{first['workflow']}"


def _digests(request: ModelRequest) -> dict[str, str]:
    messages = [
        (message.role, message.content, [(c["name"], c["arguments"]) for c in message.calls])
        for message in request.messages
    ]
    parts = {"instructions": request.system, "tools": request.tools, "messages": messages}
    return {name: digest(_RUN_ID.sub("", to_json(part)), 6) for name, part in parts.items()}
