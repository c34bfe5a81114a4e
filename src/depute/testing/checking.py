"""Checks that the names in tests exist. A misspelt one could let a case pass unseen."""

from collections.abc import Iterable, Iterator

from depute.app.shelf import Shelf
from depute.core.errors import Problem, suggest
from depute.core.workflow import Catalog, Workflow
from depute.core.yamlfile import Path
from depute.nodes._tool import ToolNode
from depute.nodes.condition import Condition
from depute.nodes.handoff import Handoff
from depute.testing.cases import Case, Suite

ASKING_TOOLS = ("ask_user", "ask_operator")


def check_suites(shelf: Shelf, suites: Iterable[Suite]) -> list[Problem]:
    return [problem for suite in suites for problem in suite.problems or _check(shelf, suite)]


def _check(shelf: Shelf, suite: Suite) -> Iterator[Problem]:
    draft = shelf.draft(suite.workflow)
    if draft is None:
        message = f'There is no workflow "{suite.workflow}". {suggest(suite.workflow, shelf.files)}'
        yield suite.document.problem(("workflow",), message)
        return
    known = _names(draft, shelf.catalog())
    for n, case in enumerate(suite.cases):
        for kind, path, name in _named(case):
            if kind in known and name not in known[kind]:
                message = f'"{draft.name}" reaches no {kind} "{name}". {suggest(name, known[kind])}'
                yield suite.document.problem(("cases", n, *path), message)


def _names(root: Workflow, catalog: Catalog) -> dict[str, list[str]]:
    workflows = list(catalog.reach(root))
    if any(workflow.problems for workflow in workflows):
        return {}
    nodes = [node for workflow in workflows for node in workflow.nodes.values()]
    branches = [b.name for node in nodes if isinstance(node, Condition) for b in node.branches]
    known = {"branch": [*branches, "else"]}
    offered = [node.bindings(catalog) for node in nodes if isinstance(node, ToolNode)]
    if all(offered):  # or else only some service knows them all
        known["tool"] = tools = [name for names in offered for name in names]
        handoffs = [node.id for node in nodes if isinstance(node, Handoff)]
        known["tool or handoff"] = [*tools, *handoffs, *ASKING_TOOLS]
    return known


def _named(case: Case) -> Iterator[tuple[str, Path, str]]:
    expect = case.expect
    yield from (("tool", ("mock", name), name) for name in case.mock)
    yield from (("tool or handoff", ("answers", name), name) for name in case.answers)
    for kind, path, names in (
        ("tool", ("mock_when",), [mock.name for mock in case.mock_when]),
        ("tool", ("expect", "calls"), [call.name for call in expect.calls]),
        ("tool", ("expect", "not_called"), expect.not_called),
        ("branch", ("expect", "branches"), expect.branches),
        ("tool or handoff", ("expect", "waiting_for"), expect.waiting_for),
    ):
        yield from ((kind, (*path, n), name) for n, name in enumerate(names))
