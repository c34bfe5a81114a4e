"""The refund turn, side by side: Depute through HTTP with every step stored, and its rivals."""

import argparse
import json
import subprocess
from functools import partial
from statistics import median
from typing import NamedTuple

import uvloop

from benchmarks import refund, rig

RIVALS_PYTHON = rig.ROOT / ".venv-rivals/bin/python"
WARM_UP = 50


class Scenario(NamedTuple):
    at_once: int
    turns: int  # Depute plays more where it can, since its CPU is read in ticks of 10 ms
    delay: float = 0
    stream: bool = False


SCENARIOS = {
    "plain": Scenario(50, 300),
    "streaming": Scenario(50, 300, stream=True),
    "one-by-one": Scenario(1, 100),
    "slow-model": Scenario(500, 500, delay=0.5),
}


async def measure_depute(model: rig.Started, scenario: Scenario) -> dict:
    turns = scenario.turns * (1 if scenario.delay else 5)
    with rig.refund_workspace(model) as folder, rig.depute_server(folder) as server:
        async with rig.client_of(server) as http:
            turn = partial(rig.native_turn, http, stream=scenario.stream)
            await refund.play(turn, WARM_UP, WARM_UP)
            before = server.cpu()
            seconds = await refund.play(turn, turns, scenario.at_once)
            return {"cpu": server.cpu() - before, "seconds": seconds}


def measure_rival(name: str, model: rig.Started, scenario: Scenario) -> dict:
    settings = json.dumps({"url": model.url, "warm_up": WARM_UP} | scenario._asdict())
    command = [RIVALS_PYTHON, "-m", "benchmarks.rivals", name, settings]
    return json.loads(subprocess.check_output(command, cwd=rig.ROOT).splitlines()[-1])


def measure(name: str, scenario: Scenario) -> tuple[float, float]:
    """Milliseconds of CPU per turn, and the median turn's seconds."""
    with rig.model_server(scenario.delay) as model:
        if name == "depute":
            result = uvloop.run(measure_depute(model, scenario))
        else:
            result = measure_rival(name, model, scenario)
        turns = len(result["seconds"])
        if (calls := rig.calls_to(model)) != (turns + WARM_UP) * refund.MODEL_CALLS:
            raise RuntimeError(f"{name} made {calls} model calls in {turns + WARM_UP} turns")
    return result["cpu"] * 1000 / turns, median(result["seconds"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rivals", nargs="*", default=["agno", "langgraph"])
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    names = ["depute", *options.rivals]
    print("| Scenario | Contender | CPU ms per turn | Times Depute's | Median turn, s |")
    print("|---|---|--:|--:|--:|")
    for title in options.scenarios:
        # Contenders alternate, so that a change in the machine's load falls on all of them.
        rounds = [[measure(n, SCENARIOS[title]) for n in names] for _ in range(options.repeats)]
        medians = [list(map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
        for name, (cpu, seconds) in zip(names, medians, strict=True):
            print(
                f"| {title} | {name} | {cpu:.2f} | {cpu / medians[0][0]:.1f} | {seconds:.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
