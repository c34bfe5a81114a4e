import pytest

from tests.support.files import action, agent, end, flow, write_workflow, write_workspace
from tests.support.process import serving

CHILD = "/api/workflows/child"
FRONT = "/api/workflows/front"
ORDER = {"inputs": {"order": {"type": "string"}}}


def front(**fields):
    return flow(a=action("child", **{"inputs": {"order": {"static": "A1"}}} | fields))


def child(reply):
    return f"# Ours.\nformat: 1\nnodes:\n  s: {{type: trigger, next: e}}\n  e: {end(reply)}\n"


@pytest.fixture
async def server(tmp_path):
    write_workspace(tmp_path, front=front(trace="full"), child=flow(ORDER, e=end("one")))
    async with serving(tmp_path) as client:
        yield client


def errors(release):
    return [p["message"] for p in release["problems"] if p["severity"] == "error"]


def companions(release):
    return [(c["workflow"]["id"], c["relation"], c["included"]) for c in release["companions"]]


async def test_a_workflow_is_published_with_what_it_needs_or_not_at_all(server, tmp_path):
    release = await server.post(f"{FRONT}/publish/preview")
    assert (companions(release), errors(release)) == ([("child", "callee", True)], [])
    assert [(hint["node"], hint["field"]) for hint in release["hints"]] == [("a", "trace")]

    alone = await server.post(f"{FRONT}/publish/preview", together=[])
    assert errors(alone) == ['"child" is not published. Publish it first, or both together.']
    status, body = await server.send("POST", f"{FRONT}/publish")
    assert (status, errors(body["error"])) == (422, errors(alone))
    assert (await server.get(f"{FRONT}/versions"))["items"] == []

    made = await server.post(f"{FRONT}/publish", together=["child"])
    assert [(v["workflow"], v["number"]) for v in made["items"]] == [("front", 1), ("child", 1)]
    assert (await server.post(f"{FRONT}/publish"))["items"] == []

    write_workflow(tmp_path, "child", flow({"inputs": {"id": {"type": "string"}}}, e=end("two")))
    write_workflow(tmp_path, "front", front(inputs={"id": {"static": "A1"}}))
    release = await server.post(f"{CHILD}/publish/preview")
    assert companions(release) == [("front", "caller", False)]
    assert 'This would break the published "front"' in errors(release)[0]
    assert errors(await server.post(f"{CHILD}/publish/preview", together=["front"])) == []


async def test_restoring_never_loses_an_unpublished_draft(server, tmp_path):
    file = tmp_path / "workflows/child.yaml"
    for reply in ("one", "two"):
        file.write_text(child(reply))
        await server.post(f"{CHILD}/publish")
    [hunk] = (await server.get(f"{CHILD}/compare?before=1&after=2"))["hunks"]
    assert [(line["change"], line["before"], line["after"]) for line in hunk[-3:]] == [
        ("same", 4, 4),
        ("removed", 5, None),
        ("added", None, 5),
    ]
    assert (await server.get(f"{CHILD}/compare?before=2"))["hunks"] == []
    assert await server.post(f"{CHILD}/versions/1/restore") == {"kept": None}
    assert file.read_text() == child("one")
    assert (await server.run("child"))["reply"] == "two"

    file.write_text(child("three"))
    seen = (await server.get(f"{CHILD}/versions"))["draft"]
    file.write_text(unfinished := "nodes: [broken")
    for body in ({}, {"discard": seen}):
        status, answer = await server.send("POST", f"{CHILD}/versions/2/restore", body)
        assert (status, answer["error"]["code"]) == (409, "unpublished_draft")
    seen = (await server.get(f"{CHILD}/versions"))["draft"]
    kept = (await server.post(f"{CHILD}/versions/2/restore", discard=seen))["kept"]
    assert (file.read_text(), (tmp_path / kept).read_text()) == (child("two"), unfinished)

    file.unlink()
    await server.post(f"{CHILD}/versions/1/restore")
    assert file.read_text() == child("one")
    assert (await server.send("POST", f"{CHILD}/versions/9/restore", {}))[0] == 404
    assert (await server.send("GET", "/api/workflows/nobody/versions"))[0] == 404


async def test_used_by_tells_live_calls_from_drafted_ones(server, tmp_path):
    await server.post(f"{FRONT}/publish", together=["child"])
    write_workflow(tmp_path, "front", front(version=1))
    uses = (await server.get(f"{CHILD}/used-by"))["items"]
    assert [(u["workflow"]["id"], u["pin"], u["draft"], u["published"]) for u in uses] == [
        ("front", 1, True, False),
        ("front", None, False, True),
    ]
    assert (await server.get(f"{FRONT}/used-by"))["items"] == []


async def test_the_test_chat_is_told_what_a_draft_reads(server, tmp_path):
    prompt = "Be nice. Never say ctx.secret"
    write_workflow(tmp_path, "front", flow(a=agent("c", instructions=prompt), c=action("child")))
    write_workflow(tmp_path, "child", flow(ORDER, e=end("{{ ctx.customer.name.upper() }}")))
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/broken.yaml").write_text("workflow: [front")
    (tmp_path / "tests/t.yaml").write_text("workflow: front\ncases: [{message: Hi, ctx: {a: 1}}]")
    assert await server.get(f"{FRONT}/trial") == {
        "inputs": {},
        "ctx": ["customer.name"],
        "targets": {"c": "child"},
        "examples": [{"message": "Hi", "ctx": {"a": 1}}],
    }
    assert (await server.get(f"{CHILD}/trial"))["inputs"] == ORDER["inputs"]
