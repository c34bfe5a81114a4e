"""export and import."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from depute.cli.common import AsJson, Folder, print_json, printable, tell, with_workspace
from depute.cli.completing import workflow_ids
from depute.core.errors import DeputeError

if TYPE_CHECKING:
    from depute.app.workspace import Workspace


def export(
    workflow: Annotated[str, typer.Argument(help="Its id.", autocompletion=workflow_ids)],
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Print a workflow, with all that it calls, as one file."""
    from depute.core.yamlfile import read_yaml

    async def exported(opened: "Workspace") -> str:
        text = await opened.editing.export(workflow)
        members = read_yaml(text, workflow).data["workflows"]
        drafts = await opened.workflows.look(lambda shelf: members.keys() & shelf.files)
        # Such as a call to a workflow that is gone, which the file then lacks.
        found = await opened.workflows.check(*sorted(drafts))
        if errors := [str(problem) for problem in found if problem.severity == "error"]:
            tell("\n".join(["The export has these errors in it:", *errors]))
        return text

    text = with_workspace(workspace, exported, read_only=True)
    if as_json:
        print_json(read_yaml(text, workflow).data)
    else:
        sys.stdout.buffer.write(text.encode())


def import_(
    file: Annotated[
        typer.FileBinaryRead, typer.Argument(help="An export, a workflow, or - for standard input.")
    ],
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Add the workflows of a file. One whose id is taken gets another."""
    from depute.core.yamlfile import MAX_FILE_BYTES

    name = "imported.yaml" if file.name == "<stdin>" else Path(file.name).name
    if len(content := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise DeputeError(f"{name} is over the limit of {MAX_FILE_BYTES:,} bytes.")
    try:
        text = content.decode()
    except UnicodeDecodeError:
        raise DeputeError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
    done = with_workspace(workspace, lambda opened: opened.editing.import_file(text, name))
    if as_json:
        return print_json(done)
    lines = [
        f"Imported {old}." if old == new else f"Imported {old} as {new}, since its id was taken."
        for old, new in done.ids.items()
    ]
    return print(printable("\n".join([*lines, *map(str, done.problems)])))
