from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from depute.core.config import McpConnection
from depute.core.context import Environment
from depute.core.errors import StepError, suggest
from depute.core.mapping import Signature
from depute.core.node import Finding, Names
from depute.core.threads import in_thread
from depute.core.values import Json
from depute.core.workflow import Catalog, Workflow
from depute.nodes._call import Call, Tool
from depute.nodes._foreign import Schemas, as_map
from depute.nodes._sending import Sending
from depute.nodes._tool import check_connection, connection_of
from depute.nodes._toolset import ToolSet

if TYPE_CHECKING:
    from depute.nodes._clients.mcp import Server


class Mcp(ToolSet):
    """Offers the tools of an MCP server."""

    type: Literal["mcp"] = "mcp"
    only: Names | None = Field(None, alias="tools")
    """The server's names for the tools to use. The default is all of them."""

    label = "MCP"
    list_field = "tools"
    listing_seconds = 60

    @property
    def chosen(self) -> list[str]:
        return list(dict.fromkeys(self.only or ()))

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        yield from super().check(workflow, catalog)
        yield from check_connection(self.connection, McpConnection, catalog)
        if self.only == []:
            yield Finding(("tools",), 'Name a tool, or remove "tools" to use all of them.')

    async def listed(self, env: Environment, sending: Sending) -> list[Tool]:
        server = await self._server(env)
        found = {tool["name"]: tool for tool in await server.tools(sending)}
        for name in self.chosen:
            if name not in found:
                raise StepError(f'"{self.connection}" has no tool "{name}". {suggest(name, found)}')
        return [self._tool(name, found[name]) for name in self.chosen or found]

    def _tool(self, name: str, listed: Json) -> Tool:
        schema = as_map(listed.get("inputSchema"))
        schemas = Schemas(schema)
        parameters = schemas.parameters(*schemas.fields(schema))
        says_nothing = "properties" not in schema and not parameters["properties"]
        if schema.get("additionalProperties", says_nothing) is not False:
            parameters["additionalProperties"] = True
        effect = as_map(listed.get("annotations")).get("readOnlyHint") is not True
        signature = Signature(listed.get("description") or "", parameters)
        return Tool(name, signature, partial(self._call, name, effect), effect=effect)

    async def _call(self, name: str, effect: bool, call: Call) -> Any:
        with Sending(self.connection, self.seconds) as sending:
            server = await self._server(call.run.env)
            return await server.call(name, call.payload, sending, effect=effect)

    async def _server(self, env: Environment) -> "Server":
        connection = connection_of(env, self.connection, McpConnection)
        return await server_of(env, self.connection, connection)


async def server_of(env: Environment, name: str, connection: McpConnection) -> "Server":
    # The SDK takes a second to import, which would hold up every other run.
    await in_thread(lambda: import_module("depute.nodes._clients.mcp"))
    from depute.nodes._clients.mcp import Server

    return await env.resource(("mcp", name), lambda: Server(env, connection))
