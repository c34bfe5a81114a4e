"""runs and tasks."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from depute.cli.common import AsJson, Folder, pairs, print_json, printable, tell, with_workspace
from depute.cli.completing import workflow_ids
from depute.cli.running import finish_jobs, report
from depute.core.errors import DeputeError

if TYPE_CHECKING:
    from depute.app.workspace import Workspace
    from depute.core.records import Task

Limit = Annotated[int, typer.Option(min=1, help="How many to list.")]
Status = Literal["running", "waiting", "completed", "failed", "cancelled"]


def runs(
    run: Annotated[str | None, typer.Argument(help="Show this run's tree.")] = None,
    workflow: Annotated[
        str | None, typer.Option(help="List only this workflow's.", autocompletion=workflow_ids)
    ] = None,
    status: Annotated[Status | None, typer.Option(help="List only these.")] = None,
    limit: Limit = 20,
    cancel: Annotated[bool, typer.Option("--cancel", help="Cancel RUN and all below it.")] = False,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """List the latest runs, or show or cancel one."""
    from depute.store.runs import RunFilter

    if run:
        return with_workspace(workspace, lambda opened: _show_run(opened, run, cancel, as_json))
    if cancel:
        raise DeputeError("Name the run to cancel: depute runs RUN --cancel")
    wanted = RunFilter(workflow, status, None if workflow else "none")
    page = with_workspace(workspace, lambda opened: opened.runs.search(wanted, None, limit))
    if as_json:
        return print_json(page)
    rows = [
        (r.id, when(r.started_at), r.workflow, r.status, r.reply or r.error) for r in page.items
    ]
    return print_table(("Run", "Started", "Workflow", "Status", "Reply"), rows, "No runs yet.")


async def _show_run(workspace: "Workspace", run_id: str, cancel: bool, as_json: bool) -> None:
    from rich.console import Console

    from depute.cli.tree import draw

    if cancel:
        _choose_who_goes_on(workspace)
        await workspace.runs.cancel(run_id)
        await finish_jobs(workspace, run_id)  # its parent, or a job's follow-up turn
    tree = {run.id: run for run in await workspace.runs.tree(run_id)}
    if as_json:
        return print_json(tree[run_id])
    Console(highlight=False).print(draw(tree, run_id))
    return report(tree[run_id])


def _choose_who_goes_on(workspace: "Workspace") -> bool:
    """True if a server will. This shell may lack its secrets, and is about to exit."""
    workspace.engine.defers = served = workspace.is_served() or bool(workspace.dispatcher)
    if not served:
        _ = workspace.settings.current  # the run goes on here, so the settings must load
    return served


def tasks(
    task: Annotated[str | None, typer.Argument(help="Show or answer this task.")] = None,
    decision: Annotated[
        str | None, typer.Argument(help="approve, reject, done, retry or fail.")
    ] = None,
    reply: Annotated[str, typer.Option(help="The answer, or the reason.")] = "",
    value: Annotated[list[str] | None, typer.Option(metavar="K=V", help="For a form.")] = None,
    limit: Limit = 50,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """List the open tasks, or show or answer one."""
    import getpass

    async def one(opened: "Workspace") -> None:
        if decision is None:
            return _show_task(await opened.tasks.get(str(task)), as_json)
        served = _choose_who_goes_on(opened)
        answered = await opened.answer(
            str(task), cast(Any, decision), reply, pairs(value, "--value"), getpass.getuser()
        )
        _show_task(answered, as_json)
        await finish_jobs(opened, answered.run)
        if not served and not as_json:
            report((await opened.runs.tree(answered.run))[0])
        return None

    if task:
        return with_workspace(workspace, one)
    page = with_workspace(workspace, lambda opened: opened.tasks.search(limit=limit))
    if as_json:
        return print_json(page)
    rows = [(t.id, when(t.created_at), t.kind, t.team, t.workflow, _gist(t)) for t in page.items]
    print_table(("Task", "Opened", "Kind", "Team", "Workflow", "About"), rows, "No open tasks.")
    return tell("There are more. Raise --limit to see them.") if page.next else None


def _gist(task: "Task") -> str:
    """With the payload, since one tool's tasks all have one title."""
    from depute.core.values import as_text

    payload = task.data.get("payload", {})
    fields = ", ".join(f"{name} {as_text(value)}" for name, value in payload.items())
    return f"{task.data['tool']}: {fields}" if fields else task.title


def _show_task(task: "Task", as_json: bool) -> None:
    from depute.app.inbox import DECISIONS
    from depute.core.values import as_text

    if as_json:
        return print_json(task)
    if task.answer:
        return tell(f"{task.title}: {task.answer['decision']} ({task.answered_by or 'nobody'})")
    lines = [f"{task.title} ({task.kind}, {task.status}, run {task.run})"]
    lines += [f"  {name}: {as_text(value)}" for name, value in task.data.items()]
    lines += [f"  {message['role']}> {message['content']}" for message in task.messages]
    if task.status == "open":
        lines.append(f"Answer with: depute tasks {task.id} {'|'.join(DECISIONS[task.kind])}")
    return print(printable("\n".join(lines)))


def when(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds):%Y-%m-%d %H:%M}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], empty: str) -> None:
    cells = [[printable(" ".join(str(cell or "").split()))[:60] for cell in row] for row in rows]
    if not cells:
        return print(empty)
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (headings, *cells))
    return print("\n".join(lines))
