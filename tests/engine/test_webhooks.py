"""The `notify` webhook, against a receiver on loopback that verifies each signature."""

import asyncio
from base64 import b64encode
from dataclasses import dataclass, field

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from standardwebhooks import Webhook

from depute.app import webhooks
from depute.core.errors import CheckFailed
from depute.testing import ScriptedModel
from tests.engine.desk import answer, caller, obey, quiet, reopen
from tests.support.files import action, end, flow, write_workspace
from tests.support.process import depute
from tests.support.waiting import until

SECRET = "a plain secret ✓"
HANDOFF = flow(h={"type": "handoff", "team": "money"})


@dataclass
class Receiver:
    url: str = ""
    status: int | None = 204  # None never answers
    delay: float = 0
    ids: list[str] = field(default_factory=list)  # of every try
    taken: list[dict] = field(default_factory=list)

    def config(self, secret=SECRET):
        return {"notify": {"url": self.url, "secret": secret}}

    async def handle(self, request):
        event = Webhook(SECRET.encode()).verify(await request.read(), dict(request.headers))
        self.ids.append(request.headers["webhook-id"])
        status = self.status
        await asyncio.sleep(self.delay if status else 60)
        if status == 204:
            self.taken.append(event)
        return web.Response(status=status, headers={"Location": "/elsewhere"})


@pytest.fixture
async def receiver(monkeypatch):
    monkeypatch.setattr(webhooks, "FIRST_PAUSE_SECONDS", 0.01)
    found = Receiver()
    async with RawTestServer(found.handle, host="127.0.0.1") as server:
        found.url = f"http://127.0.0.1:{server.port}/hook"
        yield found


@pytest.mark.parametrize("secret", [SECRET, f"whsec_{b64encode(SECRET.encode()).decode()}"])
async def test_a_task_its_runs_end_and_the_late_message_are_announced(build, receiver, secret):
    workspace = await build(config=receiver.config(secret), main=HANDOFF, plain=flow(e=end("Hi")))
    await workspace.run("plain", "Hi", conversation="c")
    run = await workspace.run("main", "Hi", conversation="c")
    await answer(workspace, "done", "Sorted ✓")
    await until(lambda: len(receiver.taken) >= 3)
    data = {event["type"]: event["data"] for event in receiver.taken}
    assert (data["task.opened"]["run"], data["task.opened"]["team"]) == (run.id, "money")
    assert (data["run.finished"]["id"], data["run.finished"]["reply"]) == (run.id, "Sorted ✓")
    assert data["message.added"] == {
        "workflow": "main",
        "conversation": "c",
        "run": run.id,
        "role": "assistant",
        "content": "Sorted ✓",
    }


async def test_a_jobs_end_is_announced(build, receiver):
    main, job = flow(a=caller("job"), job=action("job", mode="async")), flow(e=end("Done."))
    workspace = await build(ScriptedModel(obey), config=receiver.config(), main=main, job=job)
    run = await quiet(workspace, (await workspace.run("main", "Hi")).id)
    (event,) = await until(lambda: receiver.taken)
    assert (event["type"], event["data"]["parent"]) == ("run.finished", run.id)


@pytest.mark.parametrize("refusal", [500, 307, None])
async def test_it_is_sent_again_across_restarts_until_taken(
    tmp_path, receiver, refusal, monkeypatch
):
    monkeypatch.setattr(webhooks, "PARTING_SECONDS", 0.1)
    write_workspace(tmp_path, receiver.config(), main=HANDOFF)
    receiver.status = refusal
    async with reopen(tmp_path) as workspace:
        await workspace.run("main", draft=True)
        await until(lambda: len(receiver.ids) >= (2 if refusal else 1))
    receiver.status = 204
    async with reopen(tmp_path) as workspace:
        await until(lambda: receiver.taken, seconds=40)
    assert len(set(receiver.ids)) == len(receiver.taken) == 1


async def test_two_processes_do_not_send_the_same_one(build, receiver):
    receiver.delay = 0.5
    workspace = await build(config=receiver.config(), main=HANDOFF)
    async with reopen(workspace.folder):
        await asyncio.gather(*(workspace.run("main") for _ in range(20)))
        await until(lambda: len(receiver.taken) >= 20)
    assert len(receiver.ids) == len(set(receiver.ids)) == 20


@pytest.mark.parametrize("secret", ["whsec_a", "whsec_", "whsec_!!!", "whsec_clé"])
async def test_a_secret_that_cannot_sign_is_refused_on_load(build, receiver, secret):
    with pytest.raises(CheckFailed, match='"notify.secret": It begins with whsec_'):
        await build(config=receiver.config(secret), main=HANDOFF)


async def test_a_short_command_sends_its_webhooks_before_it_exits(tmp_path, receiver):
    write_workspace(tmp_path, receiver.config("${HOOK_SECRET}"), main=HANDOFF)
    assert (await depute(tmp_path, "run", "main", env={"HOOK_SECRET": SECRET})).code == 0
    assert [event["type"] for event in receiver.taken] == ["task.opened"]
