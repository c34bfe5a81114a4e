"""Puts a reply's tool calls together from the pieces that Chat Completions servers send."""

from dataclasses import dataclass, field
from typing import Any

import msgspec

from depute.core.chat import ToolCall
from depute.models.failures import parse
from depute.models.history import unused_id


class _Function(msgspec.Struct):
    name: str | None = None
    arguments: Any = None


class CallPiece(msgspec.Struct):
    index: int | None = None
    id: str | int | None = None
    function: _Function | None = None
    extra_content: Any = None


@dataclass(slots=True)
class _Call:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extra: Any = None


class Calls:
    def __init__(self) -> None:
        self._calls: list[_Call] = []
        self._by_index: dict[int | None, _Call] = {}
        self._early_extra: Any = None

    def extras(self) -> list[Any]:
        """What the server wants back with each call, such as a signature."""
        return [call.extra for call in self._calls]

    def add(self, piece: CallPiece) -> None:
        function = piece.function or _Function()
        call_id = str(piece.id or "")
        call = self._call_for(piece.index, call_id, function)
        if call is None:
            if not (call_id or function.name or function.arguments):
                self._early_extra = piece.extra_content or self._early_extra
                return
            call = _Call(call_id, extra=self._early_extra)
            self._early_extra = None
            self._calls.append(call)
        self._by_index[piece.index] = self._by_index[None] = call
        call.id = call.id or call_id
        call.extra = piece.extra_content or call.extra
        if function.name and function.name != call.name:
            call.name += function.name
        if isinstance(function.arguments, str):
            call.arguments.append(function.arguments)
        elif function.arguments is not None:
            call.arguments.append(msgspec.json.encode(function.arguments).decode())

    def _call_for(self, index: int | None, call_id: str, function: _Function) -> _Call | None:
        """The call that a piece continues, if any. Servers omit or repeat both index and id."""
        call = self._by_index.get(index)
        if call is None:
            is_signature = not (call_id or function.name or function.arguments)
            return self._by_index.get(None) if is_signature else None
        if call_id and call.id and call_id != call.id:
            earlier = next((c for c in self._calls if c.id == call_id), None)
            return None if function.name else earlier or call
        if function.name and call.name:  # another call, or only the name said again
            if isinstance(parse("".join(call.arguments).encode()), dict):
                return None if function.arguments or function.name != call.name else call
            if index is None and not call_id and not any(call.arguments):
                return None
        return call

    def finished(self) -> list[ToolCall]:
        used: set[str] = set()
        calls: list[ToolCall] = []
        for call in self._calls:
            call_id = call.id if call.id and call.id not in used else unused_id(used)
            used.add(call_id)
            arguments = "".join(call.arguments).strip() or "{}"
            calls.append({"id": call_id, "name": call.name, "arguments": arguments})
        return calls
