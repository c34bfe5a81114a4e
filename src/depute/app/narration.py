"""A run as one text, for protocols that cannot take text back.

An agent's text may turn out to come before a tool call, and so not to be the reply. The start of
each text is therefore held back. One that outgrows that has been sent, and so stays in the whole,
whether or not anyone was streaming.
"""

import math

from depute.app.outward import MODEL_CALL, last_speakers, node_of
from depute.app.principal import Principal
from depute.core.errors import DeputeError
from depute.core.records import Run
from depute.core.values import Json
from depute.core.workflow import Workflow
from depute.nodes.agent import Agent

HELD_CHARACTERS = 200
BREAK = "\n\n"


class RunFailed(DeputeError):
    """Its status is not 5xx, which clients retry by themselves: the run may have made effects."""

    code = "run_failed"
    status = 424


def final_text(who: Principal, run: Run) -> str:
    """The reply, or the holding message and the run's id."""
    if run.status == "completed":
        return run.reply or ""
    if run.status == "waiting":
        return f"{run.reply}{BREAK}Run: {run.id}"
    if run.status == "running":
        raise RunFailed(f"Depute is restarting, and run {run.id} goes on afterwards.")
    detail = f" {run.error}" if who.is_staff and run.error else ""
    raise RunFailed(f"Run {run.id} ended {run.status} ({run.exit_reason}).{detail}")


class Narration:
    def __init__(self, root: str, workflow: Workflow) -> None:
        self._root = root
        self._held = {
            id: HELD_CHARACTERS if node.tools or node.operator or node.outputs else 0
            for id, node in last_speakers(workflow).items()
            if isinstance(node, Agent) and node.on_error is None
        }
        self._texts: dict[str, str] = {}  # of each model call so far
        self._sent = ""

    def _is_said(self, step: str, text: str) -> bool:
        return len(text) > self._held.get(node_of(step), math.inf) and bool(MODEL_CALL.search(step))

    def hear(self, events: list[Json]) -> str:
        """The text that can be sent now."""
        for event in events:
            if event["run"] == self._root and event["type"] == "text":
                self._texts[event["step"]] = self._texts.get(event["step"], "") + event["text"]
            elif event["run"] == self._root and event["type"] == "text.reset":
                self._texts.pop(event["step"], None)
        said = BREAK.join(text for step, text in self._texts.items() if self._is_said(step, text))
        if not said.startswith(self._sent):
            return ""
        new, self._sent = said[len(self._sent) :], said
        return new

    def rest(self, who: Principal, run: Run) -> str:
        """All of the text that `hear` has not given."""
        last = final_text(who, run)
        calls = [step for step in run.steps if step["kind"] == "model" and step.get("ok")]
        if calls and "calls" not in calls[-1] and calls[-1]["output"] == last:
            calls.pop()
        said = [step["output"] for step in calls if self._is_said(step["key"], step["output"])]
        whole = BREAK.join(filter(None, (*said, last)))
        if not whole.startswith(self._sent):
            raise RunFailed(
                f"The model broke off and began again, so discard this text. Run {run.id} went on, "
                f"and its reply is at /api/runs/{run.id}."
            )
        return whole[len(self._sent) :]
