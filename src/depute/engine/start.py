"""All that a tree needs in order to begin, which is therefore its journal's first entry."""

from collections.abc import Sequence
from typing import NotRequired, TypedDict

from depute.core.chat import Message
from depute.core.values import Json
from depute.engine.bundle import Fixed

UNLIMITED_DEPTH = 1_000


class Speaker(TypedDict):
    """The agent that a job's outcome goes back to, with the state that its templates read."""

    reference: str
    node: str | None
    message: str
    input: Json
    vars: Json
    steps: Json


class Start(TypedDict):
    bundle: str
    reference: str
    ctx: Json
    key_id: str
    thread: str | None
    depth: int  # levels of calls that are left
    limit: NotRequired[int]  # the max_depth that `depth` was counted from
    history: NotRequired[list[tuple[str, str]]]  # given, where there is no conversation to read
    speaker: NotRequired[Speaker]  # of a job, or of the follow-up turn that reports on one
    timeout: NotRequired[float | None]
    hidden: NotRequired[list[str]]  # the inputs of a job that the calling model may not see
    follow_up: NotRequired[str]
    # Both only where a server left the tree to a worker.
    tools: NotRequired[str]  # the hash of that server's tools.py
    streams: NotRequired[bool]
    backed_up: NotRequired[int]  # when, if this tree comes from a backup


def run_started(
    run_id: str,
    fixed: Fixed,
    message: str,
    input: Json,
    conversation: str | None,
    caller: tuple[str, str] | tuple[None, None] = (None, None),
) -> Json:
    return {
        "type": "run.started",
        "run": run_id,
        "workflow": fixed.workflow.id,
        "version": fixed.version,
        "hash": fixed.workflow.hash,
        "parent": caller[0],
        "step": caller[1],
        "conversation": conversation,
        "message": message,
        "input": input,
    }


def as_pairs(history: Sequence[Message]) -> list[tuple[str, str]]:
    return [(message.role, message.content) for message in history]


def as_messages(pairs: Sequence[Sequence[str]]) -> list[Message]:
    return [Message("user" if role == "user" else "assistant", text) for role, text in pairs]
