"""Listing and answering tasks."""

from collections.abc import Collection

from depute.app.requests import TaskAnswer
from depute.core.errors import DeputeError, NotFound
from depute.core.records import Answer, Page, Task, TaskStatus
from depute.core.schemas import Declared, Form
from depute.core.values import Json
from depute.engine.engine import Engine
from depute.store import tasks

DECISIONS = {
    "approval": ("approve", "reject"),
    "handoff": ("done",),
    "question": ("done",),
    "uncertain": ("done", "retry", "fail"),
}


class Inbox:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.database = engine.database

    async def search(
        self,
        status: TaskStatus = "open",
        teams: Collection[str] | None = None,
        cursor: str | None = None,
        limit: int = 50,
    ) -> Page[Task]:
        return await self.database.read(tasks.search, status, teams, cursor, limit)

    async def get(self, task_id: str) -> Task:
        task = await self.database.read(tasks.get, task_id)
        if task.kind not in DECISIONS:
            raise NotFound("That is a question to the user. The next message answers it.")
        return task

    async def answer(self, task_id: str, given: TaskAnswer, by: str) -> Task:
        """Returns once the answer is on disk. The run goes on by itself."""
        task = await self.get(task_id)
        values = _checked(task, given) if task.status == "open" else {}
        answer = Answer(decision=given.decision, reply=given.reply or "", values=values, by=by)
        answered = await self.database.write(tasks.answer_in_time, task_id, answer)
        self.engine.want(task.run)
        return answered


def _checked(task: Task, given: TaskAnswer) -> Json:
    if given.decision not in (allowed := DECISIONS[task.kind]):
        raise DeputeError(f"The decision on this {task.kind} task is one of: {', '.join(allowed)}.")
    if task.kind == "question" and not given.reply:
        raise DeputeError('A question needs a "reply".')
    if given.values and task.kind != "handoff":
        raise DeputeError('Only a handoff takes "values". What is approved runs exactly as shown.')
    fields = {name: Declared(**field) for name, field in task.data.get("form", {}).items()}
    try:
        return Form(fields).conform(given.values or {}) if fields else given.values or {}
    except ValueError as error:
        raise DeputeError(f"The values do not fit the form. {error}") from None
