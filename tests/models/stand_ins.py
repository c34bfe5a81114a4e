"""Loopback servers that speak each hosted provider's format and enforce its documented rules.

Each takes the same `Turn`, signs the reasoning that it hands out, and checks it when it returns.
"""

import base64
import json
import re
import struct
import zlib
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count, pairwise
from typing import Any

from depute.core.config import ModelConfig
from tests.support.chat_server import Json, Raw, Server, broken_name, broken_tools, strict_server

KEY = "fake-key-for-tests"
THOUGHT = "Let me look, naïvely."
SIGNATURE = base64.b64encode(b"\xff\xfe signed \x00").decode()
SSE = {"Content-Type": "text/event-stream"}

_numbers = count(1)


@dataclass
class Turn:
    text: str = ""
    calls: Sequence[tuple[str, Json]] = ()
    finish: str = "stop"  # or length, refusal, malformed
    cut: bool = False  # a stream ends, cleanly, before its last events


def halves(text: str) -> list[str]:
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def named_events(events: list[Json]) -> Raw:
    text = "".join(f"event: {each['type']}\ndata: {json.dumps(each)}\n\n" for each in events)
    return Raw(text.encode(), headers=SSE)


def alternation(roles: list[str]) -> Iterator[str]:
    if roles[0] != "user" or roles[-1] != "user":
        yield "the user must speak first and last"
    if any(one == other for one, other in pairwise(roles)):
        yield "roles must alternate"


def parameter_names(schemas: list[Json]) -> Iterator[str]:
    for name in (name for schema in schemas for name in schema.get("properties", {})):
        if not re.fullmatch(r"[A-Za-z0-9_.-]{1,64}", name):
            yield f"bad parameter name {name!r}"


def pairing(turns: list[tuple[list[str], list[str]]]) -> Iterator[str]:
    """`turns` holds each message's call ids and result ids."""
    for (calls, _), (_, results) in pairwise([([], []), *turns, ([], [])]):
        if calls != results:
            yield f"the calls {calls} are followed by the results {results}"
    ids = [each for calls, _ in turns for each in calls]
    if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]{1,64}", each) for each in ids):
        yield f"bad or repeated ids: {ids}"


class OpenAI:
    provider, model, path = "openai", "gpt-6-astra", "/v1"
    key_header = "Authorization"
    billing = Raw({"error": {"message": "Pay up.", "code": "insufficient_quota"}}, 429)

    def error(self, status: int, message: str, headers: Json) -> Raw:
        return Raw({"error": {"message": message}}, status, headers)

    def rules(self, body: Json) -> Iterator[str]:
        if body.keys() & {"temperature", "top_p", "max_tokens"}:
            yield "a reasoning model takes no sampling settings"
        if body.get("store") is not False or "reasoning.encrypted_content" not in body["include"]:
            yield "the conversation is stored, or its reasoning is not asked for"
        yield from broken_tools(body.get("tools", []), "parameters")
        items = body["input"]
        calls = [each for each in items if each.get("type") == "function_call"]
        results = [each["call_id"] for each in items if each.get("type") == "function_call_output"]
        yield from pairing([([each["call_id"] for each in calls], []), ([], results)])
        reasoning = [each for each in items if each.get("type") == "reasoning"]
        if any(each.get("encrypted_content") != SIGNATURE for each in reasoning):
            yield "the reasoning was changed"
        if any(each["call_id"].startswith("own") for each in calls) and not reasoning:
            yield "a call came back without its reasoning"
        for each in calls:
            yield from broken_name(each["name"])

    def render(self, turn: Turn, body: Json, path: str) -> Raw:
        output = list(self._items(turn))
        response = {
            "id": f"resp_{next(_numbers)}",
            "object": "response",
            "created_at": 1800000000,
            "model": self.model,
            "status": "completed",
            "output": output,
            "usage": {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15},
        }
        if turn.finish == "length":
            response.update(status="incomplete", incomplete_details={"reason": "max_output_tokens"})
        if turn.finish == "malformed":
            response.update(status="failed", error={"code": "server_error", "message": "Oops."})
        if not body.get("stream"):
            return Raw(response)
        begun = {**response, "status": "in_progress", "output": [], "usage": None}
        begun.update(incomplete_details=None, error=None)
        events = [{"type": "response.created", "response": begun}]
        for index, item in enumerate(output):
            events += [{**each, "output_index": index} for each in self._item_events(item)]
        if not turn.cut:
            events.append({"type": f"response.{response['status']}", "response": response})
        return named_events([{**each, "sequence_number": n} for n, each in enumerate(events)])

    def _items(self, turn: Turn) -> Iterator[Json]:
        n = next(_numbers)
        yield {"type": "reasoning", "id": f"rs_{n}", "summary": [], "encrypted_content": SIGNATURE}
        if turn.text:
            part = {"type": "output_text", "text": turn.text, "annotations": []}
            if turn.finish == "refusal":
                part = {"type": "refusal", "refusal": turn.text}
            yield {"type": "message", "id": f"msg_{n}", "role": "assistant", "content": [part]}
        for name, arguments in turn.calls:
            n = next(_numbers)
            call = {"type": "function_call", "id": f"fc_{n}", "call_id": f"own_{n}", "name": name}
            yield {**call, "arguments": json.dumps(arguments)}

    def _item_events(self, item: Json) -> Iterator[Json]:
        blank = {"message": {"content": []}, "function_call": {"arguments": ""}}
        yield {"type": "response.output_item.added", "item": item | blank.get(item["type"], {})}
        where = {"item_id": item["id"], "content_index": 0}
        for part in item.get("content", []):
            for piece in halves(part.get("text") or part["refusal"]):
                yield {"type": f"response.{part['type']}.delta", "delta": piece, **where}
            yield {**part, "type": f"response.{part['type']}.done", **where}
        for piece in halves(item["arguments"]) if "arguments" in item else ():
            yield {"type": "response.function_call_arguments.delta", "delta": piece, **where}
        yield {"type": "response.output_item.done", "item": item}


