import asyncio

import pytest

from depute.core.errors import CheckFailed, NotFound
from depute.testing import ScriptedModel, call
from tests.support.files import action, agent, end, flow, python, write_workflow, write_workspace


def child(reply, *inputs):
    return flow({"inputs": {name: {"type": "string"} for name in inputs}}, e=end(reply))


def caller(**fields):
    return flow(go=action("child", next="e", **fields), e=end("{{ steps.go.reply }}"))


async def statuses(workspace):
    return {info.id: (info.status, info.version) for info in await workspace.workflows.all()}


async def test_live_runs_use_published_versions_and_draft_runs_the_files(build):
    workspace = await build(main=caller(), child=child("one"))
    write_workflow(workspace.folder, "child", child("two"))
    write_workflow(workspace.folder, "pinned", caller(version=1))
    assert await statuses(workspace) == {
        "main": ("published", 1),
        "child": ("changed", 1),
        "pinned": ("draft", None),
    }
    assert (await workspace.run("main")).reply == "one"
    draft = await workspace.run("main", draft=True)
    assert (draft.reply, draft.version) == ("two", None)
    with pytest.raises(NotFound, match="not published"):
        await workspace.run("pinned")

    assert {(v.workflow, v.number) for v in await workspace.publish()} == {
        ("child", 2),
        ("pinned", 1),
    }
    assert [(await workspace.run(id)).reply for id in ("main", "pinned")] == ["two", "one"]
    assert await workspace.publish() == []


async def test_publishing_is_all_or_none_and_needs_its_targets(build):
    workspace = await build(publish=False, main=caller(), child=child("one"), broken="nodes: [")
    with pytest.raises(CheckFailed, match="broken.yaml"):
        await workspace.publish()
    with pytest.raises(CheckFailed, match='"child" is not published'):
        await workspace.publish("main")
    assert {status for status, _ in (await statuses(workspace)).values()} == {"draft"}
    assert len(await workspace.publish("main", "child")) == 2


async def test_a_change_that_would_break_a_published_caller_is_refused(build):
    mapped = {"order": {"static": "A1"}}
    workspace = await build(
        main=caller(inputs=mapped) | {"name": "Support"}, child=child("one", "order")
    )
    write_workflow(workspace.folder, "child", child("two", "order_id"))
    with pytest.raises(CheckFailed, match=r'break the published "Support".*no input "order"'):
        await workspace.publish("child")

    write_workflow(workspace.folder, "main", caller(inputs={"order_id": {"static": "A1"}}))
    await workspace.publish("child", "main")
    assert (await workspace.run("main")).reply == "two"


async def test_an_old_version_that_something_pins_counts_as_a_caller(build):
    workspace = await build(main=caller(), child=child("one"))
    write_workflow(workspace.folder, "top", flow(go=action("main", version=1)))
    write_workflow(workspace.folder, "main", flow(e=end("no longer calls")))
    await workspace.publish()
    write_workflow(workspace.folder, "child", child("two", "needed"))
    with pytest.raises(CheckFailed, match='required input "needed"'):
        await workspace.publish("child")


async def test_a_tree_keeps_the_versions_that_it_began_with(build):
    published = asyncio.Event()

    async def slow(request):
        await published.wait()
        return call("child")

    model = ScriptedModel(slow, lambda request: request.messages[-1].content)
    workspace = await build(
        model, main=flow(a=agent("child"), child=action("child")), child=child("one")
    )
    started = await workspace.run("main", "Hi", wait=False)
    write_workflow(workspace.folder, "child", child("two"))
    await workspace.publish()
    published.set()
    await workspace.runs.idle(started.id)
    assert (await workspace.runs.get(started.id)).reply == "one"


async def test_the_check_warns_when_tools_py_no_longer_fits_a_published_version(build, tmp_path):
    def named(name):
        return {"tools": f"@depute.tool\ndef {name}(): ...", "main": flow(a=python(name))}

    workspace = await build(**named("pay"))
    write_workspace(tmp_path, **named("pay_back"))
    (problem,) = await workspace.check()
    assert (problem.severity, problem.node) == ("warning", "a")
    assert "published version fails" in problem.message and '"pay"' in problem.message
    await workspace.publish()
    assert await workspace.check() == []
