from collections.abc import Iterator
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
            if function.is_async:
                return plain(await function.call(**keywords))
            return plain(await in_thread(lambda: function.call(**keywords)))
        except StepError:
            raise
        except (TimeoutError, ConnectionResetError, BrokenPipeError) as error:
            raise OutcomeUnknown(f"{type(error).__name__}: {error}") from error
        except (Exception, SystemExit) as error:
            raise StepError(f"{type(error).__name__}: {error}") from error


def _keywords(function: Function, call: Call) -> Json:
    try:
        keywords = function.keywords(plain(call.payload))  # a copy, which the function may change
    except ValidationError as invalid:
        faults = (describe(error, function.arguments) for error in invalid.errors())
        raise StepError(" ".join(faults)) from None
    return keywords | {KEY_PARAMETER: call.idempotency_key} if function.takes_key else keywords
