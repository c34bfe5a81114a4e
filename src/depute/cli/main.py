"""The `depute` command. Commands import the engine when they run, so that help is instant."""

import io
import os
import sys

import typer

from depute.cli import (
    authoring,
    inspecting,
    keys,
    running,
    scaling,
    schemas,
    serving,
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
    inspecting.runs,
    inspecting.tasks,
    upkeep.prune,
    upkeep.backup,
    transfer.export,
    transfer.import_,
    testing.test,
    schemas.schema,
):
    app.command(command.__name__.rstrip("_"))(command)
app.add_typer(keys.app, name="keys")


@app.callback()
def options(workspace: Folder = None) -> None:
    if workspace:
        given_before_command["workspace"] = workspace


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        app(prog_name="depute")
    except DeputeError as error:
        tell(str(error))
        if "--json" in sys.argv:
            problems = {"problems": error.problems} if isinstance(error, CheckFailed) else {}
            print_json({"error": {"code": error.code, "message": str(error), **problems}})
        sys.exit(2 if error.status in (400, 404) else 1)
    except OSError as error:
        tell(f"{error.filename or 'Depute'}: {os.strerror(error.errno) if error.errno else error}.")
        sys.exit(1)
