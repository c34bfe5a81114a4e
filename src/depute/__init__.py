"""Depute: a builder and runtime for AI agents that delegate."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from depute.app.workspace import Workspace
    from depute.core.errors import DeputeError, OutcomeUnknown
    from depute.core.functions import tool
    from depute.core.records import Run, Task

__all__ = ["DeputeError", "OutcomeUnknown", "Run", "Task", "Workspace", "tool"]

_HOMES = {
    "DeputeError": "core.errors",
    "OutcomeUnknown": "core.errors",
    "Run": "core.records",
    "Task": "core.records",
    "Workspace": "app.workspace",
    "tool": "core.functions",
}


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `depute --help` does not load the engine."""
    if name not in _HOMES:
        raise AttributeError(f"module 'depute' has no attribute {name!r}")
    return getattr(import_module(f"depute.{_HOMES[name]}"), name)
