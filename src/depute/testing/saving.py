"""Makes a test of a run."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from depute.app.files import write_whole
from depute.app.workspace import Workspace
from depute.core import yamlwrite
from depute.core.errors import Conflict, DeputeError
from depute.core.records import Run, Step, origin_of, root_of
from depute.core.shapes import FORMAT
from depute.core.values import Json, fingerprint, plain
from depute.core.yamlfile import read_yaml
from depute.engine.bundle import Bundle
from depute.engine.watching import journal_of
from depute.nodes._tool import ToolNode
from depute.store import conversations
from depute.testing.cases import FOLDER
from depute.testing.expectations import Happened, tasks_in


@dataclass(frozen=True, slots=True)
class SavedTest:
    file: str
    text: str


async def save_as_test(workspace: Workspace, run_id: str, name: str) -> SavedTest:
    """Writes a new file. For a child or a job, the test is of the run that led to it."""
    await workspace.get(run_id)
    turns = [await _Turn.read(workspace, id) for id in await _turns_up_to(workspace, run_id)]
    root = turns[-1].runs[0]
    if any(run.status in ("running", "cancelled") for run in turns[-1].runs):
        raise Conflict("Only a run that has completed, failed or is waiting can become a test.")
    case = {
        "name": name,
        "earlier": [turn.runs[0].message for turn in turns[:-1]],
        "message": root.message,
        "input": root.input,
        "ctx": turns[-1].ctx,
        **_mocks([step for turn in turns for step in turn.outside]),
        "answers": _answers([run for turn in turns for run in turn.runs]),
        "expect": _expect(turns[-1]),
    }
    data = {"format": FORMAT, "workflow": root.workflow, "cases": [_filled(case)]}
    text = yamlwrite.dump(workspace.settings.current.scrubber.value(plain(data)))
    if problems := read_yaml(text, "").problems:
        raise DeputeError(f"This run does not fit in a test file. {problems[0].message}")
    return SavedTest(_write(workspace.folder, name, text), text)


async def _turns_up_to(workspace: Workspace, run_id: str) -> list[str]:
    last = origin_of(run_id)
    thread = (await journal_of(workspace.engine, last)).entries[0]["start"]["thread"]
    said = await workspace.database.read(conversations.read_messages, thread) if thread else []
    turns = list(dict.fromkeys([*(origin_of(message["run"]) for message in said), last]))
    return turns[: turns.index(last) + 1]


@dataclass
class _Turn:
    runs: list[Run]
    ctx: Json
    calls: list[Step]  # of tool nodes, and not held up or refused by an approval
    outside: list[Step]  # those that are not calls of a workflow

    @classmethod
    async def read(cls, workspace: Workspace, root: str) -> "_Turn":
        start = (await journal_of(workspace.engine, root)).entries[0]["start"]
        bundle = await workspace.workflows.stored_bundle(start["bundle"])
        turn, trees = cls([], start["ctx"], [], []), [root]
        for tree in trees:
            for run in await workspace.runs.tree(tree):
                turn._add(run, bundle)
                children = (step["child_run"] for step in run.steps if "child_run" in step)
                trees += [child for child in children if root_of(child) == child]  # jobs
        return turn

    def _add(self, run: Run, bundle: Bundle) -> None:
        self.runs.append(run)
        workflows = (member.workflow for member in bundle.members.values())
        nodes = next(workflow.nodes for workflow in workflows if workflow.hash == run.hash)
        steps = {step["key"]: step for step in run.steps}
        for step in run.steps:
            node, approval = nodes.get(step["node"]), steps.get(f"{step['key']}/approval")
            held = approval is not None and not (
                approval.get("ok") and approval["output"]["decision"] == "approve"
            )
            if isinstance(node, ToolNode) and step["kind"] == "tool" and not held:
                if step.get("ok") or "child_run" in step:
                    self.calls.append(step)
                if "ok" in step and not node.callee():
                    self.outside.append(step)


def _mocks(steps: list[Step]) -> Json:
    """Reads are mocked too: what they found has changed since, not least by the run's effects."""
    by_name: defaultdict[str, list[Json]] = defaultdict(list)
    for step in steps:
        outcome = {"result": step["output"]} if step["ok"] else {"error": step["error"]}
        by_name[step["name"]].append({"name": step["name"], "input": step["input"], **outcome})
    mock: Json = {}
    when: list[Json] = []
    for name, calls in by_name.items():
        if all("result" in call and call["result"] == calls[0].get("result") for call in calls):
            mock[name] = calls[0]["result"]
        else:
            when += {fingerprint(call["input"]): call for call in calls}.values()
    return {"mock": mock, "mock_when": when}


def _answers(runs: list[Run]) -> Json:
    given: defaultdict[str, list[Json | str]] = defaultdict(list)
    for name, step in tasks_in(runs):
        answer = step.get("output")
        if answer and answer["decision"] != "timeout" and step["name"] != "uncertain":
            kept = _filled({key: answer[key] for key in ("decision", "reply", "values")})
            if step["name"] == "ask":
                kept = {"reply": answer["reply"]}
            given[name].append(kept["decision"] if list(kept) == ["decision"] else kept)
    return {name: found if len(found) > 1 else found[0] for name, found in given.items()}


def _expect(turn: _Turn) -> Json:
    root = turn.runs[0]
    calls = [
        _filled({"name": step["name"], "input": _steady(step["input"])}) for step in turn.calls
    ]
    waiting = [name for name, step in tasks_in(turn.runs) if "ok" not in step]
    return _filled(
        {
            "status": root.status,
            "calls": calls,
            "branches": list(dict.fromkeys(Happened(turn.runs, []).branches)),
            "waiting_for": list(dict.fromkeys(waiting)),
        }
    )


def _steady(payload: Json) -> Json:
    """Without sentences, which a model words differently each time."""
    return {
        name: value
        for name, value in payload.items()
        if not isinstance(value, dict | list) and len(str(value).split()) == 1
    }


def _filled(data: Json) -> Json:
    return {key: value for key, value in data.items() if value}


def _write(folder: Path, name: str, text: str) -> str:
    stem = re.sub(r"\W+", "-", name.lower())[:50].strip("-") or "test"
    files = (f"{FOLDER}/{stem}{f'-{n}' if n > 1 else ''}.yaml" for n in count(1))
    file = next(file for file in files if not (folder / file).exists())
    write_whole(folder / file, text.encode())
    return file
