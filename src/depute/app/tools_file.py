"""Runs tools.py, and finds the functions that it marks as tools."""

import inspect
import sys
import traceback
from pathlib import Path
from types import ModuleType

from depute.core.errors import CheckFailed, Problem
from depute.core.functions import MARK, Function, describe_function
from depute.core.secrets import Scrubber
from depute.core.values import digest

TOOLS_FILE = "tools.py"


def load_tools(path: Path, source: str, scrubber: Scrubber) -> dict[str, Function]:
    """Runs the source itself, because an import may serve stale bytecode after a quick edit."""
    module = ModuleType(f"depute_tools_{digest(str(path), 4)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # tools.py may import the files beside it
    try:
        exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
    except BaseException as error:  # Ctrl-C never comes here, since this is not the main thread
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", 1)
        raise _fault(scrubber.text(f"It raised {type(error).__name__}: {error}"), line) from None
    marked = {k: v for k, v in vars(module).items() if _is_tool(v)}
    functions = {}
    for name, function in marked.items():
        try:
            functions[name] = describe_function(function)
        except Exception as error:
            code = getattr(inspect.unwrap(function), "__code__", None)
            message = f'"{name}" cannot be a tool: {str(error).splitlines()[0]}'
            raise _fault(message, code.co_firstlineno if code else 1) from error
    return functions


def _is_tool(value: object) -> bool:
    try:
        return isinstance(getattr(value, MARK, None), bool)
    except Exception:  # a lazy client or a proxy may raise for any attribute
        return False


def _fault(message: str, line: int | None) -> CheckFailed:
    return CheckFailed(f"{TOOLS_FILE} cannot be used:", [Problem(message, TOOLS_FILE, line or 1)])
