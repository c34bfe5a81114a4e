"""A connection's OpenAPI 3.0 or 3.1 document."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from depute.core.config import HttpConnection
from depute.core.context import Environment
from depute.core.errors import StepError
from depute.core.threads import in_thread
from depute.core.values import Json, decode, plain
from depute.nodes._foreign import as_list, as_map, resolve
from depute.nodes._operation import Operation
from depute.nodes._sending import Sending

MAX_BYTES = 30_000_000
MAX_VALUES = 3_000_000  # with YAML aliases expanded

_METHODS = ("get", "head", "post", "put", "patch", "delete")


class Api:
    def __init__(self, document: Json, connection: HttpConnection) -> None:
        self.document = document
        self.given = {name.lower() for name in connection.headers}
        self.routes: dict[str, tuple[str, str]] = {}  # by operationId, or else as "GET /path"
        for path, item in as_map(document.get("paths")).items():
            for method, operation in resolve(item, document).items():
                if method in _METHODS:
                    name = as_map(operation).get("operationId") or f"{method.upper()} {path}"
                    self.routes[str(name)] = method, path

    def operation(self, name: str) -> Operation | None:
        method, _, path = name.partition(" ")
        route = self.routes.get(name, (method.lower(), path))
        return (
            Operation(self.document, *route, self.given) if route in self.routes.values() else None
        )


async def api_of(env: Environment, connection: HttpConnection, sending: Sending) -> Api:
    """The document is read once for each load of depute.yaml."""

    @asynccontextmanager
    async def opened() -> AsyncIterator[Api]:
        content = await _content(env, connection, sending)
        yield await in_thread(lambda: Api(env.scrubber.value(_parse(content)), connection))

    return await env.resource(("openapi", sending.connection), opened)


async def _content(env: Environment, connection: HttpConnection, sending: Sending) -> bytes:
    source = connection.openapi
    if not source:
        raise StepError(f'The connection "{sending.connection}" has no "openapi". Add it.')
    if re.match("https?://", source):
        from depute.nodes._clients.web import download

        content = await download(env, connection, source, sending, MAX_BYTES + 1)
    else:
        try:
            with (env.folder / source).open("rb") as file:
                content = await in_thread(lambda: file.read(MAX_BYTES + 1))
        except OSError as error:
            raise StepError(f'The OpenAPI file "{source}": {error.strerror}.') from None
    if len(content) > MAX_BYTES:
        raise StepError(f"The OpenAPI document is over the limit of {MAX_BYTES:,} bytes.")
    return content


def _parse(content: bytes) -> Json:
    try:
        document = decode(content) if content.lstrip()[:1] == b"{" else _parse_yaml(content)
    except (msgspec.DecodeError, YAMLError, RecursionError, TypeError, ValueError) as error:
        reason = str(error).partition("\n")[0]
        raise StepError(f"The OpenAPI document is neither JSON nor YAML: {reason}") from None
    if not str(as_map(document).get("openapi")).startswith("3."):
        raise StepError('The document is not OpenAPI 3: it lacks "openapi: 3.…". Convert it.')
    return as_map(document)


def _parse_yaml(content: bytes) -> Any:
    queue = [YAML(typ="safe").load(content)]
    for value in queue:
        queue += value.values() if isinstance(value, dict) else as_list(value)
        if len(queue) > MAX_VALUES:
            raise StepError(f"The OpenAPI document holds over {MAX_VALUES:,} values.")
    return plain(queue[0])
