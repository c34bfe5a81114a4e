import shutil

import pytest

from tests.support.files import action, end, flow, python, write_workspace
from tests.support.process import depute, serving
from tests.support.waiting import until

TOOLS = """
@depute.tool
def pay() -> str:
    with open("ledger", "a") as ledger:
        ledger.write("paid")
    return "paid"
"""


@pytest.fixture
async def folder(tmp_path):
    write_workspace(
        tmp_path,
        tools=TOOLS,
        quick=flow(go=action("leaf")),
        leaf=flow(e=end("ok")),
        asks=flow(h={"type": "handoff", "next": "pay"}, pay=python("pay", repeatable=True)),
        starts=flow(go=action("asks", mode="async")),
    )
    await depute(tmp_path, "publish")
    return tmp_path


async def open_task(server):
    async def tasks():
        return (await server.get("/api/tasks"))["items"]

    [task] = await until(tasks)
    return task


async def finish(server, task, decision):
    await server.post(f"/api/tasks/{task['id']}", decision=decision)
    return [event async for event in server.events(f"/api/runs/{task['run']}/events")][-1]


async def test_prune_deletes_old_finished_runs_but_not_one_whose_job_waits(folder):
    async with serving(folder) as server:
        await server.run("quick")
        await server.run("starts")
        task = await open_task(server)
        assert (await depute(folder, "prune", "--json")).json == {"deleted": 0}
        assert (await depute(folder, "prune", "--days", "0", "--json")).json == {"deleted": 2}
        assert {r["workflow"] for r in (await server.get("/api/runs"))["items"]} == {
            "starts",
            "asks",
        }
        assert (await finish(server, task, "done"))["status"] == "completed"
        assert (await depute(folder, "prune", "--days", "0", "--json")).json == {"deleted": 2}


async def test_a_restored_backup_does_not_make_an_effect_again_by_itself(folder):
    async with serving(folder) as server:
        await server.run("asks")
        assert (await depute(folder, "backup", "copy.db")).code == 0
        assert (await depute(folder, "backup", "copy.db")).code == 1
        assert (await finish(server, await open_task(server), "done"))["status"] == "completed"
    shutil.rmtree(folder / ".depute")
    (folder / ".depute").mkdir()
    shutil.copy(folder / "copy.db", folder / ".depute/depute.db")
    async with serving(folder) as server:
        assert (await finish(server, await open_task(server), "done"))["type"] == "run.waiting"
        doubt = await open_task(server)
        assert (doubt["kind"], "backup" in doubt["data"]["why"]) == ("uncertain", True)
        assert (await finish(server, doubt, "done"))["status"] == "completed"
        assert (await server.run("quick"))["status"] == "completed"
    assert (folder / "ledger").read_text() == "paid"
