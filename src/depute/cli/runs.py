"""runs."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from depute.cli.common import AsJson, Folder, print_json, with_workspace
from depute.cli.completing import workflow_ids
from depute.cli.running import choose_who_goes_on, finish_jobs, report
from depute.cli.tables import Limit, print_table, when
from depute.core.errors import DeputeError

if TYPE_CHECKING:
    from depute.app.workspace import Workspace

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

    if run and run != "list":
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
        choose_who_goes_on(workspace)
        await workspace.runs.cancel(run_id)
        await finish_jobs(workspace, run_id)  # its parent, or a job's follow-up turn
    tree = {run.id: run for run in await workspace.runs.tree(run_id)}
    if as_json:
        return print_json(tree[run_id])
    Console(highlight=False).print(draw(tree, run_id))
    return report(tree[run_id])
