"""Jobs: trees that run in the background, and the follow-up turn that reports on each."""

from typing import TYPE_CHECKING

from sqlalchemy import Connection

from depute.core.context import ChildCall
from depute.core.masking import mask
from depute.core.node import FlowNode
from depute.core.records import follow_up_of, origin_of
from depute.core.values import Json, digest, to_json
from depute.engine.bundle import reference
from depute.engine.journal import Journal
from depute.engine.recorder import Recorder
from depute.engine.start import Speaker, Start, as_pairs, run_started
from depute.store import conversations, journal, runs

if TYPE_CHECKING:
    from depute.engine.runner import Runner
    from depute.engine.tree import Tree


async def start_job(run: "Runner", key: str, child: ChildCall) -> str:
    tree, fixed = run.tree, run.target_of(child)
    id = f"{tree.id}.{digest(f'{run.id}/{key}', 6)}"
    if (run.id, f"{key}/job") not in tree.journal.marks:
        run.check()
        start = _inherited(tree, reference(child.workflow.id, child.version))
        start["depth"], start["limit"] = run.depth_below(child)
        start["history"], start["timeout"] = as_pairs(child.history), child.timeout
        if start["thread"]:
            start["speaker"] = tree.start.get("speaker") or _speaker(tree)
            start["hidden"] = tree.journal.steps[run.id, key].get("hidden", [])
        first = run_started(
            id, fixed, child.message, child.input, run.record.conversation, (run.id, key)
        )
        tree.recorder.mark(run.id, f"{key}/job")
        _enqueue(tree, first | {"start": start})
        await tree.recorder.flush()
        tree.engine.want(id)
    return id


def _inherited(tree: "Tree", workflow: str) -> Start:
    start = tree.start
    return {
        "bundle": start["bundle"],
        "reference": workflow,
        "ctx": start["ctx"],
        "key_id": start["key_id"],
        "thread": start["thread"],
        "depth": start["depth"],
        "limit": start.get("limit", 0),
        "backed_up": start.get("backed_up", 0),
    }


def _speaker(tree: "Tree") -> Speaker:
    root = tree.live[tree.id]
    agents = (id for id, data in root.workflow.header.nodes.items() if data["type"] == "agent")
    return {
        "reference": tree.start["reference"],
        "node": root.speaker or next(agents, None),
        "message": root.message,
        "input": root.input,
        "vars": root.vars,
        "steps": root.steps,
    }


def _enqueue(tree: "Tree", first: Json) -> None:
    """Store a new tree with no owner, in the same transaction as the entry that causes it."""
    recorder = Recorder(tree.recorder.database, first["run"], None, [])
    recorder.add(first)
    tree.recorder.also(journal.append, [recorder.take()])
    tree.recorder.also(runs.wake, first["run"])


def queue_follow_up(job: "Tree") -> None:
    """Give the conversation one turn with a job's outcome."""
    speaker, run = job.start["speaker"], job.root
    if speaker["node"] is None:  # no agent could word it, so the job speaks for itself
        if run.reply:
            job.say(run.reply, late=True)
        return
    start = _inherited(job, speaker["reference"])
    start["speaker"] = speaker
    start["follow_up"] = (
        f'This is not from the user. The background job "{job.fixed.workflow.name}" has ended. '
        f"Tell the user the outcome.\n\n{to_json(_outcome(job))}"
    )
    id, fixed = follow_up_of(run.id), job.bundle.members[speaker["reference"]]
    _enqueue(job, run_started(id, fixed, "", {}, run.conversation) | {"start": start})
    job.recorder.also(conversations.queue_turn, start["thread"], id)


def _outcome(job: "Tree") -> Json:
    """A job that did not finish chose nothing to return, so its variables stay with it."""
    run = job.root
    ending = {"job": run.id, "status": run.status, "exit_reason": run.exit_reason}
    if run.status == "completed":
        return ending | {"reply": run.reply, "variables": run.variables}
    hidden = (run.input.get(name) for name in job.start.get("hidden", ()))
    error = mask(run.error or "", hidden, shortest=2)
    return ending | {"error": f"{error} {job.journal.effects_below(run.id)}".strip()}


def keep_state(root: "Runner") -> None:
    """For follow-ups: their agent may read what the flow set after it had started the job."""
    if any(key.endswith("/job") for _, key in root.tree.journal.marks):
        root.tree.recorder.mark(root.id, "last_state", {"vars": root.vars, "steps": root.steps})


def _last_state(connection: Connection, origin: str) -> Json:
    entries = (entry for chunk in journal.read_chunks(connection, origin) for entry in chunk)
    state: Json = Journal(entries).marks.get((origin, "last_state"), {"vars": {}, "steps": {}})
    return state


async def follow_up(run: "Runner") -> None:
    """Only the agent runs: the nodes around it had their turn, and may have effects."""
    speaker, recorder = run.tree.start["speaker"], run.tree.recorder
    if (later := recorder.journal.marks.get((run.id, "state"))) is None:
        later = await recorder.database.read(_last_state, origin_of(run.id))
        recorder.mark(run.id, "state", later)
    run.follow_up = run.tree.start["follow_up"]
    run.message, run.input = speaker["message"], speaker["input"]
    run.vars, run.steps = later["vars"] | speaker["vars"], later["steps"] | speaker["steps"]
    agent = run.workflow.nodes[str(speaker["node"])]
    assert isinstance(agent, FlowNode)
    await agent.visit(run, f"1:{agent.id}")
