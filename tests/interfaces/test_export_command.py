"""What `depute export` tells its user."""

from tests.support.files import action, agent, flow, model_at, write_workspace
from tests.support.process import depute


async def test_an_export_that_lacks_a_workflow_says_so(tmp_path):
    front, child = (flow(a=agent("t"), t=action(target)) for target in ("child", "gone"))
    write_workspace(tmp_path, model_at("http://127.0.0.1:1/v1"), front=front, child=child)
    done = await depute(tmp_path, "export", "front", "--json")
    assert (done.code, list(done.json["workflows"])) == (0, ["front", "child"])
    assert "workflows/child.yaml" in done.err and '"gone"' in done.err
