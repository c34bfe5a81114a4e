"""Each folder here is a workspace as a release left it. Later releases must open and finish it.

Never edit one. Add a folder when the schema, the journal or a file format changes.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import depute
from depute.core.errors import errors_in
from depute.testing import ScriptedModel

STORED = sorted(dump.parent for dump in Path(__file__).parent.glob("*/depute.sql"))


@pytest.mark.parametrize("stored", STORED, ids=lambda folder: folder.name)
async def test_a_waiting_run_of_an_earlier_release_is_finished(tmp_path, stored):
    folder = shutil.copytree(stored, tmp_path / "workspace")
    (folder / ".depute").mkdir()
    with closing(sqlite3.connect(folder / ".depute/depute.db")) as database:
        database.executescript((stored / "depute.sql").read_text(encoding="utf-8"))

    model = ScriptedModel(lambda request: request.messages[-1].content)
    async with depute.Workspace(folder, models={"default": model}, temporary=False) as workspace:
        assert errors_in(await workspace.check()) == []
        assert {info.status for info in await workspace.workflows.all()} == {"published"}
        [task] = (await workspace.tasks.search()).items
        await workspace.answer(task.id, "approve")
        await workspace.runs.idle(task.run)
        said = [m["content"] for m in await workspace.conversations.messages("support", "chat")]

    assert (said[:3], said[-1]) == (["Hello", "Namaste ₹", "Refund A1"], "paid A1 to c1")
    assert (folder / "ledger").read_text() == "A1\n"  # the deposit was paid before the wait
    assert len(model.requests) == 1
