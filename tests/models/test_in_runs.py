"""Hosted providers under the real engine, against the same stand-ins."""

import json

import pytest

from tests.engine.desk import quiet
from tests.models.stand_ins import SIGNATURE, Anthropic, Bedrock, Google, OpenAI, Turn, stand_in
from tests.support.chat_server import script
from tests.support.files import action, agent, flow

pytest.importorskip("pydantic_ai")

SIGNATURES = SIGNATURE, SIGNATURE.replace("/", "_").replace("+", "-")
PRICE = {"input": 100_000, "output": 200_000}  # a reply of 10 and 5 tokens costs 2


def is_signed(request):
    return any(signature in json.dumps(request) for signature in SIGNATURES)


@pytest.mark.parametrize(
    ("upper", "lower"),
    [(Anthropic, Google), (Google, OpenAI), (OpenAI, Bedrock), (Bedrock, Anthropic)],
)
async def test_two_providers_share_history_and_reasoning_outlasts_a_wait(
    build, monkeypatch, upper, lower
):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    asking = script(Turn("Asking.", [("billing", {})]), Turn("It is paid."))
    async with (
        stand_in(upper(), asking, price=PRICE) as (parent, default),
        stand_in(lower(), script(Turn("Paid in May.")), price=PRICE) as (child, other),
    ):
        models = {"default": default, "other": other}
        workspace = await build(
            models={},
            config={"models": {k: v.model_dump(exclude_unset=True) for k, v in models.items()}},
            main=flow(agent=agent("ask"), ask=action("billing", context="history", approval=True)),
            billing=flow(agent=agent(model="other"), other={"type": "model", "use": "other"}),
        )
        run = await workspace.run("main", "Is A7821 paid?")
        (task,) = (await workspace.tasks.search()).items
        await workspace.answer(task.id, "approve")
        run = await quiet(workspace, run.id)
    assert (run.reply, run.usage["cost"]) == ("It is paid.", pytest.approx(6))
    assert "Is A7821 paid?" in json.dumps(child.requests) and not is_signed(child.requests)
    assert "Paid in May." in json.dumps(parent.requests[1]) and is_signed(parent.requests[1])
