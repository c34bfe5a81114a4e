"""prune and backup."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from depute.cli.common import AsJson, Folder, print_json, with_workspace


def prune(
    days: Annotated[float, typer.Option(min=0, help="Keep runs that ended since.")] = 30,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Delete old finished runs. Waiting ones and conversations' messages stay."""
    from depute.app import upkeep

    deleted = with_workspace(workspace, lambda opened: upkeep.prune(opened.database, days))
    print_json({"deleted": deleted}) if as_json else print(f"Runs deleted: {deleted:,}")


def backup(
    file: Annotated[Path | None, typer.Argument(help="The default has the date.")] = None,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Copy the database, consistently, even while a server runs."""
    from depute.app import upkeep

    target = (file or Path(f"depute-{datetime.now():%Y%m%d-%H%M%S}.db")).absolute()
    with_workspace(workspace, lambda opened: upkeep.back_up(opened.database, target))
    print_json({"file": str(target)}) if as_json else print(f"Backed up to {target}")
