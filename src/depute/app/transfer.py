"""A workflow with all that it calls, as one file, and the way back.

The file holds each workflow's own text, so that comments and order travel with it.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import count
from pathlib import PurePath

from depute.app.shelf import Shelf
from depute.app.views import unreadable
from depute.core import yamlwrite
from depute.core.errors import CheckFailed, DeputeError, Problem
from depute.core.shapes import FORMAT, format_problems
from depute.core.verdicts import wiring_errors
from depute.core.workflow import WORKFLOW_ID, Workflow, read_workflow
from depute.core.yamledit import rewrite
from depute.core.yamlfile import read_yaml

MAX_WORKFLOWS = 500
REFUSED = "Nothing was imported:"

Callee = tuple[str, int | None]


@dataclass(frozen=True)
class Imported:
    ids: dict[str, str]
    """Each workflow's id in the file, and the id that it has now. The exported one is first."""
    problems: list[Problem]


def taken_ids(shelf: Shelf) -> set[str]:
    return {*shelf.files, *shelf.versions}


def free_id(wanted: str, taken: Collection[str]) -> str:
    """Ids that differ only in case would be one file on some systems."""
    folded = {id.casefold() for id in taken}
    numbered = (f"{wanted[:90]}-{n}" if n > 1 else wanted for n in count(1))
    return next(id for id in numbered if id.casefold() not in folded)


def export(shelf: Shelf, id: str) -> str:
    """The drafts. A pinned version means nothing elsewhere, so it goes as a workflow of its own."""
    root, catalog = shelf.require_draft(id), shelf.catalog()
    members: dict[str, Workflow] = {id: root}
    names: dict[Callee, str] = {(id, None): id}
    for callee in (callee for workflow in catalog.reach(root) for callee in workflow.callees):
        target, pin = callee
        if callee not in names and (found := catalog.find(*callee) or shelf.published(*callee)):
            names[callee] = free_id(f"{target}-v{pin}", taken_ids(shelf)) if pin else target
            members[names[callee]] = found
    if problems := [p for workflow in members.values() for p in unreadable(workflow)]:
        raise CheckFailed("Nothing was exported:", problems)
    texts = {name: _redirected(workflow, names.get) for name, workflow in members.items()}
    entries = (f"  {yamlwrite.entry(name, text, 2, ())}\n" for name, text in texts.items())
    heading = f'# Workflows for "depute import".\nformat: {FORMAT}\nworkflows:\n'
    return heading + "".join(entries)


def unpack(text: str, file: str, taken: set[str]) -> tuple[dict[str, str], dict[str, str]]:
    """The new id of each workflow in an export or a workflow file, and the texts by those ids."""
    workflows = [read_workflow(id, found, id) for id, found in _members(text, file).items()]
    problems = [p for w in workflows for p in unreadable(w) or wiring_errors(w)]
    if problems:
        raise CheckFailed(REFUSED, problems)
    ids: dict[str, str] = {}
    for workflow in workflows:
        others = {other.id for other in workflows if other is not workflow}
        ids[workflow.id] = free_id(workflow.id, {*taken, *others, *ids.values()})

    def renamed(callee: Callee) -> str | None:
        return new if (new := ids.get(callee[0])) != callee[0] else None

    return ids, {ids[workflow.id]: _redirected(workflow, renamed) for workflow in workflows}


def _members(text: str, file: str) -> dict[str, str]:
    document = read_yaml(text := text.removeprefix("\ufeff"), file)
    if problems := format_problems(document) or document.problems:
        raise CheckFailed(REFUSED, problems)
    stem = re.sub(r"[^\w. -]", "", PurePath(file).stem).strip()  # a browser saves "support (1)"
    single = {stem: text} if "nodes" in document.data else None
    members = document.data.get("workflows", single)
    if not (isinstance(members, dict) and members):
        raise DeputeError(f'{file} is neither a workflow nor the output of "depute export".')
    if len(members) > MAX_WORKFLOWS:
        raise DeputeError(f"An import holds at most {MAX_WORKFLOWS} workflows.")
    for id, member in members.items():
        if not WORKFLOW_ID.fullmatch(id):
            raise DeputeError(
                f'"{id}" cannot be an id. Use letters, digits, spaces, dots, _ and -.'
            )
        if not isinstance(member, str):
            raise DeputeError(f'"{id}" in {file} must hold the text of a workflow file.')
    return members


def _redirected(workflow: Workflow, new_target: Callable[[Callee], str | None]) -> str:
    data, changed = workflow.document.data, {}
    for id, node in workflow.nodes.items():
        if (callee := node.callee()) and (target := new_target(callee)):
            fields = data["nodes"][id] | {"workflow": target}
            changed[id] = {key: value for key, value in fields.items() if key != "version"}
    return (
        rewrite(workflow.text, data | {"nodes": data["nodes"] | changed})
        if changed
        else workflow.text
    )
