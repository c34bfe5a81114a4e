import asyncio
import re
import signal
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import depute
from depute.app.options import RunOptions
from depute.app.requests import RunRequest
from depute.testing import Sandbox, ScriptedModel, call
from tests.support import chat_server as chat
from tests.support.files import agent, end, flow, model_at, python, write_workspace
from tests.support.pages import files_of, write_page
from tests.support.process import ENV, PIPES
from tests.support.process import depute as command
from tests.support.waiting import until

PAGE = "docs/python.md"
PYTHON = (sys.executable,)
CTX = {"name": "Asha"}


@pytest.fixture
def page(tmp_path):
    write_page(PAGE, write_workspace(tmp_path))
    return tmp_path


def replying(body):
    last = body["messages"][-1]
    if last["content"] == "Refund 500":
        return chat.call("refund", {"amount": 500})
    return f"Re: {last['content']}"


async def test_the_pages_examples_run(page):
    async with chat.chat_server(replying) as model:
        write_workspace(page, model_at(model.url))
        await command(page, "publish")
        assert (await command(page, "talk.py", program=PYTHON)).out == "Re: Hello\nRe: Thanks"
        approved = await command(page, "approve.py", program=PYTHON)
        assert (approved.out, approved.err) == (
            "Approve refund {'amount': 500}\nRe: Paid 500.\n",
            "",
        )
    tested = await command(page, "-m", "pytest", "-q", program=PYTHON)
    assert "1 passed" in tested.out, tested.out


async def test_a_type_checker_takes_the_examples_and_finds_mistakes(page):
    (page / "wrong.py").write_text(
        "import depute\n"
        "opened = depute.BlockingWorkspace()\n"
        "opened.run('a', contxt={})\n"
        "opened.run('a').replay\n"
        "opened.answer('t', 'yes')\n"
        "next(opened.stream('a'))['txt']\n"
        "depute.Workspaec\n"
        "depute.Workspace().rnu\n"
    )
    scripts = [name for name in files_of(PAGE) if name.endswith(".py")]
    checked = await command(page, "-m", "mypy", "--strict", "wrong.py", *scripts, program=PYTHON)
    found = set(re.findall(r"^(\S+:\d+): error", checked.out, re.M))
    assert found == {f"wrong.py:{line}" for line in range(3, 9)}, checked.out


def test_every_option_of_the_http_body_is_taken():
    named = {"message", "wait", "stream"}
    assert {*RunOptions.__annotations__, *named} == {*RunRequest.model_fields, "idempotency_key"}


async def test_a_workspace_that_is_not_open_says_so(page):
    workspace = depute.Workspace(page)
    with pytest.raises(depute.DeputeError, match="async with"):
        await workspace.run("support")
    with pytest.raises(AttributeError, match="async with"):
        await workspace.runs.search()
    with pytest.raises(depute.DeputeError, match="BlockingWorkspace"), workspace:
        pass
    async with workspace:
        with pytest.raises(depute.DeputeError, match="open already"):
            await workspace.__aenter__()
        with pytest.raises(depute.DeputeError, match="another event loop"):
            await asyncio.to_thread(asyncio.run, workspace.check())
        with pytest.raises(depute.DeputeError, match='Did you mean "ctx"'):
            await workspace.run("support", cxt={})
    with pytest.raises(depute.DeputeError, match="not open"):
        await anext(workspace.stream("support"))


async def test_the_blocking_form_works_inside_a_running_loop_and_from_threads(page):
    models = {"default": ScriptedModel(lambda request: f"Re: {request.messages[-1].content}")}
    with depute.BlockingWorkspace(page, models=models) as workspace:
        with pytest.raises(depute.NotFound, match="not published"):
            workspace.run("support")
        workspace.publish()
        events = list(workspace.stream("support", "Hi", ctx=CTX))
        assert [event["text"] for event in events if event["type"] == "text"] == ["Re:", " Hi"]
        assert workspace.get(events[0]["run"]).reply == events[-1]["reply"] == "Re: Hi"
        with ThreadPoolExecutor(4) as pool:
            runs = pool.map(lambda word: workspace.run("support", word, ctx=CTX), "abcd")
            assert [run.reply for run in runs] == ["Re: a", "Re: b", "Re: c", "Re: d"]
    workspace.close()
    with pytest.raises(depute.DeputeError, match="closed"):
        workspace.run("support")
    with pytest.raises(depute.NotFound, match="depute init"):
        depute.BlockingWorkspace(page / "nowhere")


