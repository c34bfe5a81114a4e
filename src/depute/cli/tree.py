"""Draws a run and all below it in the terminal."""

from collections.abc import AsyncIterator, Mapping

from rich.console import Console
from rich.live import Live
from rich.text import Text
from rich.tree import Tree

from depute.cli.common import printable
from depute.core.records import Run, Step
from depute.core.values import Json, as_text
from depute.engine.journal import Journal

COLOURS = {"completed": "green", "failed": "red", "waiting": "yellow", "cancelled": "yellow"}
EXCERPT = 100


async def show_live(bursts: AsyncIterator[list[Json]], run_id: str) -> None:
    """Redraws on a terminal. Anywhere else, the finished tree is printed once."""
    journal, console = Journal(), Console(stderr=True, highlight=False)
    with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
        async for burst in bursts:
            entries = [{k: v for k, v in e.items() if k != "id"} for e in burst if "seq" in e]
            for entry in entries:
                journal.apply(entry)
            if entries and console.is_terminal:
                live.update(draw(journal.runs, run_id), refresh=True)
        live.update(draw(journal.runs, run_id))
    if not console.is_terminal:
        console.line()


def draw(runs: Mapping[str, Run], run_id: str) -> Tree:
    run = runs[run_id]
    tree = Tree(_heading(run), guide_style="dim")
    drawn: dict[str, Tree] = {}
    for step in run.steps:
        if step["kind"] != "trigger":
            holder = next((drawn[key] for key in _keys_above(step["key"]) if key in drawn), tree)
            drawn[step["key"]] = branch = holder.add(_line(step))
            if step.get("child_run") in runs:
                branch.add(draw(runs, step["child_run"]))
    return tree


def _keys_above(key: str) -> list[str]:
    return [key[:n] for n in reversed(range(len(key))) if key[n] == "/"]


def _heading(run: Run) -> Text:
    usage = run.usage
    facts = [f"version {run.version}" if run.version else "draft"]
    if usage["model_calls"]:
        facts.append(f"{usage['input_tokens'] + usage['output_tokens']:,} tokens")
    if usage["cost"]:
        facts.append(f"${usage['cost']:.4f}")
    status = f"{run.status} ({run.exit_reason})" if run.exit_reason else run.status
    return Text.assemble(
        (printable(run.workflow), "bold"),
        (f"  {printable(status)}", COLOURS.get(run.status, "cyan")),
        (f"  {' · '.join(facts)}", "dim"),
    )


def _line(step: Step) -> Text:
    mark = {True: ("✓ ", "green"), False: ("✗ ", "red"), None: ("… ", "yellow")}[step.get("ok")]
    line = Text.assemble(mark, no_wrap=step.get("ok", True), overflow="ellipsis")
    match step["kind"]:
        case "model":
            line.append(f"model {_excerpt(step.get('model') or step['name'])}", "dim")
        case "tool":
            line.append(_excerpt(step["name"]), "cyan").append(f" {_excerpt(step['input'])}")
        case "task":
            line.append(f"{step['name']} task {step['task']}", "yellow")
        case _:
            line.append(_excerpt(step["node"]))
    if "branch" in step:
        line.append(f" → {_excerpt(step['branch'])}", "bold magenta")
    if "error" in step:
        line.append(f"  {printable(step['error'])}", "red")
    if (took := step.get("latency_ms", 0)) >= 1:
        line.append(f"  {took / 1000:.1f} s" if took >= 1000 else f"  {took:.0f} ms", "dim")
    return line


def _excerpt(value: object) -> str:
    text = printable(" ".join(as_text(value)[: EXCERPT * 2].split()))
    return text if len(text) <= EXCERPT else f"{text[:EXCERPT]}…"
