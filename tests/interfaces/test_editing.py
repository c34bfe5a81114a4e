"""Changing, deleting, exporting and importing workflow files."""

import copy
import json
import sys

import pytest

from depute.app import inspection, transfer, views
from depute.app.kinds import kinds
from depute.core.errors import CheckFailed, Conflict, DeputeError
from depute.core.node import KINDS
from depute.core.verdicts import judge, pasted
from depute.core.yamlfile import read_yaml
from depute.testing import ScriptedModel
from tests.support.files import action, agent, end, flow, write_workflow, write_workspace
from tests.support.pages import ROOT
from tests.support.process import depute

PARENT = """
format: 1
name: Parent  # shown to people
nodes:
  start: {type: trigger, next: call}
  call:
    # The child does the work.
    type: action
    workflow: child
    name: ask
    description: Asks.
    next: done
  done: {type: end, reply: "{{ steps.call.reply }}"}
"""
CHILD = flow(done=end("From the child"))


async def data_of(workspace, id):
    return (await workspace.workflows.look(views.draft, id)).data


async def test_undoing_a_removal_brings_back_the_very_bytes(build, tmp_path):
    workspace = await build(parent=PARENT, child=CHILD)
    path = tmp_path / "workflows/parent.yaml"
    path.write_bytes(original := b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    path.chmod(0o640)
    base = await data_of(workspace, "parent")
    without = copy.deepcopy(base)
    del without["nodes"]["call"]

    await workspace.editing.save("parent", base, without)
    assert b"The child does" not in path.read_bytes()
    await workspace.editing.save("parent", without, base)
    assert path.read_bytes() == original
    assert path.stat().st_mode & 0o777 == 0o640
    assert sorted(p.name for p in path.parent.iterdir()) == ["child.yaml", "parent.yaml"]


@pytest.mark.parametrize("broken", [b"nodes: [", b"a: 1\na: 2\n", b"format: 2\n", b"\xff\xfe"])
async def test_a_file_that_does_not_read_is_never_written(build, tmp_path, broken):
    workspace = await build(child=CHILD)
    (path := tmp_path / "workflows/child.yaml").write_bytes(broken)
    assert await data_of(workspace, "child") is None
    with pytest.raises(CheckFailed, match="left as it is"):
        await workspace.editing.save("child", CHILD, CHILD | {"name": "New"}, "mine")
    assert path.read_bytes() == broken


@pytest.mark.parametrize("field", ["name", "description"])
async def test_the_limits_that_forms_count_to_are_the_validators(build, tmp_path, field):
    workspace = await build(child=CHILD)
    [limit] = [kind.limits[field] for kind in kinds() if kind.type == "action"]
    for length, faulted in ((limit, []), (limit + 1, [field])):
        write_workflow(tmp_path, "main", flow(call=action("child") | {field: "x" * length}))
        problems = await workspace.workflows.check("main")
        assert [p.field for p in problems if p.severity == "error"] == faulted


async def test_a_workflow_in_use_cannot_be_deleted(build, tmp_path):
    workspace = await build(parent=PARENT, child=CHILD)
    with pytest.raises(Conflict, match='called by "Parent"'):
        await workspace.editing.delete("child")
    write_workflow(tmp_path, "parent", CHILD)
    with pytest.raises(Conflict, match='the published "Parent"'):
        await workspace.editing.delete("child")

    await workspace.publish("parent")
    await workspace.editing.delete("child")
    assert [info.id for info in await workspace.workflows.all()] == ["parent"]
    with pytest.raises(DeputeError, match="no workflow"):
        await workspace.run("child")


async def test_an_export_runs_where_it_is_imported_and_overwrites_nothing(tmp_path):
    source = write_workspace(tmp_path / "source", parent=PARENT, child=CHILD, other=CHILD)
    target = write_workspace(tmp_path / "target")
    exported = (await depute(source, "export", "parent")).out
    (target / "bundle.yaml").write_text(exported)

    first = await depute(target, "import", "bundle.yaml")
    assert first.out.splitlines()[:2] == ["Imported parent.", "Imported child."]
    assert (target / "workflows/parent.yaml").read_text() == PARENT.lstrip()
    assert (await depute(target, "run", "parent")).out == "From the child\n"

    write_workflow(target, "child", flow(done=end("Mine")))
    second = await depute(target, "import", "-", "--json", typed=exported)
    assert second.json["ids"] == {"parent": "parent-2", "child": "child-2"}
    renamed = PARENT.lstrip().replace("workflow: child", "workflow: child-2")
    assert (target / "workflows/parent-2.yaml").read_text() == renamed
    assert (await depute(target, "run", "parent-2")).out == "From the child\n"
    assert (await depute(target, "run", "parent")).out == "Mine\n"


async def test_a_pinned_version_is_exported_as_it_was(build, tmp_path):
    workspace = await build(parent=PARENT, child=CHILD)
    write_workflow(tmp_path, "parent", PARENT.replace("name: ask", "name: ask\n    version: 1"))
    write_workflow(tmp_path, "child", flow(done=end("Newer")))
    done = await workspace.editing.import_file(await workspace.editing.export("parent"), "x.yaml")
    assert done.ids == {"parent": "parent-2", "child-v1": "child-v1"}
    assert (await workspace.run("parent-2", draft=True)).reply == "From the child"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (
            "workflows:\n  good: 'nodes: {}'\n  bad: 'nodes: {a: {type: agent, model: a}}'",
            r"bad:1: error \[a\]: The AI Model port",
        ),
        ("workflows: {../outside: 'nodes: {}'}", "cannot be an id"),
        ("workflows: {a: 'nodes: ['}", "not valid YAML"),
        ("models: {}", "neither a workflow"),
    ],
)
async def test_a_bad_import_is_refused_whole(build, tmp_path, text, why):
    workspace = await build()
    with pytest.raises(DeputeError, match=why):
        await workspace.editing.import_file(text, "bundle.yaml")
    assert not list((tmp_path / "workflows").iterdir())


