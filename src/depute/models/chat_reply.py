"""Reads a Chat Completions reply, whole or streamed, as the many servers really send it."""

from typing import Any

import msgspec

from depute.core.chat import Finish, ModelError, ModelReply, OnText
from depute.models.chat_calls import CallPiece, Calls
from depute.models.failures import ADDRESS, broken_off, parse, quote, refused

_FINISHES: dict[str, Finish] = {
    "length": "length",
    "model_length": "length",
    "content_filter": "refusal",
    "refusal": "refusal",
}
_FAILURES = ("error", "abort", "insufficient_system_resource", "MALFORMED_FUNCTION_CALL")


class _Delta(msgspec.Struct):
    content: str | list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[CallPiece] | None = None
    reasoning: Any = None
    reasoning_content: Any = None
    reasoning_details: list[dict[str, Any]] | None = None
    extra_content: Any = None


class _Choice(msgspec.Struct):
    index: int | None = None
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _Chunk(msgspec.Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk, strict=False).decode


class ReplyReader:
    """Give it a `whole` body, or `feed` it a stream in pieces of any size; then take `reply`."""

    def __init__(self, tag: str, on_text: OnText | None) -> None:
        self._tag = tag
        self._on_text = on_text
        self._line = bytearray()
        self._event: list[bytes] = []
        self._text: list[str] = []
        self._refusal = ""
        self._calls = Calls()
        self._said: dict[str, Any] = {}  # what the server wants back with this message
        self._usage: _Usage | None = None
        self._answered = False
        self.finish_reason = ""
        self.done = False

    def whole(self, body: bytes) -> None:
        self._take(body)
        if not self._answered:
            raise _not_a_reply(body)
        self.done = True

    def feed(self, data: bytes) -> None:
        if b"\n" not in data:
            self._line += data
            return
        *lines, rest = (bytes(self._line) + data).split(b"\n")
        self._line[:] = rest
        for line in lines:
            if line.startswith(b"data:"):
                self._event.append(line[5:])
            elif self._event and line in (b"", b"\r"):
                self._dispatch()

    def end(self) -> None:
        """The stream is over. Its last event may lack the blank line, or be cut short."""
        if self._line.startswith(b"data:"):
            self._event.append(bytes(self._line[5:]))
        last = b"".join(self._event).strip()
        if last == b"[DONE]" or isinstance(parse(last), dict):
            self._dispatch()

    def reply(self) -> ModelReply:
        reason = self.finish_reason
        if not self._answered or not (reason or self.done) or reason.endswith(_FAILURES):
            raise broken_off(reason)
        reply = ModelReply(self._refusal or "".join(self._text))
        reply.finish = "refusal" if self._refusal else _FINISHES.get(reason, "stop")
        extras = self._calls.extras()
        if extras and reply.finish == "stop":
            reply.calls = self._calls.finished()
        if self._said or any(extras):
            reply.echo = {"from": self._tag, "said": self._said, "extras": extras}
        if usage := self._usage:
            reply.input_tokens = usage.prompt_tokens or 0
            # Gemini counts its reasoning in the total alone.
            rest = (usage.total_tokens or 0) - reply.input_tokens
            reply.output_tokens = max(usage.completion_tokens or 0, rest)
        return reply

    def _dispatch(self) -> None:
        data = b"\n".join(self._event).strip()
        self._event.clear()
        if data == b"[DONE]":
            self.done = True
        elif data and not self.done:
            self._take(data)

    def _take(self, data: bytes) -> None:
        chunk = _chunk(data)
        if chunk.error:
            raise refused(200, {}, parse(data))
        self._usage = chunk.usage or self._usage  # running totals, so the last one counts
        for choice in chunk.choices or ():
            if choice.error:
                raise refused(200, {}, choice.error)
            if not choice.index:
                self._answered = True
                self.finish_reason = choice.finish_reason or self.finish_reason
                if delta := choice.delta or choice.message:
                    self._add(delta, whole=choice.delta is None)

    def _add(self, delta: _Delta, whole: bool) -> None:
        if text := _text_of(delta.content):
            self._text.append(text)
            if self._on_text:
                self._on_text(text)
        if delta.refusal:
            self._refusal += delta.refusal
        for position, piece in enumerate(delta.tool_calls or ()):
            if whole:
                piece.index = position
            self._calls.add(piece)
        if delta.reasoning or delta.reasoning_content or delta.reasoning_details:
            self._add_reasoning(delta)
        if delta.extra_content:
            self._said["extra_content"] = delta.extra_content

    def _add_reasoning(self, delta: _Delta) -> None:
        for name in ("reasoning", "reasoning_content"):
            if (text := getattr(delta, name)) and isinstance(text, str):
                self._said[name] = self._said.get(name, "") + text
        for detail in delta.reasoning_details or ():
            _add_detail(self._said.setdefault("reasoning_details", []), detail)


def _chunk(data: bytes) -> _Chunk:
    try:
        return _decode(data)
    except (msgspec.DecodeError, ValueError, RecursionError):
        try:
            return msgspec.convert(parse(data), _Chunk, strict=False)
        except msgspec.ValidationError:
            raise _not_a_reply(data) from None


def _not_a_reply(body: bytes) -> ModelError:
    """Worth another try, since a gateway under load answers 200 with a page of its own."""
    start = quote(body.decode(errors="replace"))
    return ModelError(f"Its answer is not a chat completion: {start} {ADDRESS}", retry=True)


def _text_of(content: str | list[dict[str, Any]] | None) -> str | None:
    if isinstance(content, list):
        return "".join(str(part.get("text", "")) for part in content if part.get("type") == "text")
    return content


def _add_detail(details: list[dict[str, Any]], piece: dict[str, Any]) -> None:
    """OpenRouter streams a block of reasoning in pieces, and its signature covers the whole."""
    key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(piece.get("type")))
    last = details[-1] if details else {}
    same_block = all(last.get(name) == piece.get(name) for name in ("type", "index"))
    if key and same_block and not last.get("signature"):
        text = f"{last.get(key) or ''}{piece.get(key) or ''}"
        last.update({name: value for name, value in piece.items() if value}, **{key: text})
    else:
        details.append(piece)
