"""Compares what a case's runs did with what was expected."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from depute.core.records import Run, Step
from depute.core.values import to_json
from depute.testing.bench import Called, holds
from depute.testing.cases import Expect, ToolUse

LONGEST_QUOTE = 400


@dataclass(frozen=True)
class Happened:
    runs: list[Run]  # the one that was started, then all that came of it
    calls: list[Called]

    @property
    def reply(self) -> str:
        """With the follow-up turn of each job."""
        speakers = (run for run in self.runs if run.parent is None)
        return "\n".join(run.reply for run in speakers if run.reply)

    @property
    def branches(self) -> list[str]:
        return [step["branch"] for run in self.runs for step in run.steps if "branch" in step]


def tasks_in(runs: Iterable[Run]) -> Iterator[tuple[str, Step]]:
    """Each wait for a person, with the name of the tool or the id of the handoff that waits."""
    for run in runs:
        steps = {step["key"]: step for step in run.steps}
        for step in run.steps:
            if "task" in step:
                asker = steps[step["key"].rpartition("/")[0]]
                yield asker.get("name", asker["node"]), step


def misses(expect: Expect, found: Happened) -> Iterator[tuple[str, str]]:
    """Each expectation that is not met: its field, and what happened instead."""
    root = found.runs[0]
    waiting = [name for name, step in tasks_in(found.runs) if "ok" not in step]
    status = expect.status or (None if expect.waiting_for else "completed")
    if status and root.status != status:
        why = f"It waits for {_names(waiting)}: give {_ANSWER}." if waiting else root.error
        yield "status", f"The run's status is {root.status}, not {status}. {why or ''}".strip()
    if expect.exit_reason not in (None, root.exit_reason):
        yield "exit_reason", f'The exit reason is "{root.exit_reason}", not "{expect.exit_reason}".'
    for name in expect.waiting_for:
        if name not in waiting:
            yield "waiting_for", f'"{name}" has no open task. Waiting: {_names(waiting)}.'
    for wanted in _unmatched(expect.calls, found.calls):
        yield "calls", _missing_call(wanted, found.calls)
    for name in expect.not_called:
        if inputs := [call.input for call in found.calls if call.name == name]:
            yield "not_called", f'"{name}" was called, with {_quoted(inputs[0])}.'
    for name in expect.branches:
        if name not in found.branches:
            yield "branches", f'The branch "{name}" was not taken. Taken: {_names(found.branches)}.'
    yield from _reply_misses(expect, found.reply)
    if not holds(root.variables, expect.variables):
        have, want = _quoted(root.variables), _quoted(expect.variables)
        yield "variables", f"The variables are {have}, which does not include {want}."


def setbacks(found: Happened) -> Iterator[str]:
    """Tool calls that failed. An agent talks its way round those, which hides why a case failed."""
    for run in found.runs:
        for step in run.steps:
            if step["kind"] == "tool" and step.get("ok") is False:
                yield f'On the way, "{step["name"]}" failed: {step["error"][:LONGEST_QUOTE]}'


_ANSWER = '"answers", or expect "waiting_for"'


def _reply_misses(expect: Expect, reply: str) -> Iterator[tuple[str, str]]:
    said = f"It was {_quoted(reply)}."
    if expect.reply is not None and reply.strip() != expect.reply.strip():
        yield "reply", f"The reply is not {_quoted(expect.reply)}. {said}"
    for text in expect.reply_contains:
        if text.casefold() not in reply.casefold():
            yield "reply_contains", f"The reply lacks {_quoted(text)}. {said}"
    for text in expect.reply_lacks:
        if text.casefold() in reply.casefold():
            yield "reply_lacks", f"The reply has {_quoted(text)}. {said}"


def _unmatched(wanted: Sequence[ToolUse], calls: Sequence[Called]) -> list[ToolUse]:
    """Each needs a call of its own, and gives one up if only that fits a later one."""
    taken: dict[int, ToolUse] = {}

    def place(use: ToolUse, tried: set[int]) -> bool:
        for n, call in enumerate(calls):
            if n not in tried and call.name == use.name and holds(call.input, use.input):
                tried.add(n)
                if n not in taken or place(taken[n], tried):
                    taken[n] = use
                    return True
        return False

    return [use for use in wanted if not place(use, set())]


def _missing_call(wanted: ToolUse, calls: Sequence[Called]) -> str:
    inputs = [call.input for call in calls if call.name == wanted.name]
    if not inputs:
        return f'"{wanted.name}" was not called. Called: {_names(c.name for c in calls)}.'
    if any(holds(input, wanted.input) for input in inputs):
        return f'"{wanted.name}" was called fewer times than it is listed.'
    got = " and ".join(map(_quoted, inputs))
    return f'"{wanted.name}" was not called with {_quoted(wanted.input)}. It got {got}.'


def _names(names: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(names)) or "none"


def _quoted(value: Any) -> str:
    text = to_json(value)
    return text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}…"
