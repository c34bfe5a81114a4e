"""The local provider, on a real model that is small enough to load in seconds."""

import asyncio
import json
from pathlib import Path

import psutil
import pytest

from depute.core.chat import Message, ModelError, ModelRequest, ToolSpec
from depute.core.config import ModelConfig
from depute.models import local, local_prompts
from depute.models.local import LocalModel

pytest.importorskip("mistralrs")

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
WEATHER = ToolSpec(
    "get_weather",
    "Use when the user asks about the weather in a city.",
    {
        "type": "object",
        "properties": {"city": {"type": "string"}, "unit": {"enum": ["celsius", "fahrenheit"]}},
        "required": ["city", "unit"],
    },
)


def open_model(name=TINY, folder=Path(), **settings):
    return LocalModel(ModelConfig(provider="local", name=name, **settings), folder)


def asking(text, **settings):
    return ModelRequest("Be brief.", [Message("user", text)], **settings)


def workers():
    children = psutil.Process().children()
    alive = (child for child in children if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in alive if "depute.models.local_worker" in child.cmdline()]


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """The engine's threads wait for each other by spinning, which crawls on a busy machine."""
    monkeypatch.setenv("CANDLE_NUM_THREADS", "1")
    monkeypatch.setenv("RAYON_NUM_THREADS", "1")


@pytest.fixture
def always_chooses_weather(monkeypatch):
    """A model this small chooses at random, so its grammar is narrowed to the one tool."""
    prompt = local_prompts.choice_prompt
    monkeypatch.setattr(
        local_prompts, "choice_prompt", lambda request: prompt(request) | {"grammar": WEATHER.name}
    )


async def test_a_reply_streams_and_the_engine_prints_nothing(capfd):
    await open_model().prepare()
    capfd.readouterr()  # a first download shows its progress
    pieces = []
    reply = await open_model().complete(asking("What is the capital of France?"), pieces.append)
    assert "Paris" in reply.text
    assert len(pieces) > 1 and "".join(pieces) == reply.text
    assert reply.finish == "stop" and reply.input_tokens > 0 and reply.output_tokens > 0
    assert capfd.readouterr() == ("", "")


async def test_a_tool_call_fits_its_schema_and_is_not_repeated(always_chooses_weather):
    request, pieces = asking("What is the weather in Oslo?", tools=[WEATHER], max_tokens=40), []
    (made,) = (await open_model().complete(request, pieces.append)).calls
    arguments = json.loads(made["arguments"])
    assert made["name"] == "get_weather"
    assert arguments.keys() == {"city", "unit"}
    assert arguments["unit"] in ("celsius", "fahrenheit")
    assert pieces == []

    request.messages += [Message("assistant", "", [made]), Message("tool", "Rain", answers=made)]
    reply = await open_model().complete(request, None)
    assert reply.text and not reply.calls


async def test_a_choice_among_tools_gives_one_of_them_or_words():
    tools = [ToolSpec(name, "Tells the time.", {}) for name in ("get-time", "none")]
    reply = await open_model().complete(asking("What time is it?", tools=tools, max_tokens=8), None)
    made = [(call["name"], call["arguments"]) for call in reply.calls]
    assert made in ([], [("get-time", "{}")], [("none", "{}")])
    assert bool(reply.text) != bool(made)


async def test_a_reply_past_the_token_limit_says_so():
    reply = await open_model().complete(asking("Tell a long story.", max_tokens=4), None)
    assert (reply.finish, reply.output_tokens) == ("length", 4)


async def test_a_cancelled_reply_does_not_spill_into_the_next():
    writing = asyncio.Event()
    story = open_model().complete(asking("Tell a long story."), lambda _: writing.set())
    task = asyncio.create_task(story)
    await writing.wait()
    question = asking("What is the capital of France?")
    task.cancel()
    first, second = await asyncio.gather(*(open_model().complete(question, None) for _ in "12"))
    assert "Paris" in first.text and "Paris" in second.text


async def test_a_slow_reply_times_out():
    with pytest.raises(ModelError, match='Raise its "timeout"'):
        await open_model(timeout=0.001).complete(asking("Tell a long story."), None)


async def test_a_prompt_that_is_too_long_is_an_error():
    with pytest.raises(ModelError, match="could not answer"):
        await open_model().complete(asking("word " * 9_000), None)


def test_a_model_outlives_its_adapter_and_its_event_loop():
    asyncio.run(open_model().prepare())
    loaded = workers()
    asyncio.run(open_model().aclose())
    asyncio.run(open_model(timeout=60).prepare())
    assert loaded and workers() == loaded


async def test_a_model_whose_process_died_loads_again_from_the_cache(monkeypatch):
    await open_model().prepare()
    for worker in workers():
        worker.kill()
        worker.wait()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    reply = await open_model().complete(asking("What is the capital of France?"), None)
    assert "Paris" in reply.text


async def test_a_model_that_cannot_be_had_is_a_final_error_and_is_remembered(monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(ModelError, match="could not be downloaded") as first:
        await open_model("nobody/nothing").prepare()
    assert not first.value.retry

    monkeypatch.setattr("sys.executable", "no-second-process")
    with pytest.raises(ModelError) as second:
        await open_model("nobody/nothing").complete(asking("Hi"), None)
    assert str(second.value) == str(first.value)


async def test_a_folder_is_relative_to_the_workspace(tmp_path):
    with pytest.raises(ModelError, match="There is no folder"):
        await open_model("./weights", tmp_path).prepare()
    (tmp_path / "weights").mkdir()
    with pytest.raises(ModelError, match="could not be loaded"):
        await open_model("weights", tmp_path).prepare()


async def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setattr(local, "PACKAGES", ("not_installed",))
    with pytest.raises(ModelError, match=r'pip install "depute\[local\]"'):
        await open_model().prepare()
