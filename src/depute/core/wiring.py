"""Checks on a workflow's edges, which need nothing outside its own file."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from depute.core.errors import Problem, suggest
from depute.core.node import NEXT, Link, Port

if TYPE_CHECKING:
    from depute.core.workflow import Workflow


class Wiring:
    """Where each node sits: in the flow, on an agent, or further along a chain."""

    def __init__(self, workflow: "Workflow") -> None:
        self.workflow = workflow
        self.nodes = workflow.nodes
        self.out: dict[str, list[Link]] = defaultdict(list)
        for link in workflow.links:
            if link.target in self.nodes:
                self.out[link.source].append(link)
        ports = (link for link in workflow.links if link.port.many)
        self.entries = {link.target for link in ports if self.is_tool(link.target)}
        self.chained = {link.target for entry in self.entries for link in self.chain(entry)}
        self.in_flow = self._reach(flow_only=True)
        self.connected = self._reach(flow_only=False)

    def is_tool(self, node_id: str) -> bool:
        return node_id in self.nodes and self.nodes[node_id].role == "tool"

    def chain(self, entry: str) -> Iterator[Link]:
        """The `next` links from a tool, up to and including one that leaves tools or loops."""
        seen, current = set(), entry
        while current not in seen and self.is_tool(current):
            seen.add(current)
            link = next((link for link in self.out[current] if link.port == NEXT), None)
            if link is None:
                return
            yield link
            current = link.target

    def model_fills(self, node_id: str) -> bool:
        return node_id not in self.chained and node_id not in self.in_flow

    def _reach(self, *, flow_only: bool) -> set[str]:
        queue = [self.workflow.trigger] if self.workflow.trigger else []
        seen = set(queue)
        for current in queue:
            for link in self.out[current]:
                if link.target not in seen and (link.port.is_flow or not flow_only):
                    seen.add(link.target)
                    queue.append(link.target)
        return seen

    def problems(self) -> Iterator[Problem]:
        yield from self._trigger_problems()
        yield from self._link_problems()
        yield from self._chain_problems()
        for node_id in self.nodes:
            if self.workflow.trigger and node_id not in self.connected:
                message = "Nothing leads to this node. Connect it, or remove it."
                yield self.workflow.document.problem(
                    ("nodes", node_id), message, severity="warning"
                )

    def _at(self, link: Link, message: str, *, wiring: bool = False) -> Problem:
        path = ("nodes", link.source, *link.path)
        return self.workflow.document.problem(path, message, wiring=wiring)

    def _trigger_problems(self) -> Iterator[Problem]:
        problem = self.workflow.document.problem
        triggers = [id for id, node in self.nodes.items() if node.role == "trigger"]
        if not triggers:
            yield problem(("nodes",), 'There is no entry. Add "start: {type: trigger, next: …}".')
        for extra in triggers[1:]:
            yield problem(
                ("nodes", extra), f'"{triggers[0]}" is the trigger. Remove this second one.'
            )

    def _link_problems(self) -> Iterator[Problem]:
        filled: dict[object, str] = {}
        for link in self.workflow.links:
            port, target = link.port, self.nodes.get(link.target)
            if link.target not in self.workflow.header.nodes:
                fits = [id for id, node in self.nodes.items() if node.role in port.accepts]
                fix = suggest(link.target, fits) if fits else _add_one(port)
                yield self._at(link, f'No node is named "{link.target}". {fix}')
            elif target and target.role not in port.accepts:
                yield self._at(link, _misfit(port, link.target, target.label), wiring=True)
            elif not port.many and (link.source, link.path) in filled:
                first = filled[link.source, link.path]
                message = f'The {port.label} port holds one node, and has "{first}". Remove one.'
                yield self._at(link, message, wiring=True)
            filled.setdefault((link.source, link.path), link.target)

    def _chain_problems(self) -> Iterator[Problem]:
        for entry in sorted(self.entries):
            links = list(self.chain(entry))
            if not links:
                continue
            last = links[-1]
            if not self.is_tool(last.target):
                message = (
                    f'"{entry}" is on an agent, so what follows it is a chain, which holds only '
                    f'tools. "{last.target}" is not one. Move it into a workflow of its own.'
                )
                yield self._at(last, message, wiring=True)
            elif last.target in (link.source for link in links):
                yield self._at(last, f'The chain loops back to "{last.target}". Remove this link.')


def _add_one(port: Port) -> str:
    kind = "a node" if port.is_flow else f"a {port.accepts[0]} node"
    return f'"{port.field}" takes the id of {kind} in this file. Add one, or remove it here.'


def _misfit(port: Port, target: str, label: str) -> str:
    wanted = "a flow step or a tool" if port.is_flow else f"only {port.accepts[0]} nodes"
    return f'The {port.label} port takes {wanted}, and "{target}" is of the kind {label}.'
