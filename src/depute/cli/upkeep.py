"""prune, backup and restore."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from depute.cli.common import (
    AsJson,
    Folder,
    enter,
    folder_of,
    print_json,
    prints_aside,
    run_async,
    with_workspace,
)
from depute.core.errors import DeputeError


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
    from depute.app import backups

    target = (file or Path(f"depute-{datetime.now():%Y%m%d-%H%M%S}.db")).absolute()
    with prints_aside():
        run_async(backups.back_up(enter(folder_of(workspace)), target))
    print_json({"file": str(target)}) if as_json else print(f"Backed up to {target}")


def restore(
    file: Annotated[Path | None, typer.Argument(help='What "depute backup" wrote.')] = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="Other tools have put the database back already.")
    ] = False,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Bring back a backup, so that its unfinished runs ask before each effect."""
    from depute.app import backups

    if in_place == bool(file):
        raise DeputeError("Name the backup's file, or else give --in-place.")
    file, folder = file and file.absolute(), enter(folder_of(workspace))
    with prints_aside():
        count = run_async(backups.restore(folder, file) if file else backups.guard(folder))
    if as_json:
        return print_json({"guarded": count})
    return print(f"Restored. Unfinished runs, which will ask before each effect: {count:,}")
