"""A tree's entries, folded into runs and steps. Replay, the API and events all read this."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from depute.core.records import Run, Step, Usage
from depute.core.values import Json

_OUTCOME = ("status", "exit_reason", "reply", "variables", "error")


class Journal:
    def __init__(self, entries: Iterable[Json] = ()) -> None:
        self.entries: list[Json] = []
        self.runs: dict[str, Run] = {}
        self.steps: dict[tuple[str, str], Step] = {}
        self.marks: dict[tuple[str, str], Any] = {}  # what replay needs and nobody is shown
        for entry in entries:
            self.apply(entry)

    def apply(self, entry: Json) -> None:
        self.entries.append(entry)
        match entry["type"]:
            case "step.started":
                self._start_step(entry)
            case "step.finished":
                self._finish_step(entry)
            case "run.started":
                self._start_run(entry)
            case "run.finished":
                run = self.runs[entry["run"]]
                run.ended_at = entry["at"]
                for name in _OUTCOME:
                    setattr(run, name, entry[name])
            case "run.waiting":
                run = self.runs[entry["run"]]
                run.status, run.reply = "waiting", entry["reply"]
            case "run.resumed":
                run = self.runs[entry["run"]]
                run.status, run.reply = "running", None
            case "mark":
                self.marks[entry["run"], entry["key"]] = entry["value"]

    def _start_run(self, entry: Json) -> None:
        run = self.runs[entry["run"]] = Run(
            entry["run"],
            entry["workflow"],
            entry["version"],
            entry["parent"],
            entry["conversation"],
            entry["at"],
            message=entry["message"],
            input=entry["input"],
            hash=entry["hash"],
        )
        if caller := self.steps.get((entry["parent"], entry["step"])):
            caller["child_run"] = run.id

    def _start_step(self, entry: Json) -> None:
        step = cast(Step, {"key": entry["step"], "started_at": entry["at"]} | _fields(entry))
        self.steps[entry["run"], entry["step"]] = step
        self.runs[entry["run"]].steps.append(step)

    def _finish_step(self, entry: Json) -> None:
        self.steps[entry["run"], entry["step"]].update(cast(Step, _fields(entry)))
        if "usage" in entry:
            for run in self.lineage(entry["run"]):
                _add(run.usage, entry["usage"])

    def lineage(self, run_id: str | None) -> Iterator[Run]:
        """A run, then each one above it in this tree."""
        while run_id in self.runs:
            run = self.runs[run_id]
            yield run
            run_id = run.parent

    def steps_below(self, run_id: str) -> Iterator[Step]:
        for step in self.runs[run_id].steps:
            yield step
            if step.get("child_run") in self.runs:
                yield from self.steps_below(step["child_run"])

    def effects_below(self, run_id: str) -> str:
        made, unsure = [], []
        for step in self.steps_below(run_id):
            started_job = "child_run" in step and step["child_run"] not in self.runs
            if step.get("ok") and (step.get("effect") or started_job):
                made.append(step["name"])
            elif step.get("reason") == "uncertain":
                unsure.append(step["name"])
        sentences = (
            made and f"Already done, so do not ask for it again: {', '.join(made)}.",
            unsure and f"May have been done: {', '.join(unsure)}.",
        )
        return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def _fields(entry: Json) -> Json:
    fields = entry.copy()
    del fields["type"], fields["run"], fields["step"], fields["seq"], fields["at"]
    return fields


def _add(total: Usage, used: Usage) -> None:
    total["model_calls"] += used["model_calls"]
    total["input_tokens"] += used["input_tokens"]
    total["output_tokens"] += used["output_tokens"]
    if used["cost"] is not None:
        total["cost"] = (total["cost"] or 0) + used["cost"]
