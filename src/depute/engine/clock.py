"""A run's running time, which is what `timeout` and the `seconds` limit count."""

import asyncio
from collections.abc import Mapping
from time import time
from typing import TYPE_CHECKING

from depute.core.records import Step
from depute.engine.journal import Journal
from depute.engine.signals import Stop

if TYPE_CHECKING:
    from depute.engine.runner import Runner

LEAST_SECONDS = 0.05  # between two looks at a time limit


class Alarm:
    """Stops a run as `late` once its running time passes `seconds`."""

    def __init__(self, run: "Runner", seconds: float, late: Stop) -> None:
        self._timer: asyncio.TimerHandle | None = None
        self._look(run, seconds, late)

    def _look(self, run: "Runner", seconds: float, late: Stop) -> None:
        left = seconds - (running_seconds(run.tree.journal, run.id) if run.record.steps else 0)
        if left <= 0:
            run.stop(late)
        else:
            later = asyncio.get_running_loop().call_later
            self._timer = later(max(left, LEAST_SECONDS), self._look, run, seconds, late)

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()


def running_seconds(journal: Journal, run_id: str) -> float:
    """From its first step until now, but for time out of memory or spent only on people."""
    below = {run_id}
    under_way: dict[tuple[str, str], Step] = {}
    total = last = 0.0
    for entry in journal.entries:
        kind, run = entry["type"], entry["run"]
        if kind == "run.started" and entry["parent"] in below:
            below.add(run)
        if kind != "run.resumed" and _is_working(under_way):
            total += entry["at"] - last
        last = entry["at"]
        if kind == "step.started" and run in below:
            under_way[run, entry["step"]] = journal.steps[run, entry["step"]]
        elif kind == "step.finished":
            under_way.pop((run, entry["step"]), None)
    return total + (time() - last if _is_working(under_way) else 0)


def _is_working(under_way: Mapping[tuple[str, str], Step]) -> bool:
    """Whether some innermost step is not a task."""
    waits = [(run, key.rpartition("/")[0]) for (run, key), s in under_way.items() if "task" in s]
    if not waits:
        return bool(under_way)
    return any(
        step["kind"] in ("model", "tool") and "child_run" not in step and place not in waits
        for place, step in under_way.items()
    )