INTERRUPTED = """
import depute, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
with depute.BlockingWorkspace() as workspace:
    try:
        list(workspace.{}("slow", draft=True))
    except KeyboardInterrupt:
        print(workspace.run("quick", draft=True).reply)
"""


@pytest.mark.parametrize("method", ["run", "stream"])
async def test_ctrl_c_cancels_the_run_and_leaves_the_workspace_usable(tmp_path, method):
    held = asyncio.Event()

    async def late(body):
        await held.wait()
        return "Late."

    async with chat.chat_server(late) as model:
        files = {"slow": flow(agent=agent()), "quick": flow(done=end("Still here."))}
        write_workspace(tmp_path, model_at(model.url), **files)
        process = await asyncio.create_subprocess_exec(
            *PYTHON, "-c", INTERRUPTED.format(method), cwd=tmp_path, env=ENV, **PIPES
        )
        await until(lambda: model.requests, 60)
        process.send_signal(signal.SIGINT)
        assert await process.communicate() == (b"Still here.\n", b"")
        held.set()
    async with depute.Workspace(tmp_path) as workspace:
        listed = (await workspace.runs.search()).items
    assert [run.status for run in listed] == ["completed", "cancelled"]


async def test_a_scripted_workspace_and_the_real_one_never_see_each_others_runs(page):
    refund = call("refund", amount=500)
    models = {"default": ScriptedModel(refund)}
    async with depute.Workspace(page, models=models, temporary=False) as real:
        await real.publish()
        customers = await real.run("support", ctx=CTX)
        real.engine.leave()
        await real.answer((await real.open_tasks())[0].id, "approve")  # ready to be adopted

    model = ScriptedModel(refund)
    async with depute.Workspace(page, models={"default": model}) as scripted:
        own = await scripted.run("support", ctx=CTX)
        await scripted.engine.lookout.next_look()
        assert (own.version, len(model.requests)) == (1, 1)
        assert [run.id for run in (await scripted.runs.search()).items] == [own.id]
    assert not scripted.state.exists()

    models = {"default": ScriptedModel("The real reply.")}
    async with depute.Workspace(page, models=models, temporary=False) as real:
        assert (await real.wait(customers.id)).reply == "The real reply."
        assert len((await real.runs.search()).items) == 1


async def test_a_script_that_runs_out_does_not_reach_a_real_fallback(page):
    async with chat.chat_server(lambda body: "Real.") as real:
        config = model_at(real.url)
        config["models"]["spare"] = config["models"]["default"].copy()
        config["models"]["default"]["fallback"] = "spare"
        write_workspace(page, config)
        async with depute.Workspace(page, models={"default": ScriptedModel()}) as workspace:
            run = await workspace.run("support", ctx=CTX, draft=True)
    assert "no reply for request 1" in run.error and not real.requests


def doubting(request):
    assert "Ravi" in request.system, "the wrong name"


def doubting_amount(payload):
    assert payload["amount"] == 2, "the wrong amount"


@pytest.mark.parametrize(
    ("replies", "mock", "message"),
    [
        ([], {}, "no reply for request 1"),
        ([doubting], {}, "the wrong name"),
        ([call("refund", amount=1), "Paid!"], {}, '"refund" has an effect and is not mocked'),
        ([call("refund", amount=1), "Paid!"], {"refund": doubting_amount}, "the wrong amount"),
    ],
)
async def test_a_sandbox_fails_the_test(page, replies, mock, message):
    async with Sandbox(page, ScriptedModel(*replies), mock=mock) as sandbox:
        with pytest.raises(AssertionError, match=message):
            await sandbox.run("support", ctx=CTX)
    assert not (page / ".depute").exists()


async def test_a_fault_in_a_stream_is_raised_on_closing(page):
    with pytest.raises(AssertionError, match="no reply"):
        async with Sandbox(page, ScriptedModel()) as sandbox:
            assert [event async for event in sandbox.stream("support", ctx=CTX)]


async def test_a_mock_may_be_a_function_or_an_exception(tmp_path):
    tools = "@depute.tool\ndef pay(amount: int) -> str: ..."
    write_workspace(
        tmp_path, "", tools, w=flow(a=agent("x", "y"), x=python("pay"), y=python("pay"))
    )
    model = ScriptedModel([call("x", amount=2), call("y", amount=3)], "Done.")
    mock = {"x": lambda payload: payload["amount"] * 10, "y": ValueError("Down.")}
    async with Sandbox(tmp_path, model, mock=mock) as sandbox:
        await sandbox.run("w")
    results = [message.content for message in model.requests[1].messages[-2:]]
    assert results == ["20", '{"error":"\\"y\\" failed. Down."}']
