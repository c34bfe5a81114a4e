"""The `local` provider: a Hugging Face model that Depute downloads and runs itself."""

import asyncio
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from depute.core.chat import ModelError, ModelReply, ModelRequest, OnText, ToolCall
from depute.core.config import CONFIG_FILE, ModelConfig
from depute.models import local_prompts as prompts
from depute.models.local_process import Completion, ModelProcess, process_for

PACKAGES = ("mistralrs", "huggingface_hub")
DEFAULT_MAX_TOKENS = 512
LONGEST_NAME = 65  # tokens: a tool's name has at most 64 characters


class LocalModel:
    def __init__(self, config: ModelConfig, folder: Path) -> None:
        self._config = config
        self._folder = folder

    async def prepare(self) -> None:
        """Download the model if need be, with a progress bar on standard error, and load it."""
        await self._ready()

    async def complete(self, request: ModelRequest, on_text: OnText | None) -> ModelReply:
        attempt = _Attempt(await self._ready(), request)
        try:
            async with asyncio.timeout(self._config.timeout):
                return await attempt.call_tool() or await attempt.reply(on_text)
        except TimeoutError:
            raise ModelError(
                f"It did not finish in {self._config.timeout:g} seconds. "
                f'Raise its "timeout" in {CONFIG_FILE}, or use a smaller model.'
            ) from None

    async def aclose(self) -> None:
        """Leaves the model loaded, for the adapter that a reload of depute.yaml makes next."""

    async def _ready(self) -> ModelProcess:
        if not all(map(find_spec, PACKAGES)):
            raise ModelError(
                'The packages for the provider "local" are not installed. '
                'Run: pip install "depute[local]"'
            )
        process = process_for(self._source())
        await process.run(None, None)
        return process

    def _source(self) -> dict[str, Any]:
        name = self._config.name
        path = (self._folder / Path(name).expanduser()).resolve()
        if path.is_dir():
            return {"folder": str(path), "options": self._config.options}
        if name.startswith((".", "~")) or Path(name).is_absolute():
            raise ModelError(f'There is no folder {path}. Check its "name" in {CONFIG_FILE}.')
        return {"folder": None, "name": name, "options": self._config.options}


class _Attempt:
    """One model call, which is up to three requests to the engine."""

    def __init__(self, process: ModelProcess, request: ModelRequest) -> None:
        self._process = process
        self._request = request
        self._completions: list[Completion] = []

    async def call_tool(self) -> ModelReply | None:
        """A reply that calls one tool, or None if the model should answer in words."""
        request = self._request
        if not request.tools:
            return None
        label = await self._ask({**prompts.choice_prompt(request), "max_tokens": LONGEST_NAME})
        tool = prompts.labelled(request.tools).get(label)
        if tool is None:
            return None
        arguments = "{}"
        if tool.parameters.get("properties"):
            arguments = await self._ask(prompts.arguments_prompt(request, tool))
        made = [call for message in prompts.this_turn(request.messages) for call in message.calls]
        if any((call["name"], call["arguments"]) == (tool.name, arguments) for call in made):
            return None  # a small model would repeat it until the agent ran out of steps
        call = ToolCall(id=f"call_{len(request.messages)}", name=tool.name, arguments=arguments)
        return self._finish(ModelReply(calls=[call]))

    async def reply(self, on_text: OnText | None) -> ModelReply:
        prompt = prompts.reply_prompt(self._request)
        text = await self._ask({**prompt, "temperature": self._request.temperature or 0}, on_text)
        return self._finish(ModelReply(text))

    async def _ask(self, prompt: prompts.Prompt, on_text: OnText | None = None) -> str:
        defaults = {"temperature": 0, "max_tokens": self._request.max_tokens or DEFAULT_MAX_TOKENS}
        self._completions.append(await self._process.run({**defaults, **prompt}, on_text))
        return self._completions[-1].text

    def _finish(self, reply: ModelReply) -> ModelReply:
        reply.finish = "length" if self._completions[-1].cut_off else "stop"
        reply.input_tokens = sum(each.input_tokens for each in self._completions)
        reply.output_tokens = sum(each.output_tokens for each in self._completions)
        return reply
