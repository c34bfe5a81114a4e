"""Async calls, and the follow-up turn that reports on each."""

import json

from depute.core.chat import ModelReply
from depute.store.runs import RunFilter
from depute.testing import ScriptedModel, call
from tests.engine.desk import (
    TOOLS,
    answer,
    caller,
    hold,
    lines,
    look,
    obey,
    open_tasks,
    paid,
    pay,
    quiet,
    said,
)
from tests.support.files import action, agent, end, flow, python
from tests.support.waiting import until

STARTS = flow(a=caller("job"), job=action("job", mode="async"))


def outcome(message):
    text, late = message
    assert late == "late"
    return json.loads(text.removeprefix("news: "))


async def test_a_job_keeps_the_ctx_and_its_follow_up_runs_only_the_agent(build):
    main = flow(p=pay("once", next="a"), a=caller("job"), job=action("job", mode="async"))
    job = flow(l=look("A", next="e"), e=end("for {{ ctx.who }}"))
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=main, job=job)
    release = hold(workspace.folder, "A")
    run = await workspace.run("main", "Hi", conversation="c", ctx={"who": "c1"})
    started = json.loads(run.reply)
    assert (run.status, started["status"]) == ("completed", "running")
    assert (await workspace.runs.get(started["job"])).parent == run.id
    release()
    await quiet(workspace, run.id)
    *_, news = messages = await said(workspace)
    assert (len(messages), outcome(news)["reply"], paid(workspace.folder)) == (
        3,
        "for c1",
        ["once"],
    )


async def test_without_a_conversation_the_outcome_is_only_on_the_job(build):
    workspace = await build(ScriptedModel(obey), main=STARTS, job=flow(e=end("Done.")))
    await quiet(workspace, (await workspace.run("main", "Hi")).id)
    found = [(run.workflow, run.status) for run in (await workspace.runs.search()).items]
    assert found == [("job", "completed"), ("main", "completed")]


async def test_a_job_has_a_budget_of_its_own(build):
    job = flow(a=caller("look"), look=look("A"))
    config = {"limits": {"model_calls": 2}}
    workspace = await build(ScriptedModel(obey), config=config, tools=TOOLS, main=STARTS, job=job)
    run = await quiet(workspace, (await workspace.run("main", "Hi", conversation="c")).id)
    assert (run.usage["model_calls"], outcome((await said(workspace))[-1])["reply"]) == (2, "saw A")


async def test_a_job_outlives_its_parents_cancel_and_has_a_cancel_of_its_own(build):
    main = flow(a=caller("job", next="h"), job=action("job", mode="async"), h={"type": "handoff"})
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=main, job=flow(l=look("A")))
    hold(workspace.folder, "A")
    run = await workspace.run("main", "Hi", conversation="c")
    await until(lambda: lines(workspace.folder, "looks"))
    await workspace.runs.cancel(run.id)
    (job,) = (await workspace.runs.search(RunFilter(parent=run.id))).items
    assert job.status == "running"
    assert (
        "the job job"
        in (await workspace.run("main", "Status?", conversation="c")).steps[1]["output"]
    )
    assert (await workspace.runs.cancel(job.id)).status == "cancelled"
    await quiet(workspace, run.id)
    assert outcome((await said(workspace))[-1])["status"] == "cancelled"


async def test_follow_ups_that_start_jobs_run_out_of_depth(build):
    model = ScriptedModel(
        lambda r: r.messages[-1].content if r.messages[-1].answers else call("job")
    )
    workspace = await build(model, tools=TOOLS, main=STARTS, job=flow(p=pay("A")))
    await quiet(workspace, (await workspace.run("main", "Hi", conversation="c")).id)
    assert paid(workspace.folder) == ["A"] * 3
    assert "max_depth of 3" in (await said(workspace))[-1][0]


async def test_a_job_can_ask_the_user_and_wait_for_approval(build):
    job = flow(a=agent(instructions="call ask_user", ask=True, next="p"), p=pay("A", approval=True))
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=STARTS, job=job)
    run = await quiet(workspace, (await workspace.run("main", "Hi", conversation="c")).id)
    assert (await said(workspace))[-1] == ("Which?", "late")
    answered = await workspace.run("main", "Red", conversation="c")
    assert (answered.parent, answered.status) == (run.id, "waiting")
    await answer(workspace, "approve")
    assert outcome((await said(workspace))[-1])["reply"] == "Red"


async def test_a_follow_up_that_fails_leaves_the_outcome_for_the_next_turn(build):
    def script(request):
        return "" if "background job" in request.messages[-1].content else obey(request)

    workspace = await build(ScriptedModel(script), main=STARTS, job=flow(e=end("450 refunded")))
    await quiet(workspace, (await workspace.run("main", "Hi", conversation="c")).id)
    assert "450 refunded" in (await workspace.run("main", "Status?", conversation="c")).reply


async def test_a_follow_up_sees_what_the_flow_set_after_it_started_the_job(build):
    main = flow(
        job=action("job", mode="async", next="s"),
        s={"type": "set", "vars": {"tone": "warm"}, "next": "a"},
        a=agent(instructions="Be {{ vars.tone }} about {{ steps.job.job }}."),
    )
    model = ScriptedModel("Started.", obey)
    workspace = await build(model, main=main, job=flow(e=end("Done.")))
    await quiet(workspace, (await workspace.run("main", "Hi", conversation="c")).id)
    assert outcome((await said(workspace))[-1])["reply"] == "Done."
    assert model.requests[1].system.startswith("Be warm")


async def test_erasing_a_conversation_ends_its_jobs_and_leaves_nothing(build):
    workspace = await build(ScriptedModel(obey), main=STARTS, job=flow(h={"type": "handoff"}))
    await quiet(workspace, (await workspace.run("main", "Hi", conversation="c")).id)
    await workspace.conversations.erase("main", "c")
    assert ((await workspace.runs.search()).items, await open_tasks(workspace)) == ([], [])


async def test_a_failed_job_shows_its_callers_model_no_hidden_value(build):
    tools = """
    @depute.tool(read_only=True)
    def find(name: str) -> str:
        raise KeyError(name)
    """

    def script(request):
        if request.system == "Job.":
            if len(request.messages) == 1:
                return call("find", name="cust-0042")
            return ModelReply(request.messages[-1].content, finish="refusal")
        return obey(request)

    hidden = {"customer": {"variable": "{{ ctx.id }}"}}
    main = flow(a=caller("job"), job=action("job", mode="async", inputs=hidden))
    keep = {"type": "set", "vars": {"who": "{{ input.customer }}"}, "next": "a"}
    job = flow(keep=keep, a=agent("find", instructions="Job."), find=python("find"))
    workspace = await build(ScriptedModel(script), tools=tools, main=main, job=job)
    run = await workspace.run("main", "Hi", conversation="c", ctx={"id": "cust-0042"})
    await quiet(workspace, run.id)
    news = outcome((await said(workspace))[-1])
    assert "KeyError: '[hidden]'" in news["error"]
    assert "cust-0042" not in str(news)
