"""What stands between a test's runs and the world: mocks for tools, and a source of replies."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn, cast

from depute.core.chat import ModelReply, ModelRequest, TextSink
from depute.core.context import RunContext
from depute.core.errors import StepError
from depute.core.values import Json, plain
from depute.engine.runner import Runner
from depute.engine.signals import Stop
from depute.nodes._call import Call, Tool
from depute.nodes._tool import ToolNode
from depute.testing.cases import Mock
from depute.testing.scripted import ScriptEnded


class CaseFailed(AssertionError):
    """A test cannot go on."""


@dataclass(frozen=True, slots=True)
class Called:
    """A tool call that got past its mapping and any approval."""

    name: str
    input: Json
    run: str


@dataclass(frozen=True, slots=True)
class Asked:
    run: Runner
    key: str
    model: str
    request: ModelRequest
    sink: TextSink | None


Replies = Callable[[Asked], Awaitable[ModelReply]]


async def real_models(asked: Asked) -> ModelReply:
    return await asked.run.tree.env.models.complete(asked.model, asked.request, asked.sink)


class Bench:
    def __init__(self, replies: Replies, mock: Mapping[str, Any]) -> None:
        self.reset(replies, mock)

    def reset(self, replies: Replies, mock: Mapping[str, Any], first: Sequence[Mock] = ()) -> None:
        self.replies = replies
        self.mocks = [*first, *(Mock(name=name, result=result) for name, result in mock.items())]
        self.calls: dict[tuple[str, str], Called] = {}  # by step, which a resumed run enters again
        self.fault: Exception | None = None

    async def complete(
        self, run: RunContext, key: str, model: str, request: ModelRequest, sink: TextSink | None
    ) -> ModelReply:
        try:
            return await self.replies(Asked(cast(Runner, run), key, model, request, sink))
        except ScriptEnded as error:
            self._fail(run, CaseFailed(str(error)))
        except AssertionError as error:
            self._fail(run, error)

    def tool(self, node: ToolNode, tool: Tool) -> Tool:
        async def stand_in(call: Call) -> Any:
            self.calls[call.run.id, call.key] = Called(tool.name, call.payload, call.run.id)
            for mock in self.mocks:
                if mock.name == tool.name and holds(call.payload, mock.input):
                    result = self._result(mock, call)
                    return _as_child(result, call) if node.callee() else result
            if tool.effect:
                message = f'"{tool.name}" has an effect and is not mocked, so it was not run.'
                self._fail(call.run, CaseFailed(f'{message} Give it a result under "mock".'))
            return await tool.call(call)

        return replace(tool, call=stand_in)

    def _result(self, mock: Mock, call: Call) -> Any:
        if mock.error is not None or isinstance(mock.result, Exception):
            raise StepError(str(mock.result) if mock.error is None else mock.error)
        try:
            return plain(mock.result(call.payload) if callable(mock.result) else mock.result)
        except Exception as error:
            self._fail(call.run, error)

    def _fail(self, run: RunContext, fault: Exception) -> NoReturn:
        """Stops the whole tree, or an agent would talk its way round the failure."""
        self.fault = self.fault or fault
        cast(Runner, run).tree.stop(Stop("failed", "test", "The test cannot go on."))
        raise StepError("The test cannot go on.")


def _as_child(result: Any, call: Call) -> Any:
    """A workflow's mock is its reply, or its variables with any reply among them."""
    variables = dict(result) if isinstance(result, dict) else {"reply": result}
    reply = variables.pop("reply", None)
    reply = None if reply is None else str(reply)
    call.outcome["result"] = {
        "status": "completed",
        "exit_reason": "replied" if reply else "ended",
        "reply": reply,
        "variables": variables,
        "run": None,
    }
    return result


def holds(found: Any, wanted: Any) -> bool:
    """Equal, except that an object may have more fields, at any level."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        return all(name in found and holds(found[name], item) for name, item in wanted.items())
    if isinstance(found, list) and isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(holds, found, wanted))
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)
