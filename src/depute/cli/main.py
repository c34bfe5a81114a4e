"""The `depute` command. Commands import the engine when they run, so that help is instant."""

import io
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from depute.cli import (
    authoring,
    keys,
    running,
    runs,
    scaling,
    schemas,
    serving,
    tasks,
    testing,
    transfer,
    upkeep,
)
from depute.cli.common import Folder, given_before_command, print_json, tell
from depute.core.errors import CheckFailed, DeputeError

app = typer.Typer(
    help="Build and run AI agents that hand work to one another.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    serving.demo,
    authoring.init,
    authoring.check,
    running.run,
    running.chat,
    authoring.publish,
    serving.serve,
    scaling.worker,
    scaling.copy,
    runs.runs,
    tasks.tasks,
    upkeep.prune,
    upkeep.backup,
    upkeep.restore,
    transfer.export,
    transfer.import_,
    testing.test,
    schemas.schema,
):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(keys.app, name="keys")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"depute {version('depute')}")
        raise typer.Exit


Version = Annotated[
    bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
]


@app.callback()
def options(workspace: Folder = None, version: Version = False) -> None:
    if workspace:
        given_before_command["workspace"] = workspace


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        _run_command()
    except OSError as error:
        tell(f"{error.filename or 'Depute'}: {os.strerror(error.errno) if error.errno else error}.")
        with suppress(OSError):  # or what it could not write would be tried again on the way out
            sys.stdout.close()
        sys.exit(1)


def _run_command() -> None:
    try:
        app(prog_name="depute")
    except DeputeError as error:
        tell(str(error))
        if "--json" in sys.argv:
            problems = {"problems": error.problems} if isinstance(error, CheckFailed) else {}
            print_json({"error": {"code": error.code, "message": str(error), **problems}})
        sys.exit(2 if error.status in (400, 404) else 1)
    finally:
        sys.stdout.flush()  # here, where a full disk behind ">" is still reported
