"""Checks drafts, and decides whether they may be published."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from depute.app.shelf import Shelf
from depute.core.checks import check_workflow
from depute.core.errors import CheckFailed, DeputeError, Problem, errors_in
from depute.core.values import Json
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
        draft.hash == version.hash
        or (bool(draft.header.layout) and _only_moved(draft, shelf.stored(id, version.hash)))
    )
    return replace(info, status="published" if same else "changed", version=version.number)


def _only_moved(draft: Workflow, live: Workflow) -> bool:
    """By their data, which is quick, and then by their text: comments belong to a version too."""
    return (
        not draft.problems
        and _apart_from_layout(draft.document.data) == _apart_from_layout(live.document.data)
        and _without_layout(draft.text) == _without_layout(live.text)
    )


def _apart_from_layout(data: Json) -> Json:
    return {key: value for key, value in data.items() if key != "layout"}


@lru_cache(maxsize=256)
def _without_layout(text: str) -> str:
    try:
        return rewrite(text, _apart_from_layout(read_yaml(text, "").data)).rstrip()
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
    """Of versions unlike their drafts. Only warnings, since publishing may be what mends them."""
    found, catalog = [], shelf.catalog(drafts=())
    for id in ids or shelf.versions:
        version, draft = shelf.version(id), shelf.draft(id)
        if version and not (draft and draft.hash == version.hash):
            found += errors_in(check_workflow(shelf.stored(id, version.hash), catalog))
    lead = "The published version fails until you publish or undo:"
    return [replace(p, message=f"{lead} {p.message}", severity="warning") for p in found]


def check_all(shelf: Shelf, ids: Sequence[str]) -> list[Problem]:
    return check_drafts(shelf, ids) + check_published(shelf, ids)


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
