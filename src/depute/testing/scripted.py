"""A model whose replies you write."""

import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from depute.core.chat import ModelReply, ModelRequest, OnText, ToolCall
from depute.core.errors import StepError
from depute.core.values import to_json

Reply = str | ToolCall | list[ToolCall] | ModelReply
Script = Reply | Callable[[ModelRequest], Reply | Awaitable[Reply]]


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """A reply that calls a tool. A list of them is one reply with parallel calls."""
    return {"id": "", "name": tool, "arguments": to_json(arguments)}


class ScriptEnded(StepError):
    """Not a ModelError, after which a real fallback model would be asked."""


class ScriptedModel:
    """Gives its replies in order. Each is text, tool calls, or a function of the request.

    A function in last place answers every request from there on.
    """

    scripted = True  # which keeps a workspace that is given one away from the real runs

    def __init__(self, *replies: Script) -> None:
        self.replies = list(replies)
        self.requests: list[ModelRequest] = []

    async def complete(self, request: ModelRequest, on_text: OnText | None) -> ModelReply:
        self.requests.append(request := replace(request, messages=list(request.messages)))
        number = len(self.requests)
        if not self.replies:
            raise ScriptEnded(f"The script has no reply for request {number}.", "model_error")
        script = self.replies[0]
        if len(self.replies) > 1 or not callable(script):
            del self.replies[0]
        given = script(request) if callable(script) else script
        reply = _as_reply(await given if inspect.isawaitable(given) else given, number)
        if on_text:
            for word in re.findall(r"\s*\S+|\s+", reply.text):
                on_text(word)
        return reply

    async def aclose(self) -> None:
        return None


def _as_reply(given: Reply, number: int) -> ModelReply:
    if isinstance(given, ModelReply):
        return given
    if isinstance(given, str):
        return ModelReply(given)
    calls = given if isinstance(given, list) else [given]
    return ModelReply(
        calls=[c | {"id": c["id"] or f"call_{number}_{n}"} for n, c in enumerate(calls)]
    )
