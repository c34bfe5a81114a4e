"""The refund turn on Postgres and Temporal: CPU per turn of each part, and turns a second."""

import argparse
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

import psutil
import psycopg
import uvloop

from benchmarks import refund, rig
from benchmarks.services import PostgresServer, TemporalServer

WARM_UP = 50
AT_ONCE = 50
PARTS = ("server", "workers", "Postgres", "Temporal")


def cpu_of(pids: list[int]) -> float:
    total = 0.0
    for process in map(psutil.Process, pids):
        total += sum(process.cpu_times()[:4])  # with children that have ended
        for child in process.children():
            with suppress(psutil.NoSuchProcess):
                total += sum(child.cpu_times()[:2])
    return total


@contextmanager
def worker(folder: Path) -> Iterator[int]:
    command = [*rig.DEPUTE, "worker", "-w", folder]
    with subprocess.Popen(command, cwd=rig.ROOT, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            yield process.pid
        finally:
            process.terminate()


def commits_in(url: str) -> int:
    with psycopg.connect(url) as connection:
        return connection.execute("select txid_current()").fetchone()[0]


async def play(server: rig.Started, pids: dict[str, list[int]], url: str, turns: int) -> list[str]:
    numbers = count()
    async with rig.client_of(server) as http:
        native = partial(rig.native_turn, http)

        def turn(message: str):
            return native(message, conversation=f"c{next(numbers)}")

        await refund.play(turn, WARM_UP, AT_ONCE)
        before, began = {part: cpu_of(pids[part]) for part in PARTS}, time.perf_counter()
        commits = commits_in(url)
        await refund.play(turn, turns, AT_ONCE)
        seconds = time.perf_counter() - began
    cpu = [(cpu_of(pids[part]) - before[part]) * 1000 / turns for part in PARTS]
    commits = (commits_in(url) - commits) / turns
    return [f"{figure:.1f}" for figure in (*cpu, commits, turns / seconds)]


def measure(workers: int, turns: int) -> list[str]:
    with ExitStack() as stack:
        postgres = stack.enter_context(PostgresServer())
        folder = stack.enter_context(rig.refund_workspace(stack.enter_context(rig.model_server())))
        pids = {part: [] for part in PARTS} | {"Postgres": [postgres.pid]}
        config = json.loads((folder / "depute.yaml").read_text())
        config["database"] = f"{postgres.url}/postgres"
        if workers:
            temporal = stack.enter_context(TemporalServer(on_disk=False))
            config["temporal"], pids["Temporal"] = temporal.address, [temporal.process.pid]
        (folder / "depute.yaml").write_text(json.dumps(config))
        subprocess.run([*rig.DEPUTE, "copy", "-w", folder], check=True, capture_output=True)
        server = stack.enter_context(rig.depute_server(folder))
        pids["server"] = [server.process.pid]
        pids["workers"] = [stack.enter_context(worker(folder)) for _ in range(workers)]
        return uvloop.run(play(server, pids, config["database"], turns))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--turns", type=int, default=500)
    options = parser.parse_args()
    columns = [
        "Workers",
        *(f"CPU ms, {part}" for part in PARTS),
        "Commits a turn",
        "Turns a second",
    ]
    print(f"| {' | '.join(columns)} |\n{'|--:' * len(columns)}|")
    for workers in options.workers:
        print(f"| {workers} | {' | '.join(measure(workers, options.turns))} |", flush=True)


if __name__ == "__main__":
    main()
