"""Plays one rival in this process, with no HTTP layer in front of it, and prints its figures."""

import asyncio
import importlib
import json
import sys
import time

import httpx2
from openai import DefaultAioHttpClient

from benchmarks import refund


async def main(name: str, settings: dict) -> None:
    rival = importlib.import_module(f"benchmarks.rivals.with_{name}")
    # The OpenAI client's fastest transport, with enough connections never to queue.
    limits = httpx2.Limits(max_connections=1000, max_keepalive_connections=1000)
    http = DefaultAioHttpClient(limits=limits, trust_env=False)
    async with http, rival.opened(settings["url"], http, settings["stream"]) as turn:
        await refund.play(turn, settings["warm_up"], settings["warm_up"])
        before = time.process_time()
        seconds = await refund.play(turn, settings["turns"], settings["at_once"])
        print(json.dumps({"cpu": time.process_time() - before, "seconds": seconds}))


asyncio.run(main(sys.argv[1], json.loads(sys.argv[2])))
