"""Checks drafts, and decides whether they may be published."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from depute.app.shelf import Shelf
from depute.core.checks import check_workflow
from depute.core.errors import CheckFailed, DeputeError, Problem, errors_in
from depute.core.workflow import Catalog, Workflow
from depute.core.yamledit import rewrite
from depute.core.yamlfile import read_yaml


@dataclass(frozen=True, slots=True)
class WorkflowInfo:
    id: str
    name: str
    description: str
    internal: bool
    status: Literal["draft", "published", "changed"]
    version: int | None


def describe(shelf: Shelf, id: str) -> WorkflowInfo:
    version, draft = shelf.version(id), shelf.draft(id)
    workflow = draft or shelf.published(id) or shelf.require_draft(id)
    header = workflow.header
    info = WorkflowInfo(id, workflow.name, header.description, header.internal, "draft", None)
    if version is None:
        return info
    same = draft is not None and (
        draft.hash == version.hash or _only_moved(draft, shelf.stored(id, version.hash))
    )
    return replace(info, status="published" if same else "changed", version=version.number)


def _only_moved(draft: Workflow, live: Workflow) -> bool:
    """By their text, since comments and the order of keys belong to a version too."""
    return (
        not draft.problems
        and draft.header.nodes == live.header.nodes  # spares most changed drafts the rewrite
        and _without_layout(draft.text) == _without_layout(live.text)
    )


@lru_cache(maxsize=256)
def _without_layout(text: str) -> str:
    data = read_yaml(text, "").data
    try:
        return rewrite(text, {key: data[key] for key in data if key != "layout"}).rstrip()
    except DeputeError:  # the layout holds an anchor that is used elsewhere
        return text


def list_workflows(shelf: Shelf) -> list[WorkflowInfo]:
    found = [describe(shelf, id) for id in shelf.files.keys() | shelf.versions.keys()]
    return sorted(found, key=lambda info: (info.name.casefold(), info.id))


def check_drafts(shelf: Shelf, ids: Sequence[str]) -> list[Problem]:
    catalog = shelf.catalog()
    return [
        p for id in ids or shelf.files for p in check_workflow(shelf.require_draft(id), catalog)
    ]


def live_errors(shelf: Shelf, catalog: Catalog) -> Iterator[tuple[Workflow, Problem]]:
    """Versions do not hold depute.yaml or tools.py, so a change to those can break them."""
    for workflow in catalog.reach(*filter(None, map(shelf.published, shelf.versions))):
        yield from ((workflow, error) for error in errors_in(check_workflow(workflow, catalog)))


def check_published(shelf: Shelf, ids: Sequence[str]) -> list[Problem]:
    """Only warnings, since publishing the drafts may be just what mends them."""
    found = []
    for workflow, error in live_errors(shelf, shelf.catalog(drafts=())):
        draft = shelf.draft(workflow.id)
        if (workflow.id in ids or not ids) and not (draft and draft.hash == workflow.hash):
            message = f"The published version fails until you publish or undo: {error.message}"
            found.append(replace(error, message=message, severity="warning"))
    return found


def check_files_alone(shelf: Shelf, ids: Sequence[str]) -> list[Problem]:
    """What can still be checked while depute.yaml or tools.py does not load."""
    drafts = map(shelf.require_draft, ids or shelf.files)
    return [p for w in drafts for p in (*w.problems, *(w.wiring.problems() if w.nodes else ()))]


def plan(shelf: Shelf, ids: Sequence[str]) -> tuple[int, list[Workflow]]:
    """The drafts that differ from their published versions, and what they were checked against."""
    drafts = {id: shelf.require_draft(id) for id in ids or shelf.files}
    after = shelf.catalog(drafts)
    errors = errors_in(p for draft in drafts.values() for p in check_workflow(draft, after))
    if errors := errors or list(_broken_callers(shelf, drafts)):
        raise CheckFailed("Nothing was published:", errors)
    changed = [draft for id, draft in drafts.items() if describe(shelf, id).status != "published"]
    return shelf.generation, changed


def _broken_callers(shelf: Shelf, ids: Collection[str]) -> Iterator[Problem]:
    """New errors in whatever is live, which includes old versions that something pins."""
    before, after = shelf.catalog(drafts=()), shelf.catalog(ids)
    current = filter(None, (after.find(id, None) for id in {*shelf.versions, *ids}))
    drafts = {shelf.draft(id) for id in ids}
    for caller in sorted(set(after.reach(*current)) - drafts, key=lambda workflow: workflow.id):
        if any(id in ids and not pin for id, pin in caller.callees):
            known = check_workflow(caller, before)
            for error in errors_in(check_workflow(caller, after)):
                if error not in known:
                    message = (
                        f'This would break the published "{caller.name}". {error.message} '
                        "Change that caller too and publish both, or pin its version."
                    )
                    yield replace(error, message=message)
