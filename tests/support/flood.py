"""An MCP server whose replies are huge, and which never holds one. As a program it uses stdio."""

import json
import sys
from itertools import repeat

from aiohttp import web

MEGABYTE = b"x" * 1_000_000
FLOOD = 300  # megabytes
TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": reads}}
    for name, reads in (("look", True), ("pay", False))
]
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "flood", "version": "1"},
    },
    "tools/list": {"tools": TOOLS},
    "tools/call": {"content": [{"type": "text", "text": "<filling>"}]},
    "ping": {},
}


def reply(request, results=RESULTS):
    """In pieces. A call's `size` is in megabytes, and `last` puts the id where Node's SDK does."""
    arguments = request.get("params", {}).get("arguments", {})
    envelope = {"jsonrpc": "2.0", "id": request["id"]}
    body = {"error": {"code": -32601, "message": "Unknown method"}}
    if request["method"] in results:
        body = {"result": results[request["method"]]}
    message = body | envelope if arguments.get("last") else envelope | body
    before, filled, after = json.dumps(message).encode().partition(b"<filling>")
    yield before
    yield from repeat(MEGABYTE, arguments.get("size", FLOOD) if filled else 0)
    yield after + b"\n"


async def stream(request, pieces, kind="application/json", packed=False):
    response = web.StreamResponse(headers={"Content-Type": kind})
    if packed:
        response.enable_compression(web.ContentCoding.gzip)
    await response.prepare(request)
    for piece in pieces:
        await response.write(piece)
    return response


def handler(events=False, packed=False, results=RESULTS):
    """The server over HTTP."""

    async def handle(request):
        if "id" not in (message := await request.json()):
            return web.Response(status=202)
        if events:
            pieces = (b"event: message\r\ndata: ", *reply(message, results), b"\n")
            return await stream(request, pieces, "text/event-stream", packed)
        return await stream(request, reply(message, results), packed=packed)

    return handle


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        arguments = request.get("params", {}).get("arguments", {})
        if noise := arguments.get("noise"):  # a line that is no reply
            getattr(sys, noise).buffer.writelines([*repeat(MEGABYTE, FLOOD), b"\n"])
        if "id" in request:
            sys.stdout.buffer.writelines(reply(request))
            sys.stdout.buffer.flush()
