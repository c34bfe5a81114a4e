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


def plot(names: list[str], figures: dict[str, list[float]], file: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2.4 * len(figures), 2.1), dpi=150, layout="constrained")
    panels = figure.subplots(1, len(figures), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (title, cpu) in zip(panels, figures.items(), strict=True):
        bars = panel.barh(names, cpu, color=["#4f4fd8", *["#b4b7c4"] * (len(names) - 1)])
        panel.bar_label(bars, fmt="%.1f", padding=3)
        panel.set(title=title, xmargin=0.25, xticks=[], frame_on=False, yinverted=True)
    figure.supxlabel("CPU per turn, ms (less is better)", fontsize="medium")
    figure.savefig(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rivals", nargs="*", default=["agno", "langgraph"])
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--plot", help="an image file to draw the CPU figures in")
    options = parser.parse_args()
    figures: dict[str, list[float]] = {}
    names = ["depute", *options.rivals]
    print("| Scenario | Contender | CPU ms per turn | Times Depute's | Median turn, s |")
    print("|---|---|--:|--:|--:|")
    for title in options.scenarios:
        # Contenders alternate, so that a change in the machine's load falls on all of them.
        rounds = [[measure(n, SCENARIOS[title]) for n in names] for _ in range(options.repeats)]
        medians = [list(map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
        figures[title] = [cpu for cpu, _ in medians]
        for name, (cpu, seconds) in zip(names, medians, strict=True):
            print(
                f"| {title} | {name} | {cpu:.2f} | {cpu / medians[0][0]:.1f} | {seconds:.3f} |",
                flush=True,
            )
    if options.plot:
        plot(names, figures, options.plot)


if __name__ == "__main__":
    main()
