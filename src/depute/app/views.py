"""Workflows as the studio shows them."""

from dataclasses import asdict, dataclass

from depute.app import publishing
from depute.app.publishing import WorkflowInfo
from depute.app.shelf import Shelf
from depute.core.checks import check_workflow
from depute.core.errors import NotFound, Problem
from depute.core.shapes import format_problems
from depute.core.values import Json
from depute.core.workflow import Workflow
from depute.store import versions


@dataclass(frozen=True, slots=True)
class Listed(WorkflowInfo):
    has_agent: bool
    calls: list[str]
    readable: bool


@dataclass(frozen=True)
class Graph:
    id: str
    name: str
    hash: str
    data: Json


@dataclass(frozen=True)
class Draft:
    info: WorkflowInfo
    data: Json | None
    """Null while the file cannot be read."""
    problems: list[Problem]
    text: str | None = None
    """The file's text, while it cannot be read."""


def draft(shelf: Shelf, id: str) -> Draft:
    info, workflow = publishing.describe(shelf, id), shelf.draft(id)
    if workflow is None:
        message = "The file is gone, but it is still published. Restore a version, or delete it."
        return Draft(info, None, [Problem(message, f"workflows/{id}.yaml")])
    if problems := unreadable(workflow):
        return Draft(info, None, problems, workflow.text)
    return Draft(info, workflow.document.data, check_workflow(workflow, shelf.catalog()))


def unreadable(workflow: Workflow) -> list[Problem]:
    """A file that could not be opened has no text, and only its problems say why."""
    document = workflow.document
    return (format_problems(document) or document.problems) if workflow.text else workflow.problems


def list_workflows(shelf: Shelf) -> list[Listed]:
    def listed(info: WorkflowInfo) -> Listed:
        workflow = shelf.draft(info.id) or shelf.published(info.id) or shelf.require_draft(info.id)
        calls = [id for id in dict(workflow.callees) if id in shelf.files]
        return Listed(
            **asdict(info),
            has_agent=workflow.has_agent,
            calls=calls,
            readable=not unreadable(workflow),
        )

    return [listed(info) for info in publishing.list_workflows(shelf)]


def stored_graph(shelf: Shelf, id: str, hash: str) -> Graph:
    if not versions.read_sources(shelf.connection, [hash]):
        raise NotFound(f'No stored workflow has the hash "{hash}".')
    workflow = shelf.stored(id, hash)
    data = workflow.document.data
    return Graph(id, workflow.name, hash, data if isinstance(data, dict) else {})
