"""Puts a history into the form that every provider accepts, whichever model wrote it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from depute.core.addresses import host_of
from depute.core.chat import MAX_TOOL_NAME, TOOL_NAME, Message, ToolCall
from depute.core.config import ModelConfig

NO_RESULT = '{"error": "This call was interrupted and has no result."}'

_LEGAL_ID = re.compile(r"[A-Za-z0-9_-]{1,40}").fullmatch
_check_object = msgspec.json.Decoder(dict).decode


class Exchange(NamedTuple):
    """A tool call and its result."""

    id: str
    name: str
    arguments: str  # always a JSON object
    result: str
    failed: bool


def echo_tag(config: ModelConfig) -> str:
    """Goes under "from" in an echo, so that no other model is sent it."""
    return f"{config.provider}:{config.name}@{host_of(config.base_url)}"


def turns(
    messages: Sequence[Message], tag: str
) -> Iterator[tuple[Message, dict[str, Any] | None, Sequence[Exchange]]]:
    """Each user or assistant message, its echo if that is tagged `tag`, and its answered calls.

    A turn depends only on those before it, so a prompt's prefix stays the same as it grows.
    """
    used: set[str] = set()
    for at, message in enumerate(messages):
        echo = message.echo
        if echo is not None and not (isinstance(echo, dict) and echo.get("from") == tag):
            echo = None
        if message.calls:
            results = _results_after(messages, at)
            yield message, echo, [_exchange(c, results, used, bool(echo)) for c in message.calls]
        elif message.role == "user" or (message.role == "assistant" and message.content):
            yield message, echo, ()


def unused_id(used: set[str]) -> str:
    """Nine letters and digits, which the strictest servers ask for."""
    number = len(used)
    while (new := f"call{number:05}") in used:
        number += 1
    return new


def _results_after(messages: Sequence[Message], at: int) -> list[Message]:
    end = at + 1
    while end < len(messages) and messages[end].role == "tool":
        end += 1
    return list(messages[at + 1 : end])


def _exchange(call: ToolCall, results: list[Message], used: set[str], signed: bool) -> Exchange:
    call_id = call["id"]
    # A model's reasoning may refer to the ids that it gave, and it accepts those, legal or not.
    if not call_id or call_id in used or not (signed or _LEGAL_ID(call_id)):
        call_id = unused_id(used)
    used.add(call_id)
    name = call["name"] if TOOL_NAME.fullmatch(call["name"]) else _legal_name(call["name"])
    arguments = _as_object(call["arguments"])
    for at, result in enumerate(results):
        if result.answers and result.answers["id"] == call["id"]:
            del results[at]
            return Exchange(call_id, name, arguments, result.content, result.failed)
    return Exchange(call_id, name, arguments, NO_RESULT, True)


def _legal_name(name: str) -> str:
    """For a tool that the model made up."""
    return "_" + re.sub(r"[^A-Za-z0-9_-]", "_", name)[: MAX_TOOL_NAME - 1]


def _as_object(arguments: str) -> str:
    """Servers parse earlier calls too, and would refuse the request that reports the mistake."""
    try:
        _check_object(arguments)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return "{}"
    return arguments
