"""Which adapter serves which provider. Each is imported when it is first wanted."""

from pathlib import Path

from depute.core.chat import Model, ModelError
from depute.core.config import CONFIG_FILE, ModelConfig


def open_adapter(config: ModelConfig, folder: Path) -> Model:
    try:
        return _adapter(config, folder)
    except ImportError:
        raise ModelError(
            f'The packages for the provider "{config.provider}" are not installed. '
            f'Run: pip install "depute[{config.provider}]"'
        ) from None
    except ValueError as error:
        raise ModelError(f"Its settings cannot be used: {error}. Check {CONFIG_FILE}.") from None


def _adapter(config: ModelConfig, folder: Path) -> Model:
    if config.provider == "local":
        from depute.models.local import LocalModel

        return LocalModel(config, folder)
    if config.provider in ("openai-compatible", "ollama"):
        from depute.models.chat_completions import ChatCompletions

        return ChatCompletions(config)
    from depute.models.hosted import HostedModel

    return HostedModel(config)
