import asyncio
import inspect
import traceback
from collections.abc import AsyncIterator, Iterator
from typing import Any, Literal

from pydantic import ValidationError

from depute.core.errors import OutcomeUnknown, StepError, suggest
from depute.core.functions import KEY_PARAMETER, Function
from depute.core.mapping import Signature
from depute.core.node import Finding, Required
from depute.core.shapes import describe
from depute.core.threads import in_thread
from depute.core.values import Json, plain
from depute.core.workflow import Catalog, Workflow
from depute.nodes._call import Call
from depute.nodes._tool import ToolNode

_LOST = (OutcomeUnknown, TimeoutError, ConnectionResetError, BrokenPipeError)
# An answer that broke off, in httpx, aiohttp and http.client. These have no such cause.
_LOST_BY_NAME = {
    *("RemoteProtocolError", "ServerDisconnectedError", "ClientPayloadError", "IncompleteRead")
}


class Python(ToolNode):
    """Calls a function of tools.py."""

    type: Literal["python"] = "python"
    function: Required
    """The name of a function marked `@depute.tool`."""

    label = "Python"

    def signature(self, catalog: Catalog) -> Signature | None:
        function = catalog.functions.get(self.function)
        return function.signature if function else None

    def is_effect(self, catalog: Catalog) -> bool:
        function = catalog.functions.get(self.function)
        return function is not None and not function.read_only

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        yield from super().check(workflow, catalog)
        if self.function not in catalog.functions:
            message = f'tools.py has no function "{self.function}" marked @depute.tool.'
            yield Finding(("function",), f"{message} {suggest(self.function, catalog.functions)}")

    async def call(self, call: Call) -> Any:
        function = call.run.env.functions.get(self.function)
        if function is None:
            raise StepError(f'tools.py no longer has the function "{self.function}".')
        keywords = _keywords(function, call)
        try:
            return await _result(function, keywords)
        except (StepError, asyncio.CancelledError, KeyboardInterrupt):
            raise
        except BaseException as error:
            raise _failure(error) from error


async def _result(function: Function, keywords: Json) -> Any:
    def call_blocking() -> Any:
        try:
            result = function.call(**keywords)
            return list(result) if isinstance(result, Iterator) else result
        except (StopIteration, GeneratorExit) as error:  # neither can pass through a future
            raise _failure(error) from error

    result = function.call(**keywords) if function.is_async else await in_thread(call_blocking)
    if inspect.isawaitable(result):  # a plain decorator hides that a function is async
        result = await result
    return [item async for item in result] if isinstance(result, AsyncIterator) else result


def _failure(error: BaseException) -> StepError:
    text = f"{type(error).__name__}: {traceback.TracebackException.from_exception(error)}"
    return OutcomeUnknown(text) if _lost_contact(error) else StepError(text)


def _lost_contact(error: BaseException) -> bool:
    """Client libraries wrap a timeout or a dropped connection in errors of their own."""
    queue = [error]
    for found in queue:
        if isinstance(found, _LOST) or type(found).__name__ in _LOST_BY_NAME:
            return True
        grouped = found.exceptions if isinstance(found, BaseExceptionGroup) else ()
        queue += [e for e in (found.__cause__, found.__context__, *grouped) if e and e not in queue]
    return False


def _keywords(function: Function, call: Call) -> Json:
    try:
        keywords = function.keywords(plain(call.payload))  # a copy, which the function may change
    except ValidationError as invalid:
        faults = (describe(error, function.arguments) for error in invalid.errors())
        raise StepError(" ".join(faults)) from None
    return keywords | {KEY_PARAMETER: call.idempotency_key} if function.takes_key else keywords
