"""Kills a loaded server with SIGKILL again and again, and counts what was lost or done twice.

    python -m benchmarks.soak [--kills 200] [--seed 1]

Each run pays three times: in a sync child, in a wait child after an approval, and in a job. The
payments go to a service in this process, which counts every request and ignores idempotency keys.
"""

import argparse
import asyncio
import itertools
import json
import random
import re
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from aiohttp.test_utils import RawTestServer
from aiohttp.web import Response

from tests.support.chat_server import call, chat_server
from tests.support.files import action, agent, flow, model_at, python, write_workspace
from tests.support.process import depute, serving
from tests.support.waiting import until

CALLERS = 8
MOST_UNPAID = 50  # orders; a slow machine must not pile up more than it can finish
LONGEST_LIFE_SECONDS = 0.6
DRAIN_SECONDS = 90
MODES = ("sync", "wait", "async")

TOOLS = """
from urllib.request import ProxyHandler, build_opener

@depute.tool
def pay(payment: str) -> str:
    build_opener(ProxyHandler({})).open("BANK/" + payment, data=b"").close()
    return "paid " + payment
"""


@dataclass
class Tally:
    kills: int
    acknowledged: int
    payments: int
    uncertain: int
    faults: dict[str, int]


def write_files(folder, model_url, bank_url):
    tools = {f"in_{mode}": action(f"in_{mode}", mode=mode) for mode in MODES}
    children = {
        f"in_{mode}": flow(
            a=agent("pay"),
            pay=python(
                "pay",
                approval=mode == "wait",
                inputs={"payment": {"variable": f"{{{{ ctx.order }}}}-{mode}"}},
            ),
        )
        for mode in MODES
    }
    main = flow(a=agent(*tools), **tools)
    write_workspace(
        folder, model_at(model_url), TOOLS.replace("BANK", bank_url), main=main, **children
    )


class Soak:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.received = Counter()
        self.acknowledged = {}  # by order: its run
        self.unanswered = set()  # orders that were sent, and may or may not have started a run
        self.uncertain = set()
        self.orders = (f"o{n}" for n in itertools.count())

    async def bank(self, request):
        self.received[request.path[1:]] += 1
        await asyncio.sleep(self.random.uniform(0, 0.03))
        return Response()

    async def model(self, body):
        await asyncio.sleep(self.random.uniform(0, 0.03))
        last = body["messages"][-1]
        if last["role"] == "user" and "background job" not in last["content"]:
            return [call(tool["function"]["name"]) for tool in body["tools"]]
        results = [m["content"] for m in body["messages"] if m["role"] == "tool"]
        return ", ".join(re.findall(r"paid [\w-]+", " ".join(results or [last["content"]]))) or "?"

    async def send(self, server, order):
        """After a lost answer the same order is sent again, with the same Idempotency-Key."""
        self.unanswered.add(order)
        wait = self.random.random() < 0.75
        body = {"message": "Pay", "ctx": {"order": order}, "conversation": order, "wait": wait}
        path, headers = "/api/workflows/main/runs", {"Idempotency-Key": order}
        status, run = await server.send("POST", path, body, headers)
        assert status in (200, 202), run
        self.acknowledged[order] = run["id"]
        self.unanswered.remove(order)

    async def resend(self, server):
        await asyncio.gather(*(self.send(server, order) for order in list(self.unanswered)))

    async def caller(self, server):
        while server.process.returncode is None:
            if len(self.acknowledged) - len(self.received) / len(MODES) < MOST_UNPAID:
                await self.send(server, next(self.orders))
            await asyncio.sleep(self.random.uniform(0, 0.3))

    async def answer(self, server, task):
        """Approves everything, and asks the bank what became of an uncertain payment."""
        body = {"decision": "approve"}
        if task["kind"] == "uncertain":
            self.uncertain.add(task["id"])
            payment = task["data"]["payload"]["payment"]
            done = payment in self.received
            body = {"decision": "done" if done else "retry", "reply": f"paid {payment}"}
        await server.post(f"/api/tasks/{task['id']}", **body)

    async def operator(self, server):
        while True:
            tasks = (await server.get("/api/tasks"))["items"]
            await asyncio.gather(*(self.answer(server, task) for task in tasks))
            await asyncio.sleep(0.02)

    async def next_payment(self):
        before = len(self.received)
        await until(lambda: len(self.received) > before, DRAIN_SECONDS)

    async def live_and_die(self, folder):
        async with serving(folder) as server:
            work = [self.resend(server), self.operator(server)]
            work += [self.caller(server) for _ in range(CALLERS)]
            load = asyncio.gather(*work, return_exceptions=True)
            if self.random.random() < 0.8:  # the other kills may land while it is still recovering
                await self.next_payment()
            await asyncio.sleep(self.random.uniform(0, LONGEST_LIFE_SECONDS))
            await server.kill()
            for error in await load:
                if error and not isinstance(error, aiohttp.ClientError):
                    raise error

    async def drain(self, server):
        operator = asyncio.create_task(self.operator(server))
        with suppress(TimeoutError):  # whatever is unfinished then counts as lost
            async with asyncio.timeout(DRAIN_SECONDS):
                await self.resend(server)
                while await _unfinished(server):
                    await asyncio.sleep(0.1)
        operator.cancel()

    async def faults(self, server):
        lost = misreported = 0
        for order, id in self.acknowledged.items():
            _, run = await server.send("GET", f"/api/runs/{id}")
            lost += run.get("status") != "completed"
            _, chat = await server.send("GET", f"/api/workflows/main/conversations/{order}")
            told = [m["content"] for m in chat.get("messages", ()) if "paid" in m["content"]]
            expected = [f"paid {order}-async", f"paid {order}-sync, paid {order}-wait"]
            misreported += sorted(told) != expected
        owed = {f"{order}-{mode}" for order in self.acknowledged for mode in MODES}
        return {
            "acknowledged runs lost": lost,
            "payments repeated": sum(count - 1 for count in self.received.values()),
            "payments missing": len(owed - self.received.keys()),
            "conversations without exactly one reply and one follow-up": misreported,
        }


async def _unfinished(server):
    """A run can pass from one list to another between two looks, so the first is read again."""
    for status in ("running", "waiting", "running"):
        if (await server.get(f"/api/runs?status={status}&limit=1"))["items"]:
            return True
    return False


async def soak(folder, kills, seed):
    test = Soak(seed)
    async with chat_server(test.model) as model, RawTestServer(test.bank, host="127.0.0.1") as bank:
        write_files(folder, model.url, f"http://127.0.0.1:{bank.port}")
        published = await depute(folder, "publish")
        assert published.code == 0, published.err
        for _ in range(kills):
            await test.live_and_die(folder)
        async with serving(folder) as server:
            await test.drain(server)
            faults = await test.faults(server)
    return Tally(kills, len(test.acknowledged), test.received.total(), len(test.uncertain), faults)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        tally = asyncio.run(soak(Path(folder), given.kills, given.seed))
    print(json.dumps(vars(tally), indent=2))
    sys.exit(any(tally.faults.values()))


if __name__ == "__main__":
    main()
