"""Start-up, a crowd of turns at once, and memory over a long run, all through HTTP."""

import argparse
import subprocess
import time
from functools import partial
from pathlib import Path
from statistics import median

import uvloop

from benchmarks import refund, rig

STARTS = 5
CROWD = 5_000


def peak_megabytes(server: rig.Started) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in status if "VmHWM" in line) * 1024 / 1e6


def seconds_for_help() -> float:
    began = time.perf_counter()
    subprocess.run([*rig.DEPUTE, "--help"], check=True, capture_output=True)
    return time.perf_counter() - began


async def start_up(folder) -> tuple[float, float]:
    """Seconds until the first answer, and megabytes then."""
    began = time.perf_counter()
    with rig.depute_server(folder) as server:
        async with rig.client_of(server) as http, http.get("/healthz"):
            return time.perf_counter() - began, server.megabytes()


async def starting() -> None:
    print(f"depute --help: {median(seconds_for_help() for _ in range(STARTS)):.2f} s")
    with rig.model_server() as model, rig.refund_workspace(model) as folder:
        seconds, megabytes = zip(*[await start_up(folder) for _ in range(STARTS)], strict=True)
    print(f"Ready to serve: {median(seconds):.2f} s, {median(megabytes):.0f} MB")


async def crowd() -> None:
    with (
        rig.model_server(0.5) as model,
        rig.refund_workspace(model) as folder,
        rig.depute_server(folder) as server,
    ):
        async with rig.client_of(server) as http:
            seconds = await refund.play(partial(rig.native_turn, http), CROWD, CROWD)
        peak = peak_megabytes(server)
    print(f"{len(seconds):,} at once: median {median(seconds):.1f} s, peak {peak:.0f} MB")


async def long_run(turns: int) -> None:
    with rig.model_server() as model, rig.refund_workspace(model) as folder:
        with rig.depute_server(folder) as server:
            async with rig.client_of(server) as http:
                for fifth in range(1, 6):
                    await refund.play(partial(rig.native_turn, http), turns // 5, 50)
                    print(f"After {turns // 5 * fifth:,} turns: {server.megabytes():.0f} MB")
        stored = (folder / ".depute/depute.db").stat().st_size
    print(f"Stored for each turn: {stored / turns / 1000:.1f} KB")


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100_000, help="for the long run")
    turns = parser.parse_args().turns
    await starting()
    await crowd()
    await long_run(turns)


if __name__ == "__main__":
    uvloop.run(main())
