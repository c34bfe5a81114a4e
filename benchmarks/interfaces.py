"""CPU per refund turn through `/v1`, `/mcp` and Python, against the native route."""

import argparse
import json
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import aiohttp
import uvloop

import depute
from benchmarks import refund, rig

AT_ONCE = 50
LIMIT = 1.5
MODERN, LEGACY = "2026-07-28", "2025-11-25"


async def completion_turn(http: aiohttp.ClientSession, message: str, stream: bool = False) -> str:
    body = {"model": "support", "messages": [{"role": "user", "content": message}]}
    async with http.post("/v1/chat/completions", json=body | {"stream": stream}) as reply:
        text = await reply.text()
    if not stream:
        return json.loads(text)["choices"][0]["message"]["content"]
    chunks = [json.loads(line[6:]) for line in text.split("\n") if line.startswith("data: {")]
    return "".join(chunk["choices"][0]["delta"].get("content", "") for chunk in chunks)


async def mcp_turn(http: aiohttp.ClientSession, message: str, version: str = MODERN) -> str:
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": version}
    params = {"name": "support", "arguments": {"message": message}}
    if version == MODERN:
        headers |= {"Mcp-Method": "tools/call", "Mcp-Name": "support"}
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    async with http.post("/mcp", json=body, headers=headers) as reply:
        return (await reply.json())["result"]["content"][0]["text"]


# Each turn, and the native one that it is compared with.
OVER_HTTP = {
    "native": (rig.native_turn, "native"),
    "/v1": (completion_turn, "native"),
    "/mcp": (mcp_turn, "native"),
    f"/mcp, protocol {LEGACY}": (partial(mcp_turn, version=LEGACY), "native"),
    "native, streaming": (partial(rig.native_turn, stream=True), "native, streaming"),
    "/v1, streaming": (partial(completion_turn, stream=True), "native, streaming"),
}


async def cost(turn: refund.Turn, cpu: Callable[[], float], turns: int) -> float:
    await refund.play(turn, AT_ONCE, AT_ONCE)
    before = cpu()
    await refund.play(turn, turns, AT_ONCE)
    return (cpu() - before) * 1000 / turns


async def measure(model: rig.Started, turns: int, repeats: int) -> list[dict[str, float]]:
    """Short rounds of every interface, so that a change in the machine's load falls on all."""
    with (
        rig.refund_workspace(model) as served,
        rig.refund_workspace(model) as folder,
        rig.depute_server(served) as server,
    ):
        async with rig.client_of(server) as http, depute.Workspace(folder) as workspace:

            async def python_turn(message: str) -> str:
                return (await workspace.run("support", message)).reply

            ways = {
                name: (partial(turn, http), server.cpu) for name, (turn, _) in OVER_HTTP.items()
            }
            ways["Python"] = python_turn, time.process_time
            return [
                {name: await cost(turn, cpu, turns) for name, (turn, cpu) in ways.items()}
                for _ in range(repeats)
            ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=400)
    parser.add_argument("--repeats", type=int, default=11)
    options = parser.parse_args()
    with rig.model_server() as model:
        rounds = uvloop.run(measure(model, options.turns, options.repeats))
    print("| Interface | CPU ms per turn | Times the native route's |\n|---|--:|--:|")
    over = []
    for name in rounds[0]:
        native = OVER_HTTP[name][1] if name in OVER_HTTP else "native"
        ratio = median(found[name] / found[native] for found in rounds)
        print(f"| {name} | {median(found[name] for found in rounds):.2f} | {ratio:.2f} |")
        over += [name] if ratio > LIMIT else []
    if over:
        raise SystemExit(f"Over {LIMIT} times the native route: {'; '.join(over)}")


if __name__ == "__main__":
    main()
