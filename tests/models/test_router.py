"""Retry, fallback and cost, with scripted models in place of the adapters."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from depute.core.chat import ModelError, ModelReply
from depute.core.config import ModelConfig
from depute.models import router
from depute.models.router import Models
from tests.models.asking import Sink, request

BUSY = ModelError("Busy.", retry=True)


class Scripted:
    def __init__(self, *outcomes, writes=""):
        self.outcomes, self.writes = list(outcomes), writes
        self.tries = 0
        self.closed = False

    async def complete(self, request, on_text):
        self.tries += 1
        outcome = self.outcomes[min(self.tries, len(self.outcomes)) - 1]
        if on_text and self.writes:
            on_text(self.writes)
        if isinstance(outcome, Exception):
            raise outcome
        return ModelReply(outcome, input_tokens=1000, output_tokens=100)

    async def aclose(self):
        self.closed = True


def config(name="m", provider="ollama", **fields):
    return ModelConfig(provider=provider, name=name, **fields)


def pair(first, second, **second_fields):
    configs = {"a": config("big", fallback="b"), "b": config("small", **second_fields)}
    return Models(configs, Path(), {"a": first, "b": second})


@pytest.fixture
def waits(monkeypatch):
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr(router, "FIRST_WAIT", 0.5)
    monkeypatch.setattr(asyncio, "sleep", sleep)
    return asked


async def test_an_override_needs_no_entry_and_is_closed():
    model = Scripted("Hi.")
    models = Models({}, Path(), {"default": model})
    reply = await models.complete("default", request(), None)
    await models.aclose()
    assert (reply.text, reply.model, reply.cost, model.closed) == ("Hi.", "default", None, True)


async def test_a_busy_model_is_tried_four_times_with_growing_waits_then_its_fallback(waits):
    busy = Scripted(BUSY)
    models = pair(busy, Scripted("Here."), price={"input": 2, "output": 10})
    reply = await models.complete("a", request(), None)
    assert (busy.tries, reply.text, reply.model, reply.cost) == (4, "Here.", "small", 0.003)
    assert all(top / 2 <= wait <= top for wait, top in zip(waits, [0.5, 1, 2], strict=True))


async def test_the_wait_that_a_provider_asks_for_is_kept_unless_it_is_too_long(waits):
    model = Scripted(*(ModelError("Busy.", retry=True, after=after) for after in (7, 3600)))
    reply = await pair(model, Scripted("Here.")).complete("a", request(), None)
    [wait] = waits
    assert 7 <= wait < 9
    assert (model.tries, reply.model) == (2, "small")


async def test_a_final_error_goes_straight_to_the_fallback_and_is_logged_once(caplog):
    broke = Scripted(ModelError("No credit."))
    models = pair(broke, Scripted("Here."))
    for _ in range(3):
        await models.complete("a", request(), None)
    assert broke.tries == 3
    assert caplog.messages == ['Model "a" (big) failed. No credit. Its fallback is "b".']


async def test_a_circle_of_fallbacks_ends_and_each_failure_is_named():
    models = pair(Scripted(BUSY), Scripted(ModelError("No credit.")), fallback="a")
    with pytest.raises(ModelError) as raised:
        await models.complete("a", request(), None)
    assert str(raised.value).splitlines() == [
        'Model "a" (big) failed. Tried 4 times. Busy.',
        'Model "b" (small) failed. No credit.',
    ]
    assert (raised.value.retry, raised.value.reason) == (False, "model_error")


async def test_text_is_taken_back_only_if_there_was_any():
    wrote, silent = Sink(), Sink()
    second = Scripted("Good", writes="Good")
    await pair(Scripted(BUSY, ModelError("No."), writes="Ba"), second).complete(
        "a", request(), wrote
    )
    await pair(Scripted(BUSY), second).complete("a", request(), silent)
    assert (wrote.pieces, wrote.resets, silent.resets) == (["Good"], 2, 0)


async def test_an_unknown_name_suggests_a_known_one():
    with pytest.raises(ModelError, match=r'No model is named "strnog". Did you mean "strong"'):
        await Models({"strong": config()}, Path()).complete("strnog", request(), None)


async def test_prepare_names_the_first_model_that_gets_ready():
    class Unloadable(Scripted):
        async def prepare(self):
            raise ModelError("The download was refused.")

    assert await pair(Scripted(), Unloadable()).prepare("a") == "big"
    assert await pair(Unloadable(), Scripted()).prepare("a") == "small"
    with pytest.raises(ModelError, match=r'"b" \(small\) failed. The download was refused'):
        await pair(Unloadable(), Unloadable()).prepare("a")


async def test_calls_that_arrive_together_open_one_adapter(monkeypatch):
    opened = []
    monkeypatch.setattr(router, "open_adapter", lambda *_: opened.append(1) or Scripted("Hi."))
    models = Models({"a": config(), "unused": config()}, Path())
    await asyncio.gather(*(models.complete("a", request(), None) for _ in range(20)))
    assert opened == [1]


async def test_a_listed_model_is_priced_by_its_seller():
    configs = {
        "claude": config("claude-sonnet-4-5", "anthropic"),
        "groq": config(
            "llama-3.1-8b-instant", "openai-compatible", base_url="https://api.groq.com/"
        ),
        "unknown seller": config("gpt-4o", "openai", base_url="https://models.example.com"),
        "unknown name": config("nothing-like-it", "anthropic"),
        "unpriced fallback": config("claude-sonnet-4-5", "anthropic", fallback="unknown name"),
    }
    models = Models(configs, Path(), {name: Scripted("Hi.") for name in configs})
    assert [name for name in [*configs, "absent"] if models.priced(name)] == ["claude", "groq"]
    assert (await models.complete("claude", request(), None)).cost == pytest.approx(0.0045)


def test_a_model_on_this_machine_imports_no_price_table_and_no_sdk():
    program = """
import asyncio, pathlib, sys
from depute.core.config import ModelConfig
from depute.models.router import Models
config = ModelConfig(provider="openai-compatible", name="gpt-4o", base_url="http://localhost:1")
models = Models({"a": config}, pathlib.Path())
asyncio.run(models.prepare("a"))
print(models.priced("a"), sys.modules.keys() & {"genai_prices", "pydantic_ai"})
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False set()\n"
