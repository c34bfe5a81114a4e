"""What the model tests share: a tool, a few messages, and one call through the router."""

import json
from contextlib import aclosing
from pathlib import Path

from depute.core.chat import Message, ModelReply, ModelRequest, ToolCall, ToolSpec
from depute.core.config import ModelConfig
from depute.models.router import Models

LOOKUP = ToolSpec(
    "lookup",
    "Finds an order.",
    {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
)
AWKWARD_TOOLS = [
    ToolSpec("ping", "", {}),
    ToolSpec(
        "store",
        "Keeps things.",
        {"type": "object", "properties": {"tags": {"type": "array"}, "data": {"type": "object"}}},
    ),
]
HELLO = Message("user", "Hello.")


class Sink:
    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.resets = 0

    def write(self, piece: str) -> None:
        self.pieces.append(piece)

    def reset(self) -> None:
        self.pieces.clear()
        self.resets += 1


def request(*messages: Message, **settings) -> ModelRequest:
    return ModelRequest("Be brief.", messages or [HELLO], **{"tools": [LOOKUP], **settings})


async def ask(config: ModelConfig, asked: ModelRequest | None = None, sink=None) -> ModelReply:
    async with aclosing(Models({"default": config}, Path())) as models:
        return await models.complete("default", asked or request(), sink)


def answered(reply: ModelReply, *results: str) -> list[Message]:
    """The reply and its calls' results, as they come back out of the journal."""
    said = Message("assistant", reply.text, reply.calls, json.loads(json.dumps(reply.echo)))
    return [said, *(result(call, text) for call, text in zip(reply.calls, results, strict=True))]


def result(call: ToolCall, text: str) -> Message:
    return Message("tool", text, answers=call, failed=text.startswith('{"error"'))


def untidy_history() -> list[Message]:
    """Everything that another model, a trim or a crash can leave behind."""
    calls: list[ToolCall] = [
        {"id": "same", "name": "lookup", "arguments": '{"id": "1"}'},
        {"id": "same", "name": "lookup", "arguments": '{"id": "2"}'},
        {"id": "", "name": "made.up tool", "arguments": '{"id": '},
        {"id": "functions.lookup:" + "9" * 60, "name": "lookup", "arguments": "[]"},
    ]
    foreign = {"from": "someone else", "said": {"reasoning": "FOREIGN"}, "response": "FOREIGN"}
    return [
        result(calls[0], "orphan"),
        Message("assistant", "How can I help?"),
        Message("assistant", "Anything at all."),
        HELLO,
        Message("assistant", ""),
        Message("user", "Two orders, please."),
        Message("assistant", " ", calls, foreign),
        result(calls[0], "first"),
        result(calls[1], "second"),
        result(calls[2], '{"error": "No such tool."}'),
        Message("assistant", "", calls[:1]),
        result(calls[0], "third"),
        Message("user", "Well?"),
    ]
