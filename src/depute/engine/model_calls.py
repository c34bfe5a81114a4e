"""A model call as a step: within the budget, streamed to watchers, and scrubbed."""

from functools import partial
from typing import TYPE_CHECKING

from depute.core.chat import ModelReply, ModelRequest
from depute.core.records import Step
from depute.core.secrets import Scrubber
from depute.engine.budget import unpriced
from depute.engine.recorder import Recorder
from depute.engine.signals import Stop

if TYPE_CHECKING:
    from depute.engine.runner import Runner


async def ask_model(run: "Runner", key: str, node: str, model: str, request: ModelRequest) -> Step:
    tree, begun = run.tree, run.recorded(key)

    async def work(outcome: Step) -> None:
        run.check()
        if tree.budget.limits.cost and not tree.env.models.priced(model):
            tree.stop(Stop("failed", "budget", unpriced(model)))
        tree.stop(tree.budget.reserve_call())
        if begun:  # a crash cut the first try short
            tree.recorder.add({"type": "text.reset", "run": run.id, "step": key})
        sink = _Stream(tree.recorder, run, key) if tree.streams else None
        harness = tree.env.harness
        complete = partial(harness.complete, run, key) if harness else tree.env.models.complete
        reply = await run.read(lambda: complete(model, request, sink), None)
        outcome |= _outcome(reply, run.env.scrubber)

    step = await run.step(key, {"node": node, "kind": "model", "name": model}, work)
    tree.stop(tree.budget.passed())
    return step


def _outcome(reply: ModelReply, scrubber: Scrubber) -> Step:
    outcome: Step = {
        "output": scrubber.text(reply.text),
        "finish": reply.finish,
        "model": reply.model,
        "usage": {
            "model_calls": 1,
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "cost": reply.cost,
        },
    }
    if reply.text:
        outcome["spoken"] = True
    if reply.calls:
        outcome["calls"] = scrubber.value(list(reply.calls))
    if reply.echo is not None:
        outcome["echo"] = scrubber.value(reply.echo)
    return outcome


class _Stream:
    """Hands pieces of text to watchers. They are not stored: the step's output has the whole."""

    def __init__(self, recorder: Recorder, run: "Runner", key: str) -> None:
        self.recorder = recorder
        self.run = run
        self.key = key
        self.held = ""
        # The newest entry is the one that began this try.
        self.pieces = recorder.texts[recorder.journal.entries[-1]["seq"]] = []

    def write(self, piece: str) -> None:
        piece, self.held = self.run.env.scrubber.stream(self.held + piece)
        if piece:
            self.pieces.append(piece)
            self.recorder.notify()

    def reset(self) -> None:
        entry = self.recorder.add({"type": "text.reset", "run": self.run.id, "step": self.key})
        self.held = ""
        self.pieces = self.recorder.texts[entry["seq"]] = []
