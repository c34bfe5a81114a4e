"""The index of runs: lists, owners, and the news that a tree has yet to act on."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Row, func, literal, select, text

from depute.core.errors import NotFound
from depute.core.records import ENDED, Page, Run, Status, origin_of, root_of
from depute.core.values import Json, decode, to_json
from depute.store.paging import page
from depute.store.tables import journal, runs

FENCE = "[]"

RunRow = Row[*tuple[Any, ...]]


@dataclass(frozen=True, slots=True)
class RunFilter:
    workflow: str | None = None
    status: Status | None = None
    parent: str | None = None  # a run's id, or "none" for runs that have no parent
    conversation: str | None = None
    since: float | None = None
    key_id: str | None = None


# Of a root: it is running, or has news and is about to.
MOVING = (runs.c.status == "running") | ((runs.c.status == "waiting") & (runs.c.wakes > 0))


def row_of(run: Run, key_id: str, thread: str | None, owner: str | None) -> Json:
    summary = {
        "version": run.version,
        "ended_at": run.ended_at,
        "exit_reason": run.exit_reason,
        "reply": run.reply,
        "variables": run.variables,
        "error": run.error,
        "usage": run.usage,
        "message": run.message[:200],
    }
    return {
        "id": run.id,
        "parent": run.parent,
        "workflow": run.workflow,
        "status": run.status,
        "started_at": run.started_at,
        "summary": to_json(summary),
        "key_id": key_id,
        "conversation": run.conversation,
        "thread": thread,
        "owner": owner,
    }


def run_of(row: RunRow) -> Run:
    """Without its steps and input, and with only the start of its message."""
    return Run(
        id=row.id,
        workflow=row.workflow,
        parent=row.parent,
        conversation=row.conversation,
        started_at=row.started_at,
        status=row.status,
        **decode(row.summary),
    )


def family(column: Column[str], run_id: str) -> ColumnElement[bool]:
    """Ids of every run and job with the same origin as this one."""
    origin = origin_of(run_id)
    return (column >= origin) & (column < f"{origin}/")  # "/" sorts just after "-" and "."


def in_tree(column: Column[str], root: str) -> ColumnElement[bool]:
    return (column >= root) & (column < f"{root}.")


def get(connection: Connection, run_id: str) -> RunRow:
    row = connection.execute(select(runs).where(runs.c.id == run_id)).first()
    if row is None:
        raise NotFound(f'There is no run "{run_id}".')
    return row


def search(connection: Connection, wanted: RunFilter, cursor: str | None, limit: int) -> Page[Run]:
    query = select(runs)
    for name in ("workflow", "status", "conversation", "key_id"):
        if (value := getattr(wanted, name)) is not None:
            query = query.where(runs.c[name] == value)
    if wanted.status not in (None, "completed"):
        query = query.where(text("status <> 'completed'"))  # spelt as the partial index has it
    if wanted.parent == "none":
        query = query.where(runs.c.parent.is_(None))
    elif wanted.parent:
        query = query.where(family(runs.c.id, wanted.parent), runs.c.parent == wanted.parent)
    if wanted.since is not None:
        query = query.where(runs.c.started_at >= wanted.since)
    return page(connection, query, runs.c.started_at, run_of, cursor=cursor, limit=limit)


def wake(connection: Connection, run_id: str, by: int = 1) -> None:
    """Tell the run's tree to look at its tasks and cancels. A negative `by` says that it has."""
    change = runs.update().where(runs.c.id == root_of(run_id))
    connection.execute(change.values(wakes=runs.c.wakes + by))


def woken(connection: Connection) -> list[RunRow]:
    columns = select(runs.c.id, runs.c.owner, runs.c.wakes)
    return list(connection.execute(columns.where(text("wakes > 0"))))


def owners(connection: Connection) -> list[str]:
    query = select(runs.c.owner).where(runs.c.owner.is_not(None)).distinct()
    return list(connection.scalars(query))


def release(connection: Connection, owner: str, roots: Collection[str] | None = None) -> None:
    """Put an owner's trees up for adoption.

    Each gets an empty chunk, on which the owner's next write collides if it is alive after all.
    """
    held = runs.c.owner == owner
    if roots is not None:
        held &= runs.c.id.in_(roots)
    following = select(func.max(journal.c.chunk) + 1).where(journal.c.root == runs.c.id)
    fences = select(runs.c.id, following.scalar_subquery(), literal(FENCE)).where(held)
    connection.execute(journal.insert().from_select(["root", "chunk", "entries"], fences))
    connection.execute(runs.update().where(held).values(owner=None, wakes=runs.c.wakes + 1))


def claim(connection: Connection, root: str, owner: str) -> bool:
    free = runs.update().where(runs.c.id == root, runs.c.owner.is_(None), runs.c.wakes > 0)
    connection.execute(free.where(runs.c.status.in_(ENDED)).values(wakes=0))
    free = free.where(runs.c.status.not_in(ENDED))  # it may have ended since the line above
    return connection.execute(free.values(owner=owner, status="running")).rowcount == 1


def cancel(connection: Connection, run_id: str) -> list[str]:
    """Ask for a run to stop. Returns its id and those of the unfinished runs below it."""
    if get(connection, run_id).status in ENDED:
        return []
    connection.execute(runs.update().where(runs.c.id == run_id).values(cancelled=True))
    wake(connection, run_id)
    tree = select(runs.c.id, runs.c.parent).where(in_tree(runs.c.id, root_of(run_id)))
    rows = connection.execute(tree.where(runs.c.status.not_in(ENDED))).all()
    below = [run_id]
    for parent in below:
        below += [row.id for row in rows if row.parent == parent]
    return below


def cancelled_in(connection: Connection, root: str) -> set[str]:
    query = select(runs.c.id).where(in_tree(runs.c.id, root), runs.c.cancelled)
    return set(connection.scalars(query))


def moving_with(connection: Connection, run_id: str) -> list[str]:
    """The runs with this one's origin that are running, or are about to."""
    return list(connection.scalars(select(runs.c.id).where(family(runs.c.id, run_id), MOVING)))