class Anthropic:
    provider, model, path = "anthropic", "claude-sonnet-5-5", ""
    key_header = "Authorization"
    billing = Raw(
        {
            "type": "error",
            "error": {
                "type": "rate_limit_error",
                "details": {"error_code": "enforced_spend_limit_reached"},
                "message": "Pay up.",
            },
        },
        429,
    )

    def error(self, status: int, message: str, headers: Json) -> Raw:
        kinds = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
        error = {"type": kinds.get(status, "api_error"), "message": message}
        return Raw({"type": "error", "error": error}, status, headers)

    def rules(self, body: Json) -> Iterator[str]:
        if body.keys() & {"temperature", "top_p", "top_k"} or "max_tokens" not in body:
            yield "sampling settings are refused, and max_tokens is required"
        if body.get("tool_choice", {}).get("type") in ("any", "tool"):
            yield "a forced tool choice is refused"
        yield from broken_tools(body.get("tools", []), "input_schema")
        yield from parameter_names([tool["input_schema"] for tool in body.get("tools", [])])
        yield from alternation([message["role"] for message in body["messages"]])
        turns = []
        for message in body["messages"]:
            blocks = message["content"]
            calls = [each["id"] for each in blocks if each["type"] == "tool_use"]
            turns.append((calls, [each["tool_use_id"] for each in blocks if "tool_use_id" in each]))
            if not blocks or any(not each.get("text", "-").strip() for each in blocks):
                yield "blank content"
            signed = {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}
            if calls and calls[0].startswith("own") and blocks[0] != signed:
                yield "a call came back without its thinking"
        yield from pairing(turns)

    def render(self, turn: Turn, body: Json, path: str) -> Raw:
        blocks = [{"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE}]
        blocks += [{"type": "text", "text": turn.text}] if turn.text else []
        for name, given in turn.calls:
            id_ = f"own_{next(_numbers)}"
            blocks.append({"type": "tool_use", "id": id_, "name": name, "input": given})
        reason = {
            "stop": "tool_use" if turn.calls else "end_turn",
            "length": "max_tokens",
            "malformed": "schema_enforcement_failed",
        }.get(turn.finish, turn.finish)
        usage = {"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 5}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": self.model}
        if not body.get("stream"):
            return Raw({**message, "content": blocks, "stop_reason": reason, "usage": usage})
        events = [{"type": "message_start", "message": {**message, "content": [], "usage": usage}}]
        for index, block in enumerate(blocks):
            events += [{**each, "index": index} for each in self._block_events(block)]
        if not turn.cut:
            events.append(
                {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
            )
            events.append({"type": "message_stop"})
        return named_events(events)

    def _block_events(self, block: Json) -> Iterator[Json]:
        if block["type"] == "tool_use":
            start, pieces = {**block, "input": {}}, halves(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        else:
            kind = block["type"]
            start = dict.fromkeys(block, "") | {"type": kind}
            deltas = [{"type": f"{kind}_delta", kind: piece} for piece in halves(block[kind])]
        if "signature" in block:
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield {"type": "content_block_start", "content_block": start}
        yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop"}


class Google:
    provider, model, path = "google", "gemini-3.5-flash", ""
    key_header = "x-goog-api-key"
    billing = Raw({"error": {"code": 402, "message": "Pay up."}}, 402)

    def error(self, status: int, message: str, headers: Json) -> Raw:
        return Raw({"error": {"code": status, "message": message}}, status, headers)

    def rules(self, body: Json) -> Iterator[str]:
        for tool in body.get("tools", []):
            for function in tool["functionDeclarations"]:
                yield from broken_name(function["name"])
                yield from self._broken_parameters(function)
        yield from alternation([content["role"] for content in body["contents"]][:1])
        turns = []
        for content in body["contents"]:
            calls = [part for part in content["parts"] if "functionCall" in part]
            results = [p["functionResponse"] for p in content["parts"] if "functionResponse" in p]
            turns.append(([p["functionCall"]["id"] for p in calls], [r["id"] for r in results]))
            if calls:
                signature = base64.urlsafe_b64decode(calls[0].get("thoughtSignature", ""))
                if signature not in (
                    base64.b64decode(SIGNATURE),
                    b"skip_thought_signature_validator",
                ):
                    yield "the first call has no good signature"
        yield from pairing(turns)

    def _broken_parameters(self, value: Any) -> Iterator[str]:
        if isinstance(value, dict):
            for name in [*value.get("properties", {}), *value.get("required", [])]:
                if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
                    yield f"bad parameter name {name!r}"
            for inner in value.values():
                yield from self._broken_parameters(inner)

    def render(self, turn: Turn, body: Json, path: str) -> Raw:
        parts = [{"text": piece} for piece in halves(turn.text) if piece]
        calls = [{"functionCall": {"name": name, "args": given}} for name, given in turn.calls]
        if calls:
            calls[0]["thoughtSignature"] = SIGNATURE
        reason = {
            "stop": "STOP",
            "length": "MAX_TOKENS",
            "refusal": "SAFETY",
            "malformed": "MALFORMED_FUNCTION_CALL",
        }[turn.finish]
        if "stream" not in path:
            return Raw(self._chunk(parts + calls, reason))
        chunks = [self._chunk([part], None) for part in parts]
        chunks += [] if turn.cut else [self._chunk(calls, reason)]
        return Raw("".join(f"data: {json.dumps(c)}\n\n" for c in chunks).encode(), headers=SSE)

    def _chunk(self, parts: list[Json], reason: str | None) -> Json:
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
        usage = {"promptTokenCount": 10, "candidatesTokenCount": 2, "thoughtsTokenCount": 3}
        return {"candidates": [candidate], "usageMetadata": usage, "modelVersion": self.model}


class Bedrock:
    provider, model, path = "bedrock", "us.anthropic.claude-sonnet-5-5", ""
    key_header = "Authorization"
    billing = Raw(
        {"message": "Pay up."}, 400, {"x-amzn-errortype": "ServiceQuotaExceededException"}
    )

    def error(self, status: int, message: str, headers: Json) -> Raw:
        kinds = {400: "Validation", 401: "UnrecognizedClient", 429: "Throttling"}
        kind = kinds.get(status, "ServiceUnavailable") + "Exception"
        return Raw({"message": message}, status, {"x-amzn-errortype": kind, **headers})

    def rules(self, body: Json) -> Iterator[str]:
        if "temperature" in body.get("inferenceConfig", {}):
            yield "sampling settings are refused"
        specs = [tool["toolSpec"] for tool in body.get("toolConfig", {}).get("tools", [])]
        yield from broken_tools([{**spec, **spec["inputSchema"]} for spec in specs], "json")
        yield from parameter_names([spec["inputSchema"]["json"] for spec in specs])
        if any(spec.get("description") == "" for spec in specs):
            yield "a description may not be empty"
        yield from alternation([message["role"] for message in body["messages"]])
        turns = []
        for message in body["messages"]:
            blocks = message["content"]
            calls, results = (
                [each[kind]["toolUseId"] for each in blocks if kind in each]
                for kind in ("toolUse", "toolResult")
            )
            turns.append((calls, results))
            if not blocks or any(not each.get("text", "-").strip() for each in blocks):
                yield "blank content"
            if calls and calls[0].startswith("own") and blocks[0] != self._reasoning():
                yield "a call came back without its reasoning"
        yield from pairing(turns)

    def _reasoning(self) -> Json:
        return {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": SIGNATURE}}}

    def render(self, turn: Turn, body: Json, path: str) -> Raw:
        blocks = [self._reasoning(), *([{"text": turn.text}] if turn.text else [])]
        for name, given in turn.calls:
            use = {"toolUseId": f"own_{next(_numbers)}", "name": name, "input": given}
            blocks.append({"toolUse": use})
        reason = {
            "stop": "tool_use" if turn.calls else "end_turn",
            "length": "max_tokens",
            "refusal": "content_filtered",
            "malformed": "malformed_tool_use",
        }[turn.finish]
        usage = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}
        if not path.endswith("-stream"):
            message = {"role": "assistant", "content": blocks}
            return Raw({"output": {"message": message}, "stopReason": reason, "usage": usage})
        events = [("messageStart", {"role": "assistant"})]
        for index, block in enumerate(blocks):
            events += [(k, {**v, "contentBlockIndex": index}) for k, v in self._block_events(block)]
        if not turn.cut:
            events += [("messageStop", {"stopReason": reason}), ("metadata", {"usage": usage})]
        frames = b"".join(self._frame(kind, event) for kind, event in events)
        return Raw(frames, headers={"Content-Type": "application/vnd.amazon.eventstream"})

    def _block_events(self, block: Json) -> Iterator[tuple[str, Json]]:
        if use := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": use["toolUseId"], "name": use["name"]}}
            yield "contentBlockStart", {"start": start}
            deltas = [{"toolUse": {"input": piece}} for piece in halves(json.dumps(use["input"]))]
        elif "text" in block:
            deltas = [{"text": piece} for piece in halves(block["text"])]
        else:
            deltas = [
                {"reasoningContent": d} for d in ({"text": THOUGHT}, {"signature": SIGNATURE})
            ]
        yield from (("contentBlockDelta", {"delta": delta}) for delta in deltas)
        yield "contentBlockStop", {}

    def _frame(self, kind: str, event: Json) -> bytes:
        """AWS's binary framing: lengths, checksum, text headers, payload, checksum."""
        headers = b"".join(
            struct.pack(f">B{len(name)}sBH", len(name), name, 7, len(value)) + value
            for name, value in ((b":event-type", kind.encode()), (b":message-type", b"event"))
        )
        payload = json.dumps(event).encode()
        frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
        frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
        return frame + struct.pack(">I", zlib.crc32(frame))


StandIn = OpenAI | Anthropic | Google | Bedrock


@asynccontextmanager
async def stand_in(
    provider: StandIn, answer: Callable[[Json], Any], **fields: Any
) -> AsyncIterator[tuple[Server, ModelConfig]]:
    async def respond(body: Json, path: str) -> Raw:
        turn = answer(body)
        return turn if isinstance(turn, Raw) else provider.render(turn, body, path)

    async with strict_server(provider.rules, respond) as server:
        settings = {
            "provider": provider.provider,
            "name": provider.model,
            "base_url": server.url + provider.path,
            "api_key": KEY,
            "options": {"region_name": "us-east-1"} if provider.provider == "bedrock" else {},
        }
        yield server, ModelConfig(**settings | fields)
