"""A scripted Chat Completions server: it calls the first tool on offer, then repeats its result."""

import asyncio
import json
import re
import socket
import sys
from itertools import count

import uvloop
from aiohttp import web

PIECES = 20
USAGE = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}


def decide(body: dict, number: int) -> dict:
    last = body["messages"][-1]
    if last["role"] == "tool" or not body.get("tools"):
        return {"content": f"This is what came back: {last['content'][:200]}"}
    tool = body["tools"][0]["function"]
    order = re.search(r"A\d{4,}", str(last["content"]))[0]
    arguments = json.dumps(dict.fromkeys(tool["parameters"]["properties"], order))
    function = {"name": tool["name"], "arguments": arguments}
    return {
        "tool_calls": [
            {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        ]
    }


def chunks(message: dict, finish: str) -> list[dict]:
    deltas = [{"role": "assistant"} | message]
    if text := message.get("content"):
        cuts = [len(text) * n // PIECES for n in range(PIECES + 1)]
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"content": text[cuts[n] : cuts[n + 1]]} for n in range(PIECES)]
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": finish})
    return [*({"choices": [choice]} for choice in choices), {"choices": [], "usage": USAGE}]


async def main(delay: float) -> None:
    numbers, answered = count(1), 0

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        nonlocal answered
        if request.method == "GET":
            return web.json_response(answered)
        body, answered = json.loads(await request.content.read()), next(numbers)
        message = decide(body, answered)
        finish = "stop" if "content" in message else "tool_calls"
        head = {"id": f"chatcmpl-{answered}", "created": 0, "model": body["model"]}
        if delay:
            await asyncio.sleep(delay)
        if not body.get("stream"):
            choice = {
                "index": 0,
                "message": {"role": "assistant"} | message,
                "finish_reason": finish,
            }
            return web.json_response(
                head | {"object": "chat.completion", "choices": [choice], "usage": USAGE}
            )
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await stream.prepare(request)
        for chunk in chunks(message, finish):
            data = json.dumps(head | {"object": "chat.completion.chunk"} | chunk)
            await stream.write(f"data: {data}\n\n".encode())
        await stream.write_eof(b"data: [DONE]\n\n")
        return stream

    runner = web.ServerRunner(web.Server(handle, access_log=None))
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener, backlog=8192).start()
    print(f"http://127.0.0.1:{listener.getsockname()[1]}/v1", flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    uvloop.run(main(float(sys.argv[1])))
