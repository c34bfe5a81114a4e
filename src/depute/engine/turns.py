"""A tree as a turn of a conversation: its place in line, its history, and what it adds."""

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from depute.core.records import ChatMessage, Task
from depute.engine.start import as_messages
from depute.store import conversations, tasks

if TYPE_CHECKING:
    from depute.engine.runner import Runner
    from depute.engine.tree import Tree

MAX_MESSAGES = 200
MAX_CHARACTERS = 100_000
UNFINISHED = "Sorry, I could not finish your earlier request."
POLL_SECONDS = 0.05


async def begin_turn(run: "Runner", thread: str) -> None:
    """Wait for earlier turns, then fix what this one knows, so that a replay knows the same."""
    tree, database = run.tree, run.tree.recorder.database
    if fixed := tree.journal.marks.get((run.id, "turn")):
        messages = await database.read(_history, thread, fixed["up_to"])
    else:
        while isinstance(found := await database.read(_look, thread, run.id), str):
            await run.read(partial(_let_pass, tree, found), None)
        messages, pending = found
        fixed = {"up_to": messages[-1]["id"] if messages else 0, "pending": pending}
        tree.recorder.mark(run.id, "turn", fixed)
        if run.message:
            tree.recorder.also(conversations.say, thread, run.id, "user", run.message)
    kept = _trimmed(messages)
    run.history = as_messages([(m["role"], m["content"]) for m in kept if m["role"] != "note"])
    run.notes = [*(m["content"] for m in kept if m["role"] == "note"), *fixed["pending"]]


async def _let_pass(tree: "Tree", earlier: str) -> None:
    if here := tree.engine.trees.get(earlier):
        await here.done.wait()
    else:
        if not tree.engine.summon:  # its process may be dead, with no server to take it up
            tree.engine.want(earlier)
        await asyncio.sleep(POLL_SECONDS)


def _history(connection: Connection, thread: str, up_to: int | None) -> list[ChatMessage]:
    return conversations.read_messages(
        connection, thread, up_to=up_to, latest=MAX_MESSAGES, notes=True
    )


def _look(
    connection: Connection, thread: str, root: str
) -> str | tuple[list[ChatMessage], list[str]]:
    """The turn to wait for; or else the history, and a note on anything still pending."""
    if earlier := conversations.turn_before(connection, thread, root):
        return earlier
    pending = [_pending(task) for task in tasks.open_in_thread(connection, thread)]
    pending += [f"the job {name}" for name in conversations.running_jobs(connection, thread)]
    note = (
        f"Still pending from earlier in this conversation: {'; '.join(pending)}. "
        "Do not start it again. The user will be told the outcome."
    )
    return _history(connection, thread, None), [note] if pending else []


def _pending(task: Task) -> str:
    whom = "the user" if task.kind == "ask" else "a person"
    return f"{task.kind} of {task.data.get('tool', task.workflow)}, waiting for {whom}"


def _trimmed(messages: Sequence[ChatMessage]) -> Sequence[ChatMessage]:
    """The latest whole turns that fit."""
    size, start = 0, len(messages)
    for n in reversed(range(len(messages))):
        size += len(messages[n]["content"])
        if size > MAX_CHARACTERS:
            break
        if messages[n]["role"] == "user" or (n == 0 and len(messages) < MAX_MESSAGES):
            start = n
    return messages[start:]


def end_turn(tree: "Tree", thread: str) -> None:
    """Add the root's reply, question or holding message to the conversation."""
    run, last = tree.root, tree.journal.entries[-1]
    # Whoever sent the latest message is waiting for this reply. Any other reply is late.
    prompted = tree.answered_user() or not (tree.resumed or tree.is_job)
    if run.status == "waiting":
        news = run.reply != tree.earlier_reply and (last["question"] or not tree.is_job)
        if run.reply and (news or prompted):
            tree.say(run.reply, late=not prompted)
    elif tree.is_job:
        return
    elif run.reply:
        tree.say(run.reply, late=not prompted)
    elif note := _left_unsaid(tree):
        tree.recorder.also(conversations.say, thread, run.id, "note", note)
        if run.status != "completed" and tree.has_waited() and not prompted:
            tree.say(UNFINISHED, late=True)  # the user was told to expect an answer


def _left_unsaid(tree: "Tree") -> str:
    """What later turns need to know of one that ended with no reply."""
    facts = tree.journal.effects_below(tree.id)
    if job := tree.start.get("follow_up"):
        facts = f"{facts} It was to pass this on: {job}"
    elif tree.has_waited():
        facts = f"{facts} What it was waiting for is no longer pending."
    return facts and f"An earlier turn ended {tree.root.status} with no reply. {facts.strip()}"
