"""The journal's entries for how a step and a run ended."""

import logging
import time
from typing import TYPE_CHECKING

from depute.core.errors import DeputeError, StepError
from depute.core.records import ENDED, Run, Step
from depute.core.values import Json, plain
from depute.engine.signals import Halted, Stop
from depute.store import tasks

if TYPE_CHECKING:
    from depute.engine.runner import Runner
    from depute.engine.tree import Tree

log = logging.getLogger(__name__)


def failure(run: "Runner", error: Exception) -> Step:
    """A failed step's outcome. A bug's own text goes to the log alone."""
    if isinstance(error, StepError):
        text, reason = str(error), error.reason
    elif isinstance(error, DeputeError):
        text, reason = str(error), "error"
    elif isinstance(error, Halted) and run.stopped:
        text, reason = run.stopped.error or "The run was cancelled.", run.stopped.reason
    else:
        log.error("A step of run %s raised", run.id, exc_info=error)
        text, reason = f"Depute hit a bug of its own ({type(error).__name__}).", "error"
    return {"ok": False, "error": run.env.scrubber.text(plain(text)), "reason": reason}


def end_step(tree: "Tree", run_id: str, step: Step, outcome: Step) -> None:
    outcome["latency_ms"] = round((time.time() - step["started_at"]) * 1000, 1)
    outcome["node"], outcome["kind"] = step["node"], step["kind"]
    if "name" in step:
        outcome["name"] = step["name"]
    tree.recorder.add({"type": "step.finished", "run": run_id, "step": step["key"], **outcome})


def end_run(tree: "Tree", run: Run, ending: Stop, reply: str | None, variables: Json) -> None:
    tree.recorder.add(
        {
            "type": "run.finished",
            "run": run.id,
            "status": ending.status,
            "exit_reason": ending.reason,
            "reply": reply if ending.status == "completed" else None,
            "variables": variables,
            "error": ending.error,
            "usage": run.usage,
        }
    )
    if any("task" in step for step in run.steps):
        tree.recorder.also(tasks.close, [run.id])


def end_leftovers(tree: "Tree", run: Run, why: Stop) -> None:
    """A replay may be halted before it is back at every open step, as when it lists tools."""
    for step in reversed([step for step in run.steps if "ok" not in step]):
        child = tree.journal.runs.get(step.get("child_run", ""))
        if child and child.status not in ENDED:
            end_leftovers(tree, child, why)
            end_run(tree, child, why, None, {})
        tried = (run.id, f"{step['key']}/try1") in tree.journal.marks
        reason = "uncertain" if tried else why.reason
        outcome: Step = {"ok": False, "error": "The run was stopped.", "reason": reason}
        end_step(tree, run.id, step, outcome)