async def test_a_file_that_a_browser_has_numbered_is_imported(build, tmp_path):
    await (await build()).editing.import_file("nodes: {s: {type: trigger}}", "support (1).yaml")
    assert [path.name for path in (tmp_path / "workflows").iterdir()] == ["support 1.yaml"]


async def test_the_preview_is_the_tool_that_the_model_gets(build):
    inputs = {"order": {"ai": "The order."}, "who": {"static": "c1"}}
    child = flow({"inputs": {"order": {"type": "integer"}, "who": {}}}, done=end("ok"))
    model = ScriptedModel("Hello")
    parent = flow(agent=agent("call"), call=action("child", inputs=inputs))
    workspace = await build(model, parent=parent, child=child)
    await workspace.run("parent", "Hi")

    (sent,) = model.requests[0].tools
    shown = await workspace.workflows.look(inspection.inspect, "parent", "call")
    assert shown.tools == [
        {"name": sent.name, "description": sent.description, "parameters": sent.parameters}
    ]


async def test_the_preview_of_an_mcp_node_is_what_its_server_lists(build, tmp_path):
    command = [sys.executable, str(ROOT / "tests/support/mcp_server.py")]
    shop = {"type": "mcp", "connection": "shop", "inputs": {"customer": {"static": "c1"}}}
    workspace = await build(
        model := ScriptedModel("Hello"),
        config={"connections": {"shop": {"type": "mcp", "command": command}}},
        main=flow(agent=agent("shop"), shop=shop),
    )
    shown = await inspection.inspect_fully(workspace.workflows, "main", "shop")
    await workspace.run("main", "Hi")
    assert shown.tools == [
        {"name": sent.name, "description": sent.description, "parameters": sent.parameters}
        for sent in model.requests[0].tools
    ]
    assert {"customer", "order"} <= {parameter.name for parameter in shown.declared}

    write_workflow(tmp_path, "main", flow(a=agent("shop"), shop=shop | {"tools": ["find_ordr"]}))
    shown = await inspection.inspect_fully(workspace.workflows, "main", "shop")
    assert (shown.tools, "find_order" in shown.fault) == ([], True)


async def test_an_empty_template_in_a_mapping_is_pointed_out(build):
    main = flow(call=action("child", inputs={"order": {"variable": ""}}))
    workspace = await build(main=main, child=flow(agent=agent()), publish=False)
    (found,) = (p for p in await workspace.workflows.check("main") if p.field == "inputs")
    assert (found.severity, "empty template" in found.message) == ("warning", True)


@pytest.mark.parametrize("text", [PARENT, PARENT.rstrip(), PARENT + "layout: {start: [1, 1]}\n"])
async def test_moving_cards_is_not_a_change(build, tmp_path, text):
    workspace = await build(parent=text, child=CHILD)
    file, base = tmp_path / "workflows/parent.yaml", read_yaml(text, "").data

    async def status():
        return next(w.status for w in await workspace.workflows.all() if w.id == "parent")

    await workspace.editing.save("parent", base, base | {"layout": {"start": [40, 0]}}, None)
    moved = file.read_text()
    assert "[40, 0]" in moved
    assert (await status(), await workspace.workflows.publish("parent")) == ("published", [])
    for edited in (moved.replace("shown to", "read by"), moved.replace("Parent", "Other")):
        file.write_text(edited)
        assert await status() == "changed"
    assert [version.number for version in await workspace.workflows.publish("parent")] == [2]


def refusal(attempt, *arguments):
    try:
        attempt(*arguments)
    except CheckFailed as refused:
        return refused.problems[0]


@pytest.mark.parametrize(
    ("source", "port"),
    [("start", "next"), ("call", "next"), ("call", "on_error")]
    + [("agent", port) for port in ("next", "tools", "model", "personality", "operator")],
)
def test_a_paste_and_an_import_refuse_just_the_links_that_the_canvas_does(source, port):
    for kind in KINDS:
        data = flow(agent=agent("call"), call=action("x"), other={"type": kind})
        reason = judge(data, source, (port,), ["other"]).nodes["other"]
        data["nodes"][source][port] = ["call", "other"] if port == "tools" else "other"
        text = json.dumps(data)
        for found in (refusal(pasted, text), refusal(transfer.unpack, text, "w.yaml", set())):
            assert (found and (found.node, found.message)) == (reason and (source, reason)), kind


def test_a_chain_takes_only_tools_and_a_slot_only_one_node():
    data = flow(agent=agent("call", model="m"), call=action("x"), m={"type": "model"}, done=end(""))
    chain = judge(data, "call", ("next",), ["done"])
    assert "holds only tools" in chain.nodes["done"]
    assert (chain.kinds["sql"], bool(chain.kinds["set"])) == (None, True)
    assert "holds one node" in judge(data, "agent", ("model",), []).kinds["model"]
    assert judge(data, "start", ("next",), ["done"]).nodes == {"done": None}
