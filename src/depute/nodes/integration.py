from collections.abc import Iterator
from functools import partial
from typing import Literal

from pydantic import Field

from depute.core.config import HttpConnection
from depute.core.context import Environment
from depute.core.errors import StepError, suggest
from depute.core.node import Finding, Names
from depute.core.workflow import Catalog, Workflow
from depute.nodes._call import Tool
from depute.nodes._openapi import Api, api_of
from depute.nodes._request import READS
from depute.nodes._sending import Sending
from depute.nodes._tool import check_connection, connection_of
from depute.nodes._toolset import ToolSet
from depute.nodes.http import send


class Integration(ToolSet):
    """Makes a tool of each chosen operation of an OpenAPI document."""

    type: Literal["integration"] = "integration"
    operations: Names = Field(default_factory=list)
    """Each is an operationId, or a method and a path such as "GET /orders/{id}"."""

    label = "Integration"
    list_field = "operations"

    @property
    def chosen(self) -> list[str]:
        return list(dict.fromkeys(self.operations))

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        yield from check_connection(self.connection, HttpConnection, catalog)
        connection = catalog.config.connections.get(self.connection)
        if isinstance(connection, HttpConnection) and not connection.openapi:
            message = f'Give "{self.connection}" an "openapi" file or URL in depute.yaml.'
            yield Finding(("connection",), message)
        if self.operations:
            yield from super().check(workflow, catalog)
        else:
            yield Finding(("operations",), 'List the "operations" to use, by operationId.')

    async def listed(self, env: Environment, sending: Sending) -> list[Tool]:
        api = await api_of(env, connection_of(env, self.connection, HttpConnection), sending)
        return [self._tool(api, name) for name in self.chosen]

    def _tool(self, api: Api, name: str) -> Tool:
        operation = api.operation(name)
        if operation is None:
            message = f'"{self.connection}" has no operation "{name}".'
            raise StepError(f"{message} {suggest(name, api.routes)}")
        call = partial(send, name=self.connection, seconds=self.seconds, write=operation.request)
        return Tool(name, operation.signature, call, effect=operation.method not in READS)
