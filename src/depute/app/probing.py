"""The test buttons of Settings: does this model or connection answer?"""

import asyncio
import time
from dataclasses import dataclass

from depute.core.chat import Message, ModelError, ModelRequest
from depute.core.errors import NotFound, StepError, suggest
from depute.engine.environment import Loaded
from depute.models.router import Models
from depute.nodes._probe import probe

MODEL_SECONDS = 60
_QUESTION = ModelRequest("", [Message("user", "Reply with the word OK.")], max_tokens=16)


@dataclass(frozen=True, slots=True)
class Probed:
    ok: bool
    message: str
    latency_ms: float


async def try_setting(env: Loaded, section: str, name: str) -> Probed:
    known = env.config.models if section == "models" else env.config.connections
    if name not in known:
        raise NotFound(f'There is no "{name}" under {section}. {suggest(name, known)}')
    began = time.monotonic()
    try:
        ok, message = True, await (_ask if section == "models" else probe)(name, env)
    except (ModelError, StepError) as error:
        ok, message = False, env.scrubber.text(str(error))
    return Probed(ok, message, round((time.monotonic() - began) * 1000, 1))


async def _ask(name: str, env: Loaded) -> str:
    """Without its fallback, which would hide a failure."""
    config = env.config.models[name].model_copy(update={"fallback": None})
    alone = Models({name: config}, env.folder, {})
    try:
        async with asyncio.timeout(MODEL_SECONDS):
            await alone.complete(name, _QUESTION, None)
    except TimeoutError:
        loading = " It may still be downloading." if config.provider == "local" else ""
        raise ModelError(f"There was no answer within {MODEL_SECONDS} seconds.{loading}") from None
    finally:
        await alone.aclose()
    return "The model answered."
