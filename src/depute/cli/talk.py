"""The terminal conversation behind `depute chat`."""

import asyncio
import io
import sys
import threading
from collections.abc import AsyncIterator

from rich.console import Console

from depute.app.requests import RunRequest
from depute.app.workspace import Workspace
from depute.cli.common import printable, prints_aside, tell
from depute.cli.running import run_with_tree
from depute.core.records import ChatMessage
from depute.core.values import Json, to_json

aside = Console(stderr=True, style="dim", markup=False, highlight=False)


async def talk(workspace: Workspace, workflow: str, request: RunRequest) -> None:
    await workspace.workflows.bundle(workflow, draft=request.draft)  # fail before the first prompt
    name = str(request.conversation)
    aside.print(f"Conversation {name}. End it with Ctrl-D.")
    late = asyncio.create_task(
        _show_late(await workspace.conversations.late_messages(workflow, name))
    )
    try:
        while (message := await _read_line()) is not None:
            if message.strip():
                turn = request.model_copy(update={"message": message, "stream": True})
                await _take_turn(workspace, workflow, turn)
    finally:
        late.cancel()


async def talk_in_json(workspace: Workspace, workflow: str, request: RunRequest) -> None:
    """For a program: each line that it writes is answered by one that holds the run."""
    while (message := await _read_line()) is not None:
        if message.strip():
            with prints_aside():
                turn = request.model_copy(update={"message": message})
                ended = await run_with_tree(workspace, workflow, turn)
            print(to_json(ended), flush=True)


async def _read_line() -> str | None:
    """In a daemon thread, which unlike a pool's does not keep Ctrl-C waiting for a line."""
    loop = asyncio.get_running_loop()
    line: asyncio.Future[str] = loop.create_future()
    if sys.stdin.isatty():
        aside.print("you> ", end="", style="bold not dim")

    def read() -> None:
        with io.FileIO(sys.stdin.fileno(), closefd=False) as unbuffered:  # holds no lock at exit
            text = unbuffered.readline().decode(errors="replace")
        loop.call_soon_threadsafe(line.set_result, text)

    threading.Thread(target=read, daemon=True).start()
    text = await line
    return text.rstrip("\r\n") if text else None


async def _take_turn(workspace: Workspace, workflow: str, request: RunRequest) -> None:
    ticket = await workspace.runs.start(workflow, request)
    shown = ""
    try:
        async for burst in await workspace.runs.events(ticket.run, since=ticket.since):
            for event in burst:
                shown = _show(event, ticket.run, shown)
    except asyncio.CancelledError:
        await workspace.runs.cancel(ticket.run)
        raise
    run = await workspace.runs.result(ticket)
    if shown:
        print(flush=True)
    if run.reply and run.reply != shown:
        print(printable(run.reply), flush=True)
    if run.status in ("failed", "cancelled"):
        tell(f"The turn {run.status}. {run.error or ''}")


def _show(event: Json, root: str, shown: str) -> str:
    """Returns the text on the line that is being written."""
    if event["type"] == "text" and event["run"] == root:
        print(printable(event["text"]), end="", flush=True)
        return shown + str(event["text"])
    if event["type"] == "step.started" and event["kind"] == "tool":
        note = f"· {event['name']}"
    elif "branch" in event:
        note = f"· {event['node']} → {event['branch']}"
    elif event["type"] == "text.reset" and event["run"] == root:
        note = "· trying again"
    else:
        return shown
    if shown:
        print(flush=True)
    aside.print(printable(note))
    return ""


async def _show_late(bursts: AsyncIterator[list[ChatMessage]]) -> None:
    async for burst in bursts:
        for message in burst:
            print(f"\n{printable(message['content'])}", flush=True)
