"""Translates a history into pydantic-ai's messages, and its response into a reply."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
from pydantic_ai import messages as ai

from depute.core.chat import Message, ModelReply, ModelRequest, ToolCall
from depute.models.failures import broken_off
from depute.models.history import Exchange, turns
from depute.models.hosted_tools import HostedTool

# Providers want a user to speak first and last, and refuse blank text.
OPENING = "(The conversation begins.)"
GO_ON = "(Please go on.)"

Tools = Mapping[str, HostedTool]


def to_messages(
    request: ModelRequest, tools: Tools, tag: str, bare_errors: bool
) -> list[ai.ModelMessage]:
    """Strictly alternating. `bare_errors` is for where the library adds `{"error": …}` itself."""
    messages: list[ai.ModelMessage] = []
    said: list[ai.ModelRequestPart] = []
    for message, echo, exchanges in turns(request.messages, tag):
        if not (exchanges or message.content.strip()):
            continue
        if message.role == "user":
            said.append(ai.UserPromptPart(message.content))
            continue
        messages.append(ai.ModelRequest(said or [_filler(messages)]))
        messages.append(_echoed(echo, exchanges) or _rebuilt(message, exchanges, tools))
        said = [_result(exchange, bare_errors) for exchange in exchanges]
    last = ai.ModelRequest(said or [_filler(messages)], instructions=request.system or None)
    return [*messages, last]


def to_reply(response: ai.ModelResponse, tools: Tools, tag: str, streamed: bool) -> ModelReply:
    details = response.provider_details or {}
    reply = ModelReply(
        "".join(part.content for part in response.parts if isinstance(part, ai.TextPart)),
        input_tokens=response.usage.input_tokens,
        output_tokens=response.usage.output_tokens,
    )
    reason = response.finish_reason
    if reason == "content_filter":
        reply.finish, reply.text = "refusal", str(details.get("refusal") or reply.text)
    elif reason == "length":
        reply.finish = "length"
    elif reason == "error" or response.state != "complete" or (streamed and reason is None):
        raise broken_off(str(details.get("finish_reason") or ""))
    else:
        reply.calls = [_call(part, tools) for part in response.tool_calls]
        dumped = ai.ModelMessagesTypeAdapter.dump_python([response], mode="json", exclude_none=True)
        reply.echo = {"from": tag, "response": dumped[0]}
    return reply


def _filler(messages: Sequence[ai.ModelMessage]) -> ai.UserPromptPart:
    return ai.UserPromptPart(GO_ON if messages else OPENING)


def _echoed(echo: dict[str, Any] | None, exchanges: Sequence[Exchange]) -> ai.ModelResponse | None:
    """The response as it came, so that its reasoning and signatures still hold."""
    if echo is None:
        return None
    # Through JSON text, since bytes were dumped in their JSON form.
    [response] = ai.ModelMessagesTypeAdapter.validate_json(msgspec.json.encode([echo["response"]]))
    if not isinstance(response, ai.ModelResponse) or len(response.tool_calls) != len(exchanges):
        return None
    left = iter(exchanges)
    parts = [
        _as_sent(p, next(left)) if isinstance(p, ai.ToolCallPart) else p for p in response.parts
    ]
    return replace(response, parts=parts)


def _as_sent(part: ai.ToolCallPart, exchange: Exchange) -> ai.ToolCallPart:
    arguments = "{}" if exchange.arguments == "{}" else part.args
    return replace(part, tool_call_id=exchange.id, tool_name=exchange.name, args=arguments)


def _rebuilt(message: Message, exchanges: Sequence[Exchange], tools: Tools) -> ai.ModelResponse:
    parts: list[ai.ModelResponsePart] = []
    if message.content.strip():
        parts.append(ai.TextPart(message.content))
    for each in exchanges:
        tool = tools.get(each.name)
        arguments = tool.for_model(each.arguments) if tool else each.arguments
        parts.append(ai.ToolCallPart(each.name, arguments, each.id))
    return ai.ModelResponse(parts)


def _result(exchange: Exchange, bare_errors: bool) -> ai.ToolReturnPart:
    if not exchange.failed:
        return ai.ToolReturnPart(exchange.name, exchange.result, exchange.id)
    text = _bare(exchange.result) if bare_errors else exchange.result
    return ai.ToolReturnPart(exchange.name, text, exchange.id, outcome="failed")


def _bare(error: str) -> str:
    try:
        fields = msgspec.json.decode(error, type=dict[str, str])
    except msgspec.DecodeError:
        return error
    return fields["error"] if list(fields) == ["error"] else error


def _call(part: ai.ToolCallPart, tools: Tools) -> ToolCall:
    if isinstance(part.args, str):  # as written: `args_as_dict` would hide that it is broken
        arguments = part.args.strip() or "{}"
    else:
        arguments = msgspec.json.encode(part.args or {}).decode()
    if tool := tools.get(part.tool_name):
        arguments = tool.from_model(arguments)
    return {"id": part.tool_call_id, "name": part.tool_name, "arguments": arguments}
