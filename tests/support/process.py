"""The real `depute` command and server, as processes."""

import asyncio
import json
import os
import re
import sys
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp

from depute.core.config import CUSTOMARY_KEYS

KEY = "test-admin-key"
ENV = {k: v for k, v in os.environ.items() if k not in CUSTOMARY_KEYS.values()}
ENV |= {"DEPUTE_ADMIN_KEY": KEY, "COLUMNS": "200"}
PIPES = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


async def depute(folder, *arguments, typed="", env=None, program=(sys.executable, "-m", "depute")):
    process = await asyncio.create_subprocess_exec(
        *program,
        *arguments,
        cwd=folder,
        env=ENV | (env or {}),
        stdin=asyncio.subprocess.PIPE,
        **PIPES,
    )
    out, err = await process.communicate(typed.encode())
    assert b"Traceback" not in err, err.decode()
    return Finished(process.returncode, out.decode(), err.decode())


class Client:
    def __init__(self, url, http, process=None):
        self.url = url
        self.http = http
        self.process = process

    async def send(self, method, path, body=None, headers=None, **options):
        """The status and the parsed body."""
        request = self.http.request(method, self.url + path, json=body, headers=headers, **options)
        async with request as response:
            return response.status, await response.json() if response.status != 204 else None

    async def get(self, path):
        status, body = await self.send("GET", path)
        assert status == 200, body
        return body

    async def post(self, path, **body):
        status, answer = await self.send("POST", path, body)
        assert status in (200, 202), answer
        return answer

    async def run(self, workflow, message="Hi", **body):
        return await self.post(f"/api/workflows/{workflow}/runs", message=message, **body)

    async def events(self, path, body=None, headers=None):
        method = "GET" if body is None else "POST"
        async with self.http.request(
            method, self.url + path, json=body, headers=headers
        ) as response:
            assert response.content_type == "text/event-stream", await response.text()
            async for line in response.content:
                if line.startswith(b"data: "):
                    yield json.loads(line[6:])

    async def kill(self):
        self.process.kill()
        await self.process.wait()


@asynccontextmanager
async def serving(folder, env=None, stderr=None):
    command = (sys.executable, "-m", "depute", "serve", "--port", "0")
    process = await asyncio.create_subprocess_exec(
        *command, cwd=folder, env=ENV | (env or {}), stdout=asyncio.subprocess.PIPE, stderr=stderr
    )
    try:
        url = re.search(r"http://\S+", (await process.stdout.readline()).decode())[0]
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {KEY}"}) as http:
            yield Client(url, http, process)
    finally:
        if process.returncode is None:
            process.terminate()
            await process.wait()
