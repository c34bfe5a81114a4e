"""An agent's tools: from the model's call, along any chain, to the message that answers it."""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from depute.core.chat import Message, ToolCall
from depute.core.context import RunContext
from depute.core.errors import StepError, suggest
from depute.core.records import Step
from depute.core.values import Json, as_text, decode, nested_deeper, to_json
from depute.core.yamlfile import MAX_NESTING
from depute.nodes._call import Offer, failure_of, result_of
from depute.nodes._tool import ToolNode


@dataclass(slots=True)
class Answered:
    """One call's result for the model, and the steps that made it."""

    message: Message
    steps: list[Step] = field(default_factory=list)


class Toolbox:
    def __init__(self, run: RunContext, agent: str) -> None:
        self.run = run
        self.agent = agent
        self.offers: dict[str, Offer] = {}

    async def add_nodes(self, node_ids: Iterable[str]) -> None:
        """Fills an empty toolbox. The result is kept until the first of its listings expires."""
        memo = self.run.memo
        expires, kept = memo.get(self.agent, (0.0, {}))
        if expires > time.monotonic():
            self.offers = dict(kept)
            return
        expires = math.inf
        for node_id in node_ids:
            node = self.run.workflow.nodes[node_id]
            assert isinstance(node, ToolNode)
            try:
                offers = await node.offers(self.run)
                expires = min(expires, memo[node_id][0])
            except StepError as error:
                expires = 0.0
                names = list(node.bindings(self.run.catalog)) or [node.tool_name]
                offers = [Offer.broken(node.id, name, str(error), node) for name in names]
            for offer in offers:
                self.add(offer)
        memo[self.agent] = expires, dict(self.offers)

    def add(self, offer: Offer) -> str:
        """Returns the name that the model will see, which is numbered if its own is taken."""
        name, copies = offer.tool.name, 1
        while name in self.offers:
            copies += 1
            name = f"{offer.tool.name[:60]}_{copies}"
        self.offers[name] = offer if copies == 1 else offer.named(name)
        return name

    async def answer(self, key: str, call: ToolCall, names: Json) -> Answered:
        offer, arguments = self._read(call)
        names = names | {"chain": arguments}
        step = await offer.use(self.run, key, arguments, names)
        node = self.run.workflow.nodes[step["node"]]
        if isinstance(node, ToolNode) and node.next and step["ok"]:
            return await self._follow_chain(call, node, step, names)
        if not step["ok"]:
            return _failed(call, failure_of(step), [step])
        return Answered(Message("tool", as_text(step["output"]), answers=call), [step])

    def _read(self, call: ToolCall) -> tuple[Offer, Json]:
        """The tool and its arguments. A model's mistake becomes a tool that explains it."""
        name = call["name"]
        offer = self.offers.get(name)
        if offer is None:
            why = f"There is no tool of that name. {suggest(name, self.offers)}"
            offer = Offer.broken(self.agent, name, why)
        try:
            arguments = decode(call["arguments"].strip() or "{}")
        except RecursionError:
            arguments = None
        except msgspec.DecodeError as error:
            return Offer.broken(offer.node_id, name, f"The arguments are not JSON: {error}."), {}
        if not isinstance(arguments, dict) or nested_deeper(arguments, MAX_NESTING):
            why = f"The arguments must be one JSON object, nested at most {MAX_NESTING} deep."
            return Offer.broken(offer.node_id, name, why), {}
        return offer, arguments

    async def _follow_chain(
        self, call: ToolCall, node: ToolNode, first: Step, names: Json
    ) -> Answered:
        # The arguments as they were accepted: converted, and without any that were dropped.
        hidden = first.get("hidden", ())
        names = names | {"chain": {k: v for k, v in first["input"].items() if k not in hidden}}
        steps, added = [first], node.chain_values(first)
        while node.next:
            names = names | {
                "chain": names["chain"] | added,
                "steps": names["steps"] | {node.id: result_of(steps[-1])},
            }
            following = self.run.workflow.nodes[node.next]
            assert isinstance(following, ToolNode)
            node = following
            step = await node.run_alone(self.run, f"{first['key']}+{len(steps)}", names)
            if not step["ok"]:
                done = ", ".join(f'"{earlier["node"]}"' for earlier in steps)
                text = f'The chain stopped at "{node.id}": {failure_of(step)} Already run: {done}.'
                return _failed(call, f"{text} Their results: {to_json(added)}", [*steps, step])
            steps.append(step)
            added = added | node.chain_values(step)
        return Answered(Message("tool", to_json(added), answers=call), steps)


def _failed(call: ToolCall, error: str, steps: list[Step]) -> Answered:
    return Answered(Message("tool", to_json({"error": error}), answers=call, failed=True), steps)
