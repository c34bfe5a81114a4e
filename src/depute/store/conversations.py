"""Conversations: their context, their messages and the order of their turns."""

import time

from sqlalchemy import Connection, func, select

from depute.core.errors import Conflict, NotFound
from depute.core.records import ENDED, ChatMessage
from depute.core.values import Json, decode, digest, fingerprint, to_json
from depute.store.runs import FENCE, MOVING, in_tree
from depute.store.tables import conversations, journal, messages, outbox, requests, runs, tasks


def thread_id(key_id: str, workflow: str, name: str) -> str:
    return digest(to_json([key_id, workflow, name]))


def context_of(connection: Connection, thread: str) -> Json | None:
    stored = connection.scalar(select(conversations.c.ctx).where(conversations.c.id == thread))
    return None if stored is None else dict(decode(stored))


def join(connection: Connection, thread: str, ctx: Json | None) -> Json:
    """The conversation's context, which its first turn sets."""
    kept = context_of(connection, thread)
    if kept is None:
        connection.execute(
            conversations.insert().values(id=thread, ctx=to_json(ctx or {}), turns=0)
        )
        return ctx or {}
    if ctx is not None and fingerprint(ctx) != fingerprint(kept):
        raise Conflict("This conversation began with a different ctx. Use a new conversation.")
    return kept


def queue_turn(connection: Connection, thread: str, root: str) -> None:
    count = conversations.update().where(conversations.c.id == thread)
    count = count.values(turns=conversations.c.turns + 1)
    turn = connection.scalar(count.returning(conversations.c.turns))
    connection.execute(runs.update().where(runs.c.id == root).values(turn=turn))


def turn_before(connection: Connection, thread: str, root: str) -> str | None:
    """The latest earlier turn that is running, or has been answered and is about to."""
    mine = select(runs.c.turn).where(runs.c.id == root).correlate(None).scalar_subquery()
    earlier = select(runs.c.id).where(runs.c.thread == thread, runs.c.turn < mine)
    running = earlier.where(MOVING).order_by(runs.c.turn.desc())
    found: str | None = connection.scalar(running.limit(1))
    return found


def running_jobs(connection: Connection, thread: str) -> list[str]:
    """The workflows of the conversation's jobs that have not ended."""
    query = select(runs.c.workflow).where(runs.c.thread == thread, runs.c.turn.is_(None))
    return list(connection.scalars(query.where(runs.c.status.not_in(ENDED))))


def say(
    connection: Connection, thread: str, run: str, role: str, content: str, late: bool = False
) -> None:
    row = {"thread": thread, "run": run, "role": role, "content": to_json(content), "late": late}
    connection.execute(messages.insert(), row | {"at": time.time()})


def read_messages(
    connection: Connection,
    thread: str,
    *,
    after: int = 0,
    up_to: int | None = None,
    latest: int | None = None,
    notes: bool = False,
) -> list[ChatMessage]:
    query = select(messages).where(messages.c.thread == thread, messages.c.id > after)
    if up_to is not None:
        query = query.where(messages.c.id <= up_to)
    if not notes:
        query = query.where(messages.c.role != "note")
    rows = connection.execute(query.order_by(messages.c.id.desc()).limit(latest)).all()
    return [
        ChatMessage(
            id=r.id, role=r.role, content=decode(r.content), run=r.run, at=r.at, late=r.late
        )
        for r in reversed(rows)
    ]


def last_message_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(messages.c.id))) or 0


def require(connection: Connection, thread: str) -> None:
    if context_of(connection, thread) is None:
        raise NotFound("There is no such conversation.")


def unfinished(connection: Connection, thread: str) -> list[str]:
    query = select(runs.c.id).where(runs.c.thread == thread, runs.c.status.not_in(ENDED))
    return list(connection.scalars(query))


def erase(connection: Connection, thread: str) -> bool:
    """Delete the conversation with its runs. False, and nothing done, while one is unfinished."""
    if unfinished(connection, thread):
        return False
    for root in connection.scalars(select(runs.c.id).where(runs.c.thread == thread)).all():
        delete_tree(connection, root)
    connection.execute(messages.delete().where(messages.c.thread == thread))
    connection.execute(conversations.delete().where(conversations.c.id == thread))
    return True


def delete_tree(connection: Connection, root: str) -> None:
    # A fence stays. It is empty, and a frozen process that wakes must still collide on it.
    connection.execute(journal.delete().where(journal.c.root == root, journal.c.entries != FENCE))
    for column in (runs.c.id, tasks.c.run, requests.c.run, outbox.c.run):
        connection.execute(column.table.delete().where(in_tree(column, root)))
