"""run and chat."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from depute.cli.common import (
    AsJson,
    Folder,
    json_object,
    pairs,
    print_json,
    printable,
    prints_aside,
    tell,
    with_workspace,
)
from depute.cli.completing import workflow_ids

if TYPE_CHECKING:
    from depute.app.requests import RunRequest
    from depute.app.workspace import Workspace
    from depute.core.records import Run

WorkflowId = Annotated[
    str, typer.Argument(help="The name of its file, without .yaml.", autocompletion=workflow_ids)
]
Inputs = Annotated[list[str] | None, typer.Option("--input", metavar="K=V", help="Repeatable.")]
Context = Annotated[str | None, typer.Option(metavar="JSON", help="What templates see as ctx.")]
IsLive = Annotated[bool, typer.Option("--live", help="Use published versions, not the drafts.")]
Conversation = Annotated[str | None, typer.Option(metavar="NAME", help="Start or continue it.")]


def run(
    workflow: WorkflowId,
    message: Annotated[str, typer.Argument(help="What the user says.")] = "",
    input: Inputs = None,
    ctx: Context = None,
    live: IsLive = False,
    conversation: Conversation = None,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Run a workflow once: its tree on standard error, its reply on standard output."""
    request = _request(message, input, ctx, live, conversation)

    async def main(opened: "Workspace") -> "Run":
        with prints_aside():
            ended = await run_with_tree(opened, workflow, request)
        print_json(ended) if as_json else report(ended)
        with prints_aside():
            await finish_jobs(opened, ended.id)
        return ended

    ended = with_workspace(workspace, main)
    raise typer.Exit(0 if ended.status in ("completed", "waiting") else 1)


def chat(
    workflow: WorkflowId,
    input: Inputs = None,
    ctx: Context = None,
    live: IsLive = False,
    conversation: Conversation = None,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Hold a conversation with a workflow in the terminal."""
    import secrets

    from depute.cli.talk import talk, talk_in_json

    request = _request("", input, ctx, live, conversation or f"chat-{secrets.token_hex(4)}")
    converse = talk_in_json if as_json else talk
    with_workspace(workspace, lambda opened: converse(opened, workflow, request))


def _request(
    message: str, input: list[str] | None, ctx: str | None, live: bool, conversation: str | None
) -> "RunRequest":
    from depute.app.requests import RunRequest, parse

    given = {"message": message, "input": pairs(input, "--input"), "ctx": json_object(ctx, "--ctx")}
    return parse(RunRequest, given | {"draft": not live, "conversation": conversation})


async def run_with_tree(workspace: "Workspace", workflow: str, request: "RunRequest") -> "Run":
    import asyncio

    from depute.cli.tree import show_live

    ticket = await workspace.runs.start(workflow, request)
    try:
        await show_live(await workspace.runs.events(ticket.run, streams=False), ticket.run)
    except asyncio.CancelledError:  # Ctrl-C: the run must not be resumed behind the user's back
        await workspace.runs.cancel(ticket.run)
        raise
    return await workspace.runs.result(ticket)


def report(ended: "Run") -> None:
    from depute.core.values import to_json

    if text := ended.reply or (ended.status == "completed" and ended.variables):
        shown = text if isinstance(text, str) else to_json(text)
        print(printable(shown) if sys.stdout.isatty() else shown, flush=True)
    if ended.status == "waiting":
        tell(f'Run {ended.id} is waiting. "depute tasks" lists what people have to do.')
    elif ended.status != "completed":
        tell(f"Run {ended.id} {ended.status}. {ended.error or ''}")


async def finish_jobs(workspace: "Workspace", run_id: str) -> None:
    """Jobs that this process began would stand still once it has gone, unless a server runs."""
    if not workspace.is_served():
        await workspace.runs.idle(run_id)


def choose_who_goes_on(workspace: "Workspace") -> bool:
    """True if a server will. This shell may lack its secrets, and is about to exit."""
    workspace.engine.defers = served = workspace.is_served() or bool(workspace.dispatcher)
    if not served:
        _ = workspace.settings.current  # the run goes on here, so the settings must load
    return served
