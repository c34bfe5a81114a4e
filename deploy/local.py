"""Starts Postgres, Temporal, a server and two workers on this machine, until Ctrl-C."""

import argparse
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from benchmarks.services import Missing, PostgresServer, TemporalServer

DEPUTE = (sys.executable, "-m", "depute")
LINES = '\ndatabase: "${DATABASE_URL}"\ntemporal: "${TEMPORAL_ADDRESS}"\n'


def run(folder: Path, port: str) -> None:
    with PostgresServer() as postgres, TemporalServer() as temporal, ExitStack() as processes:
        if not folder.exists():
            subprocess.run([*DEPUTE, "init", folder], check=True, stdout=subprocess.DEVNULL)
            with (folder / "depute.yaml").open("a") as config:
                config.write(LINES)
        env = {"DATABASE_URL": f"{postgres.url}/postgres", "TEMPORAL_ADDRESS": temporal.address}
        addresses = (f"export {name}='{value}'" for name, value in env.items())
        print(f"For commands in {folder}, first run:", *addresses, sep="\n  ", flush=True)
        options = {"cwd": folder, "env": os.environ | env, "start_new_session": True}
        subprocess.run([*DEPUTE, "publish"], check=True, **options)
        for command in (["worker"], ["worker"], ["serve", "--port", port]):
            process = processes.enter_context(subprocess.Popen([*DEPUTE, *command], **options))
            processes.callback(process.wait)  # an effect in flight needs the database until then
            processes.callback(process.terminate)
        process.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, default=Path(".cluster"))
    parser.add_argument("--port", default="8700")
    given = parser.parse_args()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            run(given.workspace, given.port)
    except Missing as error:
        sys.exit(str(error))
