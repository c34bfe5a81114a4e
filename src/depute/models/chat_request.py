"""Writes the body of a Chat Completions request."""

import json
import re
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import msgspec

from depute.core.addresses import host_of
from depute.core.chat import Message, ModelRequest, ToolSpec
from depute.core.config import ModelConfig
from depute.models.history import Exchange, echo_tag, turns
from depute.models.schemas import tool_schema

_OPENAI_HOST = re.compile(r"(^|\.)(api\.openai|openai\.azure|cognitiveservices\.azure)\.com$")
_OPENAI_REASONER = re.compile(r"gpt-[5-9]|o[1-9]")
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}

_encode = msgspec.json.Encoder().encode
_definitions: WeakKeyDictionary[ToolSpec, msgspec.Raw] = WeakKeyDictionary()


class RequestWriter:
    """Settles once what depends on the model, so that a call adds only its own parts."""

    def __init__(self, config: ModelConfig) -> None:
        host, options = host_of(config.base_url), config.options
        reasoner = config.provider != "ollama" and bool(_OPENAI_REASONER.match(config.name))
        # OpenAI's reasoning models refuse the older name, and Ollama ignores the newer one.
        newer = reasoner or _OPENAI_HOST.search(host) or "max_completion_tokens" in options
        self._cap = "max_completion_tokens" if newer else "max_tokens"
        self._samples = not reasoner or options.get("reasoning_effort") == "none"
        self._wants_signature = "gemini" in config.name.lower()
        self._wants_reasoning = host == "api.deepseek.com"
        self.tag = echo_tag(config)
        plain = {"model": config.name, **options, "stream": None, "stream_options": None}
        usage = options.get("stream_options", {"include_usage": True})
        self._plain = _without_nulls(plain)
        self._streamed = _without_nulls({**plain, "stream": True, "stream_options": usage})

    def body(self, request: ModelRequest, stream: bool) -> bytes:
        body = (self._streamed if stream else self._plain).copy()
        body["messages"] = self._messages(request)
        if request.tools:
            body["tools"] = [_definitions.get(tool) or _define(tool) for tool in request.tools]
        else:  # servers refuse these two without tools
            body.pop("tool_choice", None)
            body.pop("parallel_tool_calls", None)
        if request.temperature is not None and self._samples:
            body["temperature"] = request.temperature
        if request.max_tokens is not None:
            body[self._cap] = request.max_tokens
        try:
            return _encode(body)
        except UnicodeEncodeError:  # half a character, which a tool can return
            text = json.dumps(body["messages"], ensure_ascii=False)
            return _encode({**body, "messages": msgspec.Raw(text.encode(errors="replace"))})

    def _messages(self, request: ModelRequest) -> list[dict[str, Any]]:
        messages = [{"role": "system", "content": request.system}] if request.system else []
        for message, echo, exchanges in turns(request.messages, self.tag):
            if echo is None and not exchanges:
                messages.append({"role": message.role, "content": message.content})
                continue
            messages.append(self._assistant(message, echo or {}, exchanges))
            messages += [
                {"role": "tool", "tool_call_id": each.id, "content": each.result}
                for each in exchanges
            ]
        return messages

    def _assistant(
        self, message: Message, echo: dict[str, Any], exchanges: Sequence[Exchange]
    ) -> dict[str, Any]:
        written = {"role": "assistant", "content": message.content or None, **echo.get("said", {})}
        if not exchanges:
            return written
        calls: list[dict[str, Any]] = [
            {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}
            for id_, name, arguments, _, _ in exchanges
        ]
        for call, extra in zip(calls, echo.get("extras", ()), strict=False):
            if extra:
                call["extra_content"] = extra
        # These two refuse calls that come without their reasoning, such as another model's.
        if self._wants_signature and not echo:
            calls[0]["extra_content"] = _UNSIGNED
        if self._wants_reasoning:
            written.setdefault("reasoning_content", "")
        written["tool_calls"] = calls
        return written


def _define(tool: ToolSpec) -> msgspec.Raw:
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": tool_schema(tool.parameters),
    }
    raw = _definitions[tool] = msgspec.Raw(_encode({"type": "function", "function": function}))
    return raw


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}
