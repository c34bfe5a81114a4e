"""What callers and browsers are shown. Fields are listed, so a new one stays inside."""

import logging
import re
from collections.abc import AsyncIterator

from depute.app.principal import Principal
from depute.core.errors import CheckFailed, DeputeError, Unavailable
from depute.core.records import Run
from depute.core.values import Json, digest
from depute.core.workflow import Workflow
from depute.engine.watching import Held
from depute.nodes.agent import Agent
from depute.nodes.end import End

RUN_FIELDS = ("id", "workflow", "version", "conversation", "started_at", "ended_at")
OUTCOME_FIELDS = {
    "caller": ("status", "reply", "exit_reason", "usage"),
    "browser": ("status", "reply"),  # a reason such as "suspected_fraud" is not for the customer
}
EVENT_FIELDS = {
    "run.started": ("workflow", "version", "conversation"),
    "run.waiting": ("reply", "question"),
    "run.resumed": (),
    "text": ("text",),
    "text.reset": (),
}

MODEL_CALL = re.compile(r"/[0-9]+$")  # ends the key of a model call within a visit

log = logging.getLogger(__name__)


def run_for(who: Principal, run: Run) -> Run | Json:
    if who.is_staff:
        return run
    shown = {name: getattr(run, name) for name in (*RUN_FIELDS, *OUTCOME_FIELDS[who.role])}
    return shown | {"error": "The run failed." if run.status == "failed" else None}


def error_for(who: Principal | None, error: DeputeError) -> DeputeError:
    """The server's own trouble names its files, so only the log and its staff are told."""
    if who is None or who.is_staff or (error.status < 500 and not isinstance(error, CheckFailed)):
        return error
    if isinstance(error, Held):
        return Held(error.run)
    log.warning("A request was turned away: %s", error)
    return Unavailable("Depute cannot do that just now. The server's log has the details.")


async def events_for(
    who: Principal, root: str, workflow: Workflow, bursts: AsyncIterator[list[Json]]
) -> AsyncIterator[list[Json]]:
    fields = EVENT_FIELDS | {"run.finished": OUTCOME_FIELDS[who.role]}
    speakers = last_speakers(workflow)

    def is_shown(event: Json) -> bool:
        if event["run"] != root or event["type"] not in fields:
            return False
        return not event["type"].startswith("text") or node_of(event["step"]) in speakers

    def shown(event: Json) -> Json:
        kept = {name: event[name] for name in ("type", "run", "id", *fields[event["type"]])}
        if event["type"].startswith("text"):  # a step's key has the node's id in it
            kept["step"] = digest(root + event["step"], 4)
        return kept

    async for burst in bursts:
        if events := [shown(event) for event in burst if is_shown(event)]:
            yield events


def last_speakers(workflow: Workflow) -> dict[str, Agent | End]:
    """The nodes whose text nothing can replace. Another agent's may be a note or a draft."""

    def ends_quietly(next: str | None) -> bool:
        node = workflow.nodes[next] if next else None
        return node is None or (isinstance(node, End) and node.reply is None)

    return {
        id: node
        for id, node in workflow.nodes.items()
        if isinstance(node, End) or (isinstance(node, Agent) and ends_quietly(node.next))
    }


def node_of(step: str) -> str:
    """A visit's key is "3:node", and that of a model call within it is "3:node/0"."""
    return MODEL_CALL.sub("", step.partition(":")[2])
