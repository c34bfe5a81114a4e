"""The one validator, behind `depute check`, publishing, import, paste and the canvas."""

import re
from collections.abc import Collection, Iterator

from depute.core.errors import Problem, suggest
from depute.core.mapping import Binding
from depute.core.node import Finding, FlowNode, Node
from depute.core.templates import NAMES, paths_in
from depute.core.values import leaves
from depute.core.wiring import Wiring
from depute.core.workflow import Catalog, Workflow
from depute.core.yamlfile import Path

MAX_TOOLS = 128
RUN_FIELDS = ("id", "root", "parent", "conversation")

_LIKE_A_TEMPLATE = re.compile(rf"\{{\{{\s*({'|'.join(NAMES)})\b")


def check_workflow(workflow: Workflow, catalog: Catalog) -> list[Problem]:
    """Every problem at once, in the order of the file."""
    if not workflow.nodes and workflow.problems:
        return workflow.problems
    wiring = workflow.wiring
    edges = list(wiring.problems())
    refused = {(p.node, p.field) for p in edges if p.wiring}
    read = [p for p in workflow.problems if (p.node, p.field) not in refused]
    # A field that could not be read was left out, so anything said about it now would mislead.
    unread = {(p.node, p.field) for p in read}
    deeper = [p for p in _node_problems(wiring, catalog) if (p.node, p.field) not in unread]
    return sorted(dict.fromkeys([*read, *edges, *deeper]), key=lambda problem: problem.line)


def _node_problems(wiring: Wiring, catalog: Catalog) -> Iterator[Problem]:
    workflow = wiring.workflow
    flow = {id: node for id, node in workflow.nodes.items() if isinstance(node, FlowNode)}
    bindings = {id: node.bindings(catalog) for id, node in flow.items()}
    for id, node in workflow.nodes.items():
        findings = [*node.check(workflow, catalog), *_tool_name_findings(id, wiring, bindings)]
        findings += _reference_findings(node, workflow)
        findings += _unrendered_findings(node, workflow, {finding.path for finding in findings})
        if node.role == "tool":
            findings += _tool_findings(id, wiring, bindings[id])
        for path, message, severity in findings:
            yield workflow.document.problem(("nodes", id, *path), message, severity=severity)


def _reference_findings(node: Node, workflow: Workflow) -> Iterator[Finding]:
    """Values that no run can have. Mostly warnings, since the template may give a default."""
    header = workflow.header
    known: dict[str, Collection[str]] = {"steps": header.nodes, "run": RUN_FIELDS}
    if header.inputs:
        known["input"] = header.inputs
    for at, source in node.templates():
        for root, name in sorted({(*path.split("."), "")[:2] for path in paths_in(source)}):
            if root == "payload" and at != ("approval",):
                yield Finding(at, 'Only an "approval" has "payload". Use another name.', "warning")
            elif root == "chain" and at == ("team",):
                yield Finding(at, 'A "team" has no "chain". Use ctx, input, vars or steps.')
            elif root in known and name and name not in known[root] and not hasattr(dict, name):
                message = f'"{root}.{name}" never has a value. {suggest(name, known[root])}'
                yield Finding(at, message, "warning")


def _unrendered_findings(node: Node, workflow: Workflow, faulted: set[Path]) -> list[Finding]:
    """A template in a field that takes none would be used as it is written."""
    data, rendered = workflow.header.nodes[node.id], {source for _, source in node.templates()}
    found = []
    for field, value in data.items():
        texts = (leaf for leaf in leaves(value) if isinstance(leaf, str) and leaf not in rendered)
        if (field,) not in faulted and any(map(_LIKE_A_TEMPLATE.search, texts)):
            fix = " To fill it in, write {variable: …}." if field == "inputs" else ""
            message = f'This is not a template here, so "{{{{ … }}}}" stays as it is written.{fix}'
            found.append(Finding((field,), message, "warning"))
    return found


def _tool_findings(id: str, wiring: Wiring, bindings: dict[str, Binding]) -> Iterator[Finding]:
    data = wiring.workflow.header.nodes[id]
    model_fills = wiring.model_fills(id)
    if not model_fills:
        yield from _plain_step_findings(id, wiring, bindings)
    elif "on_error" in data and id in wiring.entries:
        message = 'A tool\'s failure goes back to its agent, so "on_error" is not used. Remove it.'
        yield Finding(("on_error",), message, "warning")
    faults = [set(binding.faults(model_fills=model_fills)) for binding in bindings.values()]
    # With several tools, a mapping need only fit one of them.
    strays = set.intersection(*({*b.strays} for b in bindings.values())) if bindings else set()
    for binding, found in zip(bindings.values(), faults, strict=True):
        for name, message in sorted(found):
            if name in strays or name not in binding.strays:
                yield Finding(("inputs", name), message)


def _plain_step_findings(id: str, wiring: Wiring, tools: dict[str, Binding]) -> Iterator[Finding]:
    place = "after the first step of a chain" if id in wiring.chained else "as a step of the flow"
    if len(tools) > 1:
        yield Finding((), f"This node has {len(tools)} tools, and {place} it must name just one.")
    for name, mapping in getattr(wiring.nodes[id], "inputs", {}).items():
        if mapping.ai is not None:
            message = (
                f'No model fills "{name}" {place}. Map it from a variable or a static value, '
                'or reach this node only through an agent\'s "tools".'
            )
            yield Finding(("inputs", name), message)


def _tool_name_findings(
    agent: str, wiring: Wiring, bindings: dict[str, dict[str, Binding]]
) -> Iterator[Finding]:
    owners: dict[str, str] = {}
    for link in wiring.out[agent]:
        for name in bindings.get(link.target, ()) if link.port.many else ():
            if owners.get(name) == link.target:
                yield Finding(link.path, f'"{link.target}" is listed twice. Remove one.')
            elif name in owners:
                message = (
                    f'"{owners[name]}" and "{link.target}" both give this agent a tool named '
                    f'"{name}". Give one another "name".'
                )
                yield Finding(link.path, message)
            owners[name] = link.target
    if len(owners) > MAX_TOOLS:
        message = f"Most providers refuse over {MAX_TOOLS} tools. Move some to another agent."
        yield Finding(("tools",), message, "warning")
