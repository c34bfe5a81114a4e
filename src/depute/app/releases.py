"""What to know before publishing a workflow: what goes with it, what stops it, and who uses it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from depute.app import publishing
from depute.app.publishing import WorkflowInfo, describe
from depute.app.shelf import Shelf
from depute.core.checks import check_workflow
from depute.core.errors import CheckFailed, Problem
from depute.core.workflow import Workflow


@dataclass(frozen=True, slots=True)
class Companion:
    """A workflow with an unpublished draft that may be published in the same step."""

    workflow: WorkflowInfo
    relation: Literal["callee", "caller"]
    included: bool


@dataclass(frozen=True, slots=True)
class Release:
    workflow: WorkflowInfo
    companions: list[Companion]
    problems: list[Problem]
    hints: list[Problem]


@dataclass(frozen=True, slots=True)
class Use:
    """One node that calls a workflow, in its owner's draft, published version, or both."""

    workflow: WorkflowInfo
    node: str
    tool: str
    mode: str
    pin: int | None
    draft: bool
    published: bool


def preview(shelf: Shelf, id: str, together: Sequence[str] | None) -> Release:
    """With no `together`, every changed or unpublished workflow that this one needs is included."""
    needed = _unpublished_callees(shelf, shelf.require_draft(id))
    chosen = list(dict.fromkeys([id, *(needed if together is None else together)]))
    drafts, catalog = [shelf.require_draft(each) for each in chosen], shelf.catalog(chosen)
    problems = [problem for draft in drafts for problem in check_workflow(draft, catalog)]
    try:
        publishing.plan(shelf, chosen)
    except CheckFailed as refusal:
        problems = list(dict.fromkeys([*refusal.problems, *problems]))

    callers = {
        use.workflow.id: None
        for each in (id, *needed)
        for use in used_by(shelf, each)
        if use.published and use.workflow.status == "changed" and use.workflow.id in shelf.files
    }
    companions = [
        Companion(
            describe(shelf, other), "callee" if other in needed else "caller", other in chosen
        )
        for other in dict.fromkeys([*needed, *callers])
        if other != id
    ]
    hints = [hint for draft in drafts for hint in _full_trace_hints(draft)]
    return Release(describe(shelf, id), companions, problems, hints)


def _unpublished_callees(shelf: Shelf, draft: Workflow) -> list[str]:
    reached = [w.id for w in shelf.catalog().reach(draft) if w is shelf.draft(w.id)]
    return [id for id in reached[1:] if describe(shelf, id).status != "published"]


def _full_trace_hints(workflow: Workflow) -> Iterator[Problem]:
    message = (
        "Full Trace is on, so the calling model reads every step of the child on each call. "
        "That helps while you build, and costs tokens once it is live."
    )
    for id, node in workflow.nodes.items():
        if getattr(node, "trace", None) == "full":
            yield workflow.document.problem(("nodes", id, "trace"), message, severity="warning")


def used_by(shelf: Shelf, id: str) -> list[Use]:
    describe(shelf, id)  # refuses an unknown id
    uses = []
    for caller in publishing.list_workflows(shelf):
        drafted = _calls(shelf.draft(caller.id), id)
        live = _calls(shelf.published(caller.id), id)
        for call in dict.fromkeys([*drafted, *live]):
            uses.append(Use(caller, *call, draft=call in drafted, published=call in live))
    return uses


def _calls(caller: Workflow | None, id: str) -> list[tuple[str, str, str, int | None]]:
    return [
        (node.id, getattr(node, "tool_name", node.id), getattr(node, "mode", "sync"), callee[1])
        for node in (caller.nodes.values() if caller else ())
        if (callee := node.callee()) and callee[0] == id
    ]
