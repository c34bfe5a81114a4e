"""The adapter for OpenAI's Responses API, Anthropic, Google and Bedrock, on pydantic-ai."""

import asyncio
import warnings
from contextlib import AsyncExitStack
from typing import Any, cast
from weakref import WeakKeyDictionary

from pydantic_ai import exceptions as errors
from pydantic_ai import messages as ai
from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.settings import ModelSettings

from depute.core.addresses import shown
from depute.core.chat import ModelError, ModelReply, ModelRequest, OnText, ToolSpec
from depute.core.config import CONFIG_FILE, ModelConfig
from depute.models import failures
from depute.models.history import echo_tag
from depute.models.hosted_clients import AWS_OPTIONS, connect
from depute.models.hosted_messages import Tools, to_messages, to_reply
from depute.models.hosted_tools import HostedTool

# The library mends both of these itself, and its advice is meant for programmers.
_MENDED = "Sampling parameters|.* rejected a replayed thinking block"

_BUSY = (errors.ModelRateLimitError, errors.ModelUnavailableError, errors.ModelServerError)
_FINAL_FIXES = {
    errors.ModelQuotaExceededError: failures.BILLING,
    errors.ModelAuthenticationError: failures.KEY,
    errors.ModelNotFoundError: failures.ADDRESS,
    errors.ModelContextWindowExceededError: failures.TOO_LONG,
    errors.ModelRequestRejectedError: failures.SETTINGS,
}


class HostedModel:
    def __init__(self, config: ModelConfig) -> None:
        warnings.filterwarnings("ignore", _MENDED)
        self._config = config
        self._closing = AsyncExitStack()
        self._model = connect(self._config, self._closing)
        self._tag = echo_tag(config)
        self._tools: WeakKeyDictionary[ToolSpec, HostedTool] = WeakKeyDictionary()

    async def complete(self, request: ModelRequest, on_text: OnText | None) -> ModelReply:
        tools = {tool.name: self._tool(tool) for tool in request.tools}
        bare_errors = self._config.provider in ("openai", "google")
        messages = to_messages(request, tools, self._tag, bare_errors)
        try:
            async with asyncio.timeout(self._config.timeout):
                response = await self._send(messages, self._settings(request), tools, on_text)
        except errors.ContentFilterError:
            return ModelReply(finish="refusal")
        except Exception as error:  # four SDKs with no common base; any failure may fall back
            raise self._failure(error) from None
        return to_reply(response, tools, self._tag, streamed=on_text is not None)

    async def aclose(self) -> None:
        await self._closing.aclose()

    def _tool(self, tool: ToolSpec) -> HostedTool:
        if tool not in self._tools:
            self._tools[tool] = HostedTool(tool, self._config.provider)
        return self._tools[tool]

    def _settings(self, request: ModelRequest) -> ModelSettings:
        settings = {k: v for k, v in self._config.options.items() if k not in AWS_OPTIONS}
        if self._config.headers:
            settings["extra_headers"] = dict(self._config.headers)
        if request.temperature is not None:
            settings["temperature"] = request.temperature
        if request.max_tokens is not None:
            settings["max_tokens"] = request.max_tokens
        return cast(ModelSettings, settings)

    async def _send(
        self,
        messages: list[ai.ModelMessage],
        settings: ModelSettings,
        tools: Tools,
        on_text: OnText | None,
    ) -> ai.ModelResponse:
        offered = ModelRequestParameters(function_tools=[t.definition for t in tools.values()])
        how: dict[str, Any] = {"model_settings": settings, "model_request_parameters": offered}
        if on_text is None:
            return await model_request(self._model, messages, **how)
        async with model_request_stream(self._model, messages, **how) as stream:
            async for event in stream:
                if text := _text_in(event):
                    on_text(text)
            return stream.get()

    def _failure(self, error: Exception) -> ModelError:
        if isinstance(error, errors.ModelHTTPError):
            return _refused(error)
        if isinstance(error, TimeoutError | errors.ModelTimeoutError):
            return failures.timed_out(self._config)
        if isinstance(error, errors.ModelConnectionError):
            return ModelError(
                f"There was no full answer from {shown(self._model.base_url or '')}: "
                f"{failures.quote(error.message)} "
                f"Check the network, and its address and credentials in {CONFIG_FILE}.",
                retry=True,
            )
        fix = _final_fix(error)
        retry = fix is None and isinstance(error, errors.AgentRunError)
        fix = fix or (failures.BUSY if retry else failures.SETTINGS)
        return ModelError(f"The call failed: {failures.quote(str(error))} {fix}", retry=retry)


def _refused(error: errors.ModelHTTPError) -> ModelError:
    """The library knows each provider's codes, so its reading of them comes first."""
    said = failures.said_in(error.body)
    headers, status = error.headers or {}, error.status_code
    fix = _final_fix(error)
    busy = status in (408, 409, 429) or status >= 500 or isinstance(error, _BUSY)
    retry = fix != failures.BILLING and failures.should_retry(headers, busy)
    fix = failures.BUSY if retry else fix or failures.ADDRESS
    return ModelError(
        f"It answered {status}: {failures.quote(said)} {fix}", retry=retry, after=error.retry_after
    )


def _final_fix(error: Exception) -> str | None:
    return next((fix for kind, fix in _FINAL_FIXES.items() if isinstance(error, kind)), None)


def _text_in(event: object) -> str:
    if isinstance(event, ai.PartStartEvent) and isinstance(event.part, ai.TextPart):
        return event.part.content
    if isinstance(event, ai.PartDeltaEvent) and isinstance(event.delta, ai.TextPartDelta):
        return event.delta.content_delta
    return ""
