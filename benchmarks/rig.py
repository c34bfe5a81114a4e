"""The processes that a measurement needs: a scripted model, and Depute serving the refund turn."""

import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import urllib.request
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

import aiohttp
import psutil

from benchmarks import refund

ROOT = Path(__file__).parents[1]
KEY = "benchmark-key"
DEPUTE = (sys.executable, "-m", "depute")

TOOLS = """
import depute
from benchmarks import refund

lookup_order = depute.tool(read_only=True)(refund.lookup_order)
"""
WORKFLOWS = {
    "support": {
        "agent": {"type": "agent", "instructions": refund.FRONT, "tools": ["refund"]},
        "refund": {
            "type": "action",
            "workflow": "refunds",
            "name": "request_refund",
            "description": refund.DELEGATE,
            "inputs": {"request": {"ai": "What the customer asks for."}},
        },
    },
    "refunds": {
        "agent": {"type": "agent", "instructions": refund.SPECIALIST, "tools": ["lookup_order"]},
        "lookup_order": {"type": "python", "function": "lookup_order"},
    },
}


@dataclass
class Started:
    url: str
    process: psutil.Process

    def cpu(self) -> float:
        """Seconds of user and system time, in all its threads."""
        return sum(self.process.cpu_times()[:2])

    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6


@contextmanager
def started(*command: str | Path) -> Iterator[Started]:
    """A process whose first line of output has its address."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    env = os.environ | {"DEPUTE_ADMIN_KEY": KEY}
    with subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Started(
                re.search(r"http://\S+", process.stdout.readline())[0], psutil.Process(process.pid)
            )
        finally:
            process.terminate()


def model_server(delay: float = 0):
    return started(sys.executable, "-m", "benchmarks.model", str(delay))


def calls_to(model: Started) -> int:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(model.url) as reply:
        return json.load(reply)


@contextmanager
def refund_workspace(model: Started) -> Iterator[Path]:
    """Published, with default settings. TMPDIR should be on a real disk."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        default = {"provider": "openai-compatible", "base_url": model.url, "name": "scripted"}
        default["api_key"] = "sk-benchmark-0123456789abcdef"  # so that scrubbing is paid for too
        (folder / "depute.yaml").write_text(json.dumps({"models": {"default": default}}))
        (folder / "tools.py").write_text(TOOLS)
        (folder / "workflows").mkdir()
        for id, nodes in WORKFLOWS.items():
            nodes = {"start": {"type": "trigger", "next": "agent"}} | nodes
            (folder / "workflows" / f"{id}.yaml").write_text(json.dumps({"nodes": nodes}))
        subprocess.run(
            [*DEPUTE, "publish", "-w", folder], cwd=ROOT, check=True, capture_output=True
        )
        yield folder


def depute_server(folder: Path):
    return started(*DEPUTE, "serve", "--port", "0", "-w", folder)


@asynccontextmanager
async def client_of(server: Started) -> AsyncIterator[aiohttp.ClientSession]:
    headers, connector = {"Authorization": f"Bearer {KEY}"}, aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(
        server.url, headers=headers, connector=connector, raise_for_status=True
    ) as http:
        yield http


async def native_turn(http: aiohttp.ClientSession, message: str, **body: object) -> str:
    async with http.post("/api/workflows/support/runs", json={"message": message, **body}) as reply:
        text = await reply.text()
    if not body.get("stream"):
        return json.loads(text)["reply"]
    events = [json.loads(line[6:]) for line in text.split("\n") if line.startswith("data: ")]
    return "".join(
        e["text"] for e in events if e["type"] == "text" and e["run"] == events[0]["run"]
    )
