"""Tasks: what runs are waiting for people to do."""

import time
from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, func, select

from depute.core.errors import Conflict, NotFound
from depute.core.records import Answer, Page, Task, TaskStatus
from depute.core.values import decode, to_json
from depute.store import conversations, runs
from depute.store.paging import page
from depute.store.tables import tasks

MESSAGES_SHOWN = 50
EXPIRED_AT_ONCE = 100  # a backlog must not hold up the one writer

_OPEN = tasks.c.status == "open"
_NOBODY = Answer(decision="timeout", reply="", values={}, by="")


def add(connection: Connection, task: Task, thread: str | None) -> None:
    row = {name: getattr(task, name) for name in _PLAIN_COLUMNS}
    details = to_json({"title": task.title, "data": task.data})
    connection.execute(tasks.insert(), row | {"thread": thread, "details": details})


_PLAIN_COLUMNS = ("id", "run", "workflow", "kind", "team", "status", "created_at", "due_at")


def _task(row: Row[*tuple[Any, ...]]) -> Task:
    task = Task(**{name: getattr(row, name) for name in _PLAIN_COLUMNS}, **decode(row.details))
    if row.answer:
        task.answer = answer = decode(row.answer)
        task.answered_by, task.answered_at = answer["by"] or None, row.answered_at
    return task


def _with_messages(connection: Connection, row: Row[*tuple[Any, ...]]) -> Task:
    task = _task(row)
    if row.thread:
        task.messages = conversations.read_messages(connection, row.thread, latest=MESSAGES_SHOWN)
    return task


def get(connection: Connection, task_id: str) -> Task:
    row = connection.execute(select(tasks).where(tasks.c.id == task_id)).first()
    if row is None:
        raise NotFound(f'There is no task "{task_id}".')
    return _with_messages(connection, row)


def search(
    connection: Connection,
    status: TaskStatus,
    teams: Collection[str] | None,
    cursor: str | None,
    limit: int,
) -> Page[Task]:
    """Open tasks oldest first, and others newest first. A question to the user is not listed."""
    query = select(tasks).where(tasks.c.status == status, tasks.c.kind != "ask")
    if teams is not None:
        query = query.where(tasks.c.team.in_(teams))
    return page(
        connection,
        query,
        tasks.c.created_at,
        lambda row: _with_messages(connection, row),
        cursor=cursor,
        limit=limit,
        newest_first=status != "open",
    )


def open_in_thread(connection: Connection, thread: str) -> list[Task]:
    rows = connection.execute(select(tasks).where(tasks.c.thread == thread))
    return sorted((_task(row) for row in rows if row.status == "open"), key=lambda t: t.created_at)


def answers_in(connection: Connection, root: str) -> dict[str, Answer]:
    query = select(tasks.c.id, tasks.c.answer).where(runs.in_tree(tasks.c.run, root))
    return {id: decode(answer) for id, answer in connection.execute(query) if answer}


def _settle(
    connection: Connection, which: ColumnElement[bool], status: TaskStatus, answer: Answer
) -> int:
    change = tasks.update().where(which).returning(tasks.c.run)
    values = {"status": status, "answer": to_json(answer), "answered_at": time.time()}
    settled = connection.scalars(change.values(due_at=None, **values)).all()
    for run in settled:
        runs.wake(connection, run)
    return len(settled)


def answer(connection: Connection, task_id: str, given: Answer) -> Task:
    taken = _settle(connection, (tasks.c.id == task_id) & _OPEN, "answered", given)
    task = get(connection, task_id)
    if not taken:
        what = f"answered by {task.answered_by}" if task.answered_by else task.status
        what = "not answered in time" if task.status == "timed_out" else what
        raise Conflict(f"This task is no longer open: it was {what}.")
    return task


def answer_in_time(connection: Connection, task_id: str, given: Answer) -> Task:
    """A deadline holds even if no process was running when it passed."""
    overdue = (tasks.c.id == task_id) & (tasks.c.due_at <= time.time())
    _settle(connection, overdue, "timed_out", _NOBODY)
    return answer(connection, task_id, given)


def _due(limit: int) -> Select[Any]:
    return select(tasks.c.id).where(tasks.c.due_at <= time.time()).limit(limit)


def any_due(connection: Connection) -> bool:
    return connection.scalar(_due(1)) is not None


def next_due(connection: Connection, root: str) -> float | None:
    found: float | None = connection.scalar(
        select(func.min(tasks.c.due_at)).where(runs.in_tree(tasks.c.run, root))
    )
    return found


def expire(connection: Connection) -> None:
    _settle(connection, tasks.c.id.in_(_due(EXPIRED_AT_ONCE)), "timed_out", _NOBODY)


def close(connection: Connection, run_ids: Collection[str]) -> None:
    change = tasks.update().where(tasks.c.run.in_(run_ids), tasks.c.answer.is_(None))
    connection.execute(change.values(status="closed", due_at=None))
