"""Depute: a builder and runtime for AI agents that delegate."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "BlockingWorkspace",
    "CheckFailed",
    "Conflict",
    "DeputeError",
    "Event",
    "NotFound",
    "OutcomeUnknown",
    "Problem",
    "Run",
    "Step",
    "Task",
    "Unavailable",
    "Workspace",
    "tool",
]

if TYPE_CHECKING:
    from depute.app.blocking import BlockingWorkspace
    from depute.app.options import Event
    from depute.app.workspace import Workspace
    from depute.core.errors import (
        CheckFailed,
        Conflict,
        DeputeError,
        NotFound,
        OutcomeUnknown,
        Problem,
        Unavailable,
    )
    from depute.core.functions import tool
    from depute.core.records import Run, Step, Task
else:
    _HOMES = dict.fromkeys(__all__, "core.errors") | {
        "BlockingWorkspace": "app.blocking",
        "Event": "app.options",
        "Run": "core.records",
        "Step": "core.records",
        "Task": "core.records",
        "Workspace": "app.workspace",
        "tool": "core.functions",
    }

    def __getattr__(name):
        """Imports on first use, so that `depute --help` does not load the engine."""
        if name not in _HOMES:
            raise AttributeError(f"module 'depute' has no attribute {name!r}")
        return getattr(import_module(f"depute.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
