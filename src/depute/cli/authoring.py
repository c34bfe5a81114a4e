"""init, check and publish."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from depute.cli.common import AsJson, Folder, folder_of, print_json, printable, tell, with_workspace
from depute.cli.completing import workflow_ids
from depute.cli.schemas import set_up_editors
from depute.core.errors import Problem, errors_in

if TYPE_CHECKING:
    from depute.app.workspace import Workspace

Workflows = Annotated[
    list[str] | None,
    typer.Argument(help="Their ids. The default is all.", autocompletion=workflow_ids),
]


def init(
    folder: Annotated[Path | None, typer.Argument(help="Where to make it.")] = None,
    example: Annotated[bool, typer.Option("--example", help="Start from Acme Support.")] = False,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Make a new workspace."""
    import os

    from depute.app import scaffold

    target = folder_of(folder or workspace).absolute()
    scaffold.create(target, "acme" if example else "starter")
    scaffold.use_hosted_model(target, os.environ)
    set_up_editors(target)
    if as_json:
        return print_json({"workspace": str(target)})
    first = "support" if example else "assistant"
    return print(f'Made a workspace in {target}. There, try: depute run {first} "Hello"')


def check(workflows: Workflows = None, workspace: Folder = None, as_json: AsJson = False) -> None:
    """List every problem in the workspace's files."""

    async def look(opened: "Workspace") -> tuple[list[Problem], list[str]]:
        changed = [info.id for info in await opened.workflows.all() if info.status == "changed"]
        return await _problems(opened, workflows or []), changed

    problems, changed = with_workspace(workspace, look, read_only=True)
    errors = len(errors_in(problems))
    if as_json:
        print_json({"ok": not errors, "problems": problems})
    else:
        total = f"{_counted(errors, 'error')}, {_counted(len(problems) - errors, 'warning')}."
        print(printable("\n".join([*map(str, problems), total])) if problems else "No problems.")
        if changed:
            tell(f'Not live until "depute publish": your changes to {", ".join(changed)}.')
    raise typer.Exit(1 if errors else 0)


async def _problems(workspace: "Workspace", workflows: list[str]) -> list[Problem]:
    from depute.testing.cases import read_suites
    from depute.testing.checking import check_suites

    found = await workspace.check(*workflows)
    suites = [s for s in read_suites(workspace.folder) if not workflows or s.workflow in workflows]
    if workspace.settings.fault:  # then their names cannot be looked up
        return found + [problem for suite in suites for problem in suite.problems]
    return found + await workspace.workflows.look(check_suites, suites)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def publish(workflows: Workflows = None, workspace: Folder = None, as_json: AsJson = False) -> None:
    """Store drafts as numbered versions, all or none."""
    added = with_workspace(workspace, lambda opened: opened.publish(*workflows or ()))
    if as_json:
        return print_json({"items": added})
    lines = [f"Published {version.workflow} as version {version.number}." for version in added]
    return print("\n".join(lines) or "Nothing has changed since the last publish.")
