"""Connects pydantic-ai to each hosted provider. Only the chosen provider's SDK is imported."""

from contextlib import AsyncExitStack
from typing import Any

import httpx2
from pydantic_ai.models import Model

from depute.core.addresses import host_of, is_loopback
from depute.core.chat import ModelError
from depute.core.config import CONFIG_FILE, CUSTOMARY_KEYS, ModelConfig

CONNECT_SECONDS = 10

# The `options` that choose an AWS account and region. All others are model settings.
AWS_OPTIONS = (
    "region_name",
    "profile_name",
    "aws_access_key_id",
    "aws_secret_access_key",
    "aws_session_token",
)


def connect(config: ModelConfig, closing: AsyncExitStack) -> Model:
    if not config.api_key and config.provider != "bedrock":  # AWS has other ways to sign in
        raise ModelError(
            f"It has no key. Set {CUSTOMARY_KEYS[config.provider]} in the environment or in "
            f'.env, or give it an "api_key" in {CONFIG_FILE}.'
        )
    connectors = {"openai": _openai, "anthropic": _anthropic, "google": _google}
    return connectors.get(config.provider, _bedrock)(config, closing)


def _openai(config: ModelConfig, closing: AsyncExitStack) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(**_access(config, closing))
    # The journal keeps the reasoning, so OpenAI need not keep the conversation.
    settings = OpenAIResponsesModelSettings(max_retries=0, openai_store=False)
    return OpenAIResponsesModel(config.name, provider=provider, settings=settings)


def _anthropic(config: ModelConfig, closing: AsyncExitStack) -> Model:
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(**_access(config, closing))
    return AnthropicModel(config.name, provider=provider, settings={"max_retries": 0})


def _google(config: ModelConfig, closing: AsyncExitStack) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(**_access(config, closing))
    return GoogleModel(config.name, provider=provider, settings={"max_retries": 0})


def _access(config: ModelConfig, closing: AsyncExitStack) -> dict[str, Any]:
    """The client is ours because the SDKs' own follow redirects and limit connections."""
    client = httpx2.AsyncClient(
        timeout=httpx2.Timeout(config.timeout, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=100),
        trust_env=not is_loopback(host_of(config.base_url)),
    )
    closing.push_async_callback(client.aclose)
    return {"api_key": config.api_key, "base_url": config.base_url, "http_client": client}


def _bedrock(config: ModelConfig, closing: AsyncExitStack) -> Model:
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    client = _bedrock_client(config)
    closing.callback(client.close)
    return BedrockConverseModel(config.name, provider=BedrockProvider(bedrock_client=client))


def _bedrock_client(config: ModelConfig) -> Any:
    """Built here, because boto3's retries can be turned off only on a new client."""
    import boto3  # type: ignore[import-untyped]
    import botocore.config  # type: ignore[import-untyped]
    import botocore.exceptions  # type: ignore[import-untyped]

    def add_key(request: Any, **_: Any) -> None:
        request.headers["Authorization"] = f"Bearer {config.api_key}"

    settings = botocore.config.Config(
        retries={"total_max_attempts": 1},
        connect_timeout=CONNECT_SECONDS,
        read_timeout=config.timeout,
        max_pool_connections=100,
        signature_version=botocore.UNSIGNED if config.api_key else None,
    )
    try:
        session = boto3.Session(**{k: v for k, v in config.options.items() if k in AWS_OPTIONS})
        client = session.client("bedrock-runtime", endpoint_url=config.base_url, config=settings)
    except botocore.exceptions.BotoCoreError as error:
        raise ModelError(
            f'{error} Check "region_name" and the other "options" in {CONFIG_FILE}.'
        ) from None
    if config.api_key:
        client.meta.events.register("before-send.bedrock-runtime", add_key)
    return client
