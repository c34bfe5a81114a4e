import asyncio

from depute.core.chat import ModelError, ModelReply
from depute.testing import ScriptedModel, call
from tests.support.files import action, agent, flow

FILES = {"front": flow(a=agent("child"), child=action("child")), "child": flow(a=agent())}


def text_of(events, run):
    """What a client shows: pieces joined by step, less those that were taken back."""
    steps = {}
    for event in (event for event in events if event["run"] == run):
        if event["type"] == "text":
            steps[event["step"]] = steps.get(event["step"], "") + event["text"]
        elif event["type"] == "text.reset":
            steps.pop(event["step"], None)
    return "".join(steps.values())


async def replay(workspace, run, after=None):
    return [event async for burst in await workspace.runs.events(run, after) for event in burst]


async def test_watching_live_and_resuming_from_any_event_show_the_same_text(build):
    model = ScriptedModel(call("child"), "The child's own words", "What the parent says")
    workspace = await build(model, **FILES)
    live = [event async for event in workspace.stream("front", "Hi")]
    root, child = (event["run"] for event in live if event["type"] == "run.started")
    assert sum(event["type"] == "text" for event in live) == 8
    assert (
        live[-1]["reply"] == text_of(await replay(workspace, root), root) == "What the parent says"
    )
    for n, event in enumerate(live):
        joined = live[: n + 1] + await replay(workspace, root, event["id"])
        assert text_of(joined, root) == "What the parent says"
        assert text_of(joined, child) == "The child's own words"
        assert [e["seq"] for e in joined if "seq" in e] == [e["seq"] for e in live if "seq" in e]
    assert {event["run"] for event in await replay(workspace, child)} == {child}


class Faltering(ScriptedModel):
    """Breaks off once, after a watcher has seen its first words."""

    def __init__(self):
        super().__init__()
        self.seen = asyncio.Event()

    async def complete(self, request, on_text):
        if self.seen.is_set():
            on_text("Whole.")
            return ModelReply("Whole.")
        on_text("Half a")
        await self.seen.wait()
        raise ModelError("cut", retry=True, after=0)


async def test_a_slow_childs_text_arrives_while_it_runs_and_a_retry_takes_it_back(build):
    slow, child = Faltering(), flow(a=agent(model="m"), m={"type": "model", "use": "slow"})
    models = {"default": ScriptedModel(call("child"), "ok"), "slow": slow}
    workspace = await build(models=models, front=FILES["front"], child=child)
    events = []
    async for event in workspace.stream("front", "Hi"):
        events.append(event)
        if event["type"] == "text":
            slow.seen.set()
    said = [event for event in events if event["type"].startswith("text")]
    # A piece's end is held back while it could begin a secret, so pieces are compared joined.
    assert "".join(event.get("text", "<reset>") for event in said) == "Half a<reset>Whole.ok"
    assert text_of(events, said[0]["run"]) == "Whole."
