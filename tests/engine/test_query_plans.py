"""What the engine asks of the store must not get slower as waiting runs pile up."""

import re
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import event

from depute.store import outbox, tasks
from depute.store.runs import RunFilter
from depute.testing import ScriptedModel
from tests.engine.desk import TOOLS, answer, caller, obey, pay, quiet
from tests.support.files import action, flow

# The two partial indexes hold only what is moving. A search by status reads all that waits.
SLOW = re.compile(
    r"SCAN (runs|tasks|journal|messages|outbox)(?!.* runs_(owned|to_wake))|\(status=\?\)"
)


@pytest.mark.sqlite_only
async def test_no_query_reads_every_waiting_run_or_task(build):
    main = flow(
        a=caller("job", "pay"), job=action("job", mode="async"), pay=pay("A", approval=True)
    )
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=main, job=flow(p=pay("B")))
    database, asked = workspace.database, {}

    def note(connection, cursor, statement, parameters, context, many):
        if statement.startswith(("SELECT", "UPDATE", "DELETE")):
            asked[statement] = parameters

    for pool in (database._reading, database._writing):
        event.listen(pool, "before_cursor_execute", note)
    run = await workspace.run("main", "Hi", conversation="c", idempotency_key="k")
    await quiet(workspace, run.id)
    await answer(workspace, "approve")
    await workspace.runs.cancel((await workspace.run("main", "Hi", conversation="d")).id)
    await workspace.runs.search(RunFilter(status="waiting", parent="none"))
    await workspace.tasks.search(teams=["money"])
    await database.write(tasks.expire)
    await database.write(outbox.lease, 1, 1)
    await workspace.conversations.erase("main", "c")

    slow = []
    with closing(sqlite3.connect(database.path)) as disk:
        for statement, parameters in dict(asked).items():
            plan = str(disk.execute(f"EXPLAIN QUERY PLAN {statement}", parameters).fetchall())
            # A page that comes in its index's order stops at its limit.
            paged = "ORDER BY" in statement and "TEMP B-TREE FOR ORDER BY" not in plan
            if SLOW.search(plan) and not paged:
                slow.append((statement[-200:], plan))
    assert len(asked) > 30
    assert slow == []
