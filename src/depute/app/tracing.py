"""Whether spans are sent. Nothing of OpenTelemetry is imported unless they are."""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from importlib.util import find_spec

from depute.app.settings import Settings
from depute.core.values import Json
from depute.engine.tree import Tree

PARTING_SECONDS = 3.0  # how long a process that is leaving waits for the receiver

log = logging.getLogger(__name__)


@asynccontextmanager
async def tracing(settings: Settings) -> AsyncIterator[Callable[[Tree, list[Json]], None] | None]:
    """Gives the engine's observer, if the OTEL_* variables ask for one."""
    given = os.environ if settings.fault else settings.variables()
    variables = {name: value for name, value in given.items() if name.startswith("OTEL_") and value}
    if not _is_wanted(variables):
        yield None
    elif obstacle := _obstacle(variables):
        # A platform may set these for every process, which is no reason to stop serving.
        log.warning("No spans are sent. %s", obstacle)
        yield None
    else:
        from depute.app.otlp import Sender

        sender = Sender(variables)
        try:
            yield sender.observe
        finally:
            leaving = threading.Thread(target=sender.close, daemon=True)
            leaving.start()
            await asyncio.to_thread(leaving.join, PARTING_SECONDS)
            if leaving.is_alive():
                log.warning("The OTLP receiver did not take the last spans in time.")


def _is_wanted(variables: Mapping[str, str]) -> bool:
    if variables.get("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return False
    if exporters := variables.get("OTEL_TRACES_EXPORTER"):
        return exporters.strip().lower() != "none"
    return bool(_otlp(variables, "ENDPOINT"))


def _obstacle(variables: Mapping[str, str]) -> str | None:
    if "otlp" not in variables.get("OTEL_TRACES_EXPORTER", "otlp").lower():
        return 'Set OTEL_TRACES_EXPORTER to "otlp", the only one that Depute has.'
    if _otlp(variables, "PROTOCOL") not in (None, "http/protobuf"):
        return 'Set OTEL_EXPORTER_OTLP_PROTOCOL to "http/protobuf", and use the HTTP port (4318).'
    try:
        installed = find_spec("opentelemetry.exporter.otlp.proto.http")
    except ModuleNotFoundError:
        installed = None
    return None if installed else 'Install the extra: pip install "depute[otel]".'


def _otlp(variables: Mapping[str, str], setting: str) -> str | None:
    general = variables.get(f"OTEL_EXPORTER_OTLP_{setting}")
    return variables.get(f"OTEL_EXPORTER_OTLP_TRACES_{setting}", general)
