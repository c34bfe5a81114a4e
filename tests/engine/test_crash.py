"""A real server, killed with SIGKILL."""

import asyncio

from tests.support.chat_server import call, chat_server
from tests.support.files import action, agent, flow, model_at, python, write_workspace
from tests.support.process import depute, serving
from tests.support.waiting import until

TOOLS = """
from pathlib import Path

@depute.tool
def pay() -> str:
    with Path("ledger").open("a") as ledger:
        ledger.write("paid\\n")
    return "450"
"""


async def test_a_run_killed_in_its_childs_model_call_finishes_and_repeats_no_step(tmp_path):
    asked, restarted = [], asyncio.Event()

    async def answer(body):
        who, last = body["messages"][0]["content"], body["messages"][-1]
        asked.append((who, last["role"]))
        if last["role"] == "user":
            return call("child" if who == "front" else "pay")
        if who == "child":
            await restarted.wait()
        return f"{who}: {last['content']}"

    async with chat_server(answer) as model:
        front = flow(a=agent("child", instructions="front"), child=action("child"))
        child = flow(a=agent("pay", instructions="child"), pay=python("pay"))
        write_workspace(tmp_path, model_at(model.url), TOOLS, front=front, child=child)
        await depute(tmp_path, "publish")
        async with serving(tmp_path) as server:
            started = await server.run("front", conversation="c", wait=False)
            await until(lambda: ("child", "tool") in asked)
            await server.kill()
        restarted.set()
        async with serving(tmp_path) as server:
            events = [event async for event in server.events(f"/api/runs/{started['id']}/events")]
            runs = (await server.get("/api/runs"))["items"]
            said = (await server.get("/api/workflows/front/conversations/c"))["messages"]

    assert (events[-1]["run"], events[-1]["reply"]) == (started["id"], "front: child: 450")
    assert (tmp_path / "ledger").read_text() == "paid\n"
    interrupted = ("child", "tool")
    assert asked == [
        ("front", "user"),
        ("child", "user"),
        interrupted,
        interrupted,
        ("front", "tool"),
    ]
    assert [(r["workflow"], r["status"]) for r in runs] == [
        ("child", "completed"),
        ("front", "completed"),
    ]
    assert [message["content"] for message in said] == ["Hi", "front: child: 450"]
