"""Decides, in one transaction, whether a request starts a run or belongs to an existing one."""

from dataclasses import dataclass

from sqlalchemy import Connection

from depute.core.errors import DeputeError
from depute.core.records import Answer, root_of
from depute.core.values import Json, to_json
from depute.store import conversations, journal, requests, runs, tasks
from depute.store.journal import Batch


@dataclass(frozen=True, slots=True)
class Ticket:
    run: str
    since: float = 0  # when a message answered the run's question; earlier events are old news


@dataclass(frozen=True, slots=True)
class Entry:
    """A request to start a tree."""

    first: Json  # its `run.started`
    ctx: Json | None  # None leaves it to the conversation
    repeat: tuple[str, str] | None  # the idempotency key, and the request's fingerprint
    refusal: DeputeError | None  # why it cannot start a run, though it may belong to one

    @property
    def keys(self) -> list[str]:
        """What it must be admitted in order with."""
        keys = self.first["start"]["thread"], self.repeat and self.repeat[0]
        return [key for key in keys if key]


def admit(connection: Connection, batch: Batch, entry: Entry) -> Ticket:
    first, repeat = entry.first, entry.repeat
    if repeat and (known := requests.recall(connection, *repeat)):
        return Ticket(known)
    ticket, thread = None, first["start"]["thread"]
    if thread:
        first["start"]["ctx"] = conversations.join(connection, thread, entry.ctx)
        batch.chunk["entries"] = to_json([first])
        ticket = _answer_question(connection, thread, first["message"])
    if ticket is None:
        if entry.refusal:
            raise entry.refusal
        ticket = Ticket(first["run"])
        journal.append(connection, [batch])
        if thread:
            conversations.queue_turn(connection, thread, ticket.run)
    if repeat:
        requests.remember(connection, *repeat, ticket.run)
    return ticket


def enqueue(connection: Connection, batch: Batch, entry: Entry) -> Ticket:
    """As `admit`, for a tree that has no owner and is left to a worker."""
    ticket = admit(connection, batch, entry)
    if ticket.run == entry.first["run"]:
        runs.wake(connection, ticket.run)
    return ticket


def _answer_question(connection: Connection, thread: str, message: str) -> Ticket | None:
    questions = [task for task in tasks.open_in_thread(connection, thread) if task.kind == "ask"]
    if not (questions and message):
        return None
    answer = Answer(decision="done", reply=message, values={}, by="user")
    task = tasks.answer(connection, questions[0].id, answer)
    conversations.say(connection, thread, root_of(task.run), "user", message)
    return Ticket(root_of(task.run), task.answered_at or 0)
