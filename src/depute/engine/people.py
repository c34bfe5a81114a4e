"""Waiting for a person: the task as a step, and what the user is told meanwhile."""

import time
from typing import TYPE_CHECKING

from depute.core.context import TaskRequest, succeeded
from depute.core.errors import StepError
from depute.core.records import Answer, Step, Task
from depute.core.templates import render
from depute.core.values import digest
from depute.store import tasks

if TYPE_CHECKING:
    from depute.engine.runner import Runner


async def wait(run: "Runner", key: str, node: str, request: TaskRequest) -> Answer:
    tree, is_new = run.tree, run.recorded(key) is None
    task_id = digest(f"{run.id}/{key}", 10)

    async def work(outcome: Step) -> None:
        if is_new:
            _open_task(run, task_id, request)
            await tree.recorder.flush()
        run.check()
        outcome["output"] = await tree.waits.answer_to(task_id, run.id)

    head: Step = {"node": node, "kind": "task", "name": request.kind, "task": task_id}
    answer: Answer = succeeded(await run.step(key, head | {"input": request.data}, work))["output"]
    return answer


def _open_task(run: "Runner", id: str, request: TaskRequest) -> None:
    now, team = time.time(), _team(run, request)
    task = Task(id, request.kind, run.id, run.workflow.id, team, request.title, request.data, now)
    task.due_at = now + request.timeout if request.timeout else None
    run.tree.recorder.also(tasks.add, task, run.tree.start["thread"])
    if task.kind != "ask":
        run.tree.announce("task.opened", task)


def _team(run: "Runner", request: TaskRequest) -> str | None:
    try:
        team = render(request.team or "", run.names())
        if type(team) not in (str, int):
            raise StepError('"team" must give one name, and gave null or another kind of value.')
        return str(team).strip() or None
    except StepError:
        if request.kind == "uncertain":  # an error here would pass for the effect's own
            return None
        raise


def _holding(run: "Runner") -> str:
    """The workflow's own message, or else that of the child that it waits for."""
    header = run.workflow.header
    children = (run.run_of(step.get("child_run", "")) for step in run.record.steps)
    waiting = (child.reply for child in children if child and child.status == "waiting")
    is_own = "holding" in header.model_fields_set
    return header.holding if is_own else next(filter(None, waiting), header.holding)


def record_waiting(run: "Runner") -> None:
    """The reply is the oldest open question to the user, or else the holding message."""
    open_steps = [s for s in run.tree.journal.steps_below(run.id) if "task" in s and "ok" not in s]
    questions = sorted((s for s in open_steps if s["name"] == "ask"), key=lambda s: s["started_at"])
    reply = questions[0]["input"]["question"] if questions else _holding(run)
    run.tree.recorder.add(
        {
            "type": "run.waiting",
            "run": run.id,
            "reply": reply,
            "question": bool(questions),
            "tasks": [step["task"] for step in open_steps],
        }
    )
