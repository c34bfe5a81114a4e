"""What the validator would say to a link or a paste that has not been made yet."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from depute.core.errors import CheckFailed, DeputeError, Problem
from depute.core.node import KINDS, Link
from depute.core.values import Json
from depute.core.wiring import Wiring
from depute.core.workflow import Workflow, read_workflow
from depute.core.yamlfile import Path, read_yaml
from depute.core.yamlwrite import inline


@dataclass(frozen=True)
class Verdicts:
    """Why each would be refused, or null where it would be accepted."""

    nodes: dict[str, str | None]
    kinds: dict[str, str | None]


def wiring_errors(workflow: Workflow) -> list[Problem]:
    return [problem for problem in Wiring(workflow).problems() if problem.wiring]


def unsaved(data: Json) -> Workflow:
    return read_workflow("draft", inline({"nodes": data.get("nodes")}))


def judge(data: Json, source: str, path: Path, targets: Iterable[str]) -> Verdicts:
    """For the port at `path` in the node `source`: these nodes, and a new node of each kind."""
    workflow = unsaved(data)
    ports = workflow.nodes[source].ports if source in workflow.nodes else ()
    port = next((port for port in ports if (port.field,) == path[-1:]), None)
    if port is None:
        raise DeputeError(f'"{source}" has no such port.')
    held = [link for link in workflow.links if (link.source, link.path) == (source, path)]
    # A flow port's link is moved by a new one. A slot keeps its node, so a second is refused.
    links = [link for link in workflow.links if not (port.is_flow and link in held)]
    known = set(wiring_errors(workflow))

    def verdict(within: Workflow, target: str) -> str | None:
        if port.many and any(link.target == target for link in held):
            return f'"{target}" is already on this port.'
        linked = replace(within, links=[*links, Link(source, port, target, path)])
        return next((p.message for p in wiring_errors(linked) if p not in known), None)

    def with_new(kind: str) -> str | None:
        id = f"new {kind}"
        header = workflow.header.model_copy(update={"nodes": workflow.header.nodes | {id: {}}})
        nodes = workflow.nodes | {id: KINDS[kind].model_construct()}
        return verdict(replace(workflow, header=header, nodes=nodes), id)

    return Verdicts({id: verdict(workflow, id) for id in targets}, {k: with_new(k) for k in KINDS})


def pasted(text: str) -> Json:
    """Nodes as a workflow file has them, with or without the rest of the file around them."""
    document = read_yaml(text, "The pasted text")
    data = document.data if isinstance(document.data, dict) else {}
    data = data if "nodes" in data else {"nodes": data}
    nodes = data["nodes"].values() if isinstance(data["nodes"], dict) else ()
    if document.problems:
        raise CheckFailed("Nothing was pasted:", document.problems)
    if not nodes or not all(isinstance(node, dict) and "type" in node for node in nodes):
        raise DeputeError(
            "The clipboard holds no nodes. Copy some from a canvas or a workflow file."
        )
    if problems := wiring_errors(unsaved(data)):
        raise CheckFailed("Nothing was pasted:", problems)
    return data
