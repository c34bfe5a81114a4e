import pytest

from depute.engine.turns import UNFINISHED
from tests.engine.desk import HOLDING, answer, said
from tests.support.files import end, flow


@pytest.mark.parametrize("ending", ["fails", "is cancelled"])
async def test_a_user_who_was_told_to_wait_hears_when_no_answer_is_coming(build, ending):
    workspace = await build(main=flow(h={"type": "handoff", "next": "e"}, e=end("{{ vars.no }}")))
    run = await workspace.run("main", "Hi", conversation="c")
    await (answer(workspace, "done") if ending == "fails" else workspace.runs.cancel(run.id))
    assert await said(workspace) == ["Hi", HOLDING, (UNFINISHED, "late")]
