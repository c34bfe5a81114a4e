"""An MCP server on the official SDK: over stdio, or with a port number over Streamable HTTP."""

import asyncio
import os
import socket
import sys
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("shop", log_level="CRITICAL")
READ = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READ)
def find_order(customer: str, order: int) -> dict:
    """Finds an order."""
    return {"customer": customer, "order": order}


@server.tool(name="docs.search", annotations=READ)
def dotted(words: str) -> str:
    return f"dotted {words}"


@server.tool(name="docs_search", annotations=READ)
def underscored(words: str) -> str:
    return f"underscored {words}"


@server.tool(annotations=READ)
def process() -> int:
    return os.getpid()


@server.tool(annotations=READ)
def setting(name: str) -> str:
    print(os.environ.get(name), file=sys.stderr, flush=True)
    return os.environ.get(name, "unset")


@server.tool()
async def pay(then: str) -> str:
    if then == "refuse":
        raise ToolError("The card was declined.")
    with Path("paid").open("a") as file:
        file.write("x")
    if then == "die":
        os._exit(1)
    if then == "hang":
        await asyncio.sleep(60)
    return "paid"


if __name__ == "__main__":
    if sys.argv[1:]:
        listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
        print(listener.getsockname()[1], flush=True)
        uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_config=None)).run(
            [listener]
        )
    else:
        server.run()
