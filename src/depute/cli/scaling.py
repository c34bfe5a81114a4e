"""Commands for a workspace that has outgrown one machine."""

import gc
import signal
from pathlib import Path
from typing import Annotated

import typer

from depute.cli.common import (
    AsJson,
    Folder,
    enter,
    folder_of,
    log_failed_runs,
    print_json,
    prints_aside,
    run_async,
)
from depute.core.errors import DeputeError

Slots = Annotated[int, typer.Option(min=2, help="How many run trees it advances at once.")]


def worker(slots: Slots = 500, workspace: Folder = None) -> None:
    """Advance the runs of a cluster, as Temporal hands them out."""
    log_failed_runs()
    run_async(_work(enter(folder_of(workspace)), slots))


async def _work(folder: Path, slots: int) -> None:
    import asyncio

    from depute.app.workspace import Workspace

    async with Workspace(folder, resume=False) as workspace:
        if not workspace.settings.current.config.temporal or not workspace.dispatcher:
            raise DeputeError('A worker needs "database" and "temporal" in depute.yaml.')
        from depute.cluster.worker import working

        engine, dispatcher, stopped = workspace.engine, workspace.dispatcher, asyncio.Event()
        async with working(engine, dispatcher, slots, workspace.settings.tools_hash):
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, stopped.set)
            gc.freeze()  # what start-up made stays for good, so collections need not look at it
            print(f"Depute is working for {workspace.folder} on {dispatcher.queue}", flush=True)
            await stopped.wait()
            engine.leave()


def copy(workspace: Folder = None, json: AsJson = False) -> None:
    """Copy the SQLite file into the Postgres database that depute.yaml names, and check it."""
    from depute.app.backups import copy_to_postgres

    with prints_aside():
        counts = run_async(copy_to_postgres(enter(folder_of(workspace))))
    if json:
        print_json(counts)
    else:
        copied = ", ".join(f"{name} {count:,}" for name, count in counts.items())
        print(f"Copied, and every row checked: {copied}.")
