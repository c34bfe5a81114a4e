"""What only Postgres can do: be shared, go away, and lose a connection in mid-commit."""

import asyncio
import subprocess
import sys

import psycopg
import pytest

import depute
from benchmarks.services import PASSWORD
from depute.cluster import worker
from depute.core.errors import Unavailable
from depute.store import runs
from depute.store.conversations import delete_tree, thread_id
from depute.store.database import Write
from depute.testing import Sandbox, ScriptedModel
from tests.engine.desk import (
    TOOLS,
    answer,
    caller,
    hold,
    lines,
    look,
    one_task,
    open_tasks,
    paid,
    pay,
    quiet,
    reopen,
    said,
)
from tests.support import process
from tests.support.files import end, flow, write_workspace
from tests.support.postgres import new_database, own_postgres
from tests.support.waiting import until

THIS_DATABASE = "(select oid from pg_database where datname = current_database())"
PAYS = flow(p=pay("A", next="q"), q=pay("B", next="e"), e=end("Paid."))


def count(url, table):
    with psycopg.connect(url) as connection:
        return connection.execute(f"select count(*) from {table}").fetchone()[0]


def lose_the_answer_to_a_commit(database, number):
    """That commit takes effect, and then its connection is found to be gone."""
    dialect, left = database._writing.dialect, [number]
    commit = dialect.do_commit

    def do_commit(connection):
        commit(connection)
        left[0] -= 1
        if left[0] == 0:
            connection.driver_connection.close()
            raise psycopg.OperationalError("server closed the connection unexpectedly")

    dialect.do_commit = do_commit
    return left


async def test_whichever_commit_goes_unanswered_nothing_is_lost_or_repeated(tmp_path, postgres):
    write_workspace(tmp_path, {"database": postgres}, TOOLS, main=PAYS)
    async with reopen(tmp_path) as workspace:
        await workspace.publish()
        await workspace.workflows.bundle("main", draft=False)
        for number in range(1, 20):
            left = lose_the_answer_to_a_commit(workspace.database, number)
            once = {"conversation": f"c{number}", "idempotency_key": f"k{number}"}
            try:
                run = await workspace.run("main", "Go", **once)
            except Unavailable:
                assert number == 1, "only the admission is left to the caller"
                run = await workspace.run("main", "Go", **once)
            assert (run.reply, paid(tmp_path)) == ("Paid.", ["A", "B"] * number)
            messages = await workspace.conversations.messages("main", f"c{number}")
            assert [message["content"] for message in messages] == ["Go", "Paid."]
            if left[0] > 0:
                break
        assert 4 < number == count(postgres, "runs")


async def test_a_database_that_is_down_gives_503_and_keeps_the_result_of_an_effect(tmp_path):
    with own_postgres() as postgres:
        config = {"database": new_database(postgres.url)}
        write_workspace(tmp_path, config, TOOLS, main=PAYS)
        release = hold(tmp_path, "A")
        await process.depute(tmp_path, "publish")
        async with process.serving(tmp_path, stderr=subprocess.PIPE) as server:
            run = await server.run("main", wait=False)
            await until(lambda: paid(tmp_path))
            postgres.stop()
            release()
            for body in ({}, {"wait": False}, {"conversation": "c"}, {"stream": True}):
                status, answer = await server.send("POST", "/api/workflows/main/runs", body)
                assert (status, PASSWORD in str(answer)) == (503, False)
            assert (await server.send("GET", "/readyz"))[0] == 503
            await asyncio.sleep(2)
            postgres.start()
            await until(lambda: len(paid(tmp_path)) == 2)
            events = [e async for e in server.events(f"/api/runs/{run['id']}/events")]
            assert events[-1]["reply"] == "Paid."

            async def is_ready():
                return await server.send("GET", "/readyz") == (200, {"status": "ready"})

            await until(is_ready)
            assert len((await server.get("/api/runs"))["items"]) == 1
    assert paid(tmp_path) == ["A", "B"]
    log = (await server.process.stderr.read()).decode().splitlines()
    assert 1 <= max(map(log.count, log)) <= 2, "a line comes once a minute"


async def test_an_owner_that_was_taken_for_dead_begins_no_effect(tmp_path, postgres):
    main = flow(l=look("slow", next="p"), p=pay("A"))
    write_workspace(tmp_path, {"database": postgres}, TOOLS, main=main)
    release = hold(tmp_path, "slow")
    async with reopen(tmp_path, resume=False) as old:
        old.engine.defers = True
        run = await old.run("main", draft=True, wait=False)
        tree = old.engine.trees[run.id]
        await old.database.write(runs.release, old.engine.presence.id)
        release()
        await tree.done.wait()
        assert ("taken this run over" in str(tree.failure), paid(tmp_path)) == (True, [])
        async with reopen(tmp_path) as new:
            assert (await quiet(new, run.id)).status == "completed"
    assert paid(tmp_path) == ["A"]


async def test_such_an_owner_is_still_shut_out_once_its_run_is_erased(tmp_path, postgres):
    main = flow(l=look("slow", next="p"), p=pay("A"))
    write_workspace(tmp_path, {"database": postgres}, TOOLS, main=main)
    release = hold(tmp_path, "slow")
    async with reopen(tmp_path, resume=False) as old:
        old.engine.defers = True
        run = await old.run("main", "Go", conversation="c", draft=True, wait=False)
        await until(lambda: lines(tmp_path, "looks"))
        tree = old.engine.trees[run.id]
        await tree.recorder.flush()
        await old.database.write(runs.release, old.engine.presence.id)
        await old.database.write(delete_tree, run.id)
        release()
        await tree.done.wait()
    assert (paid(tmp_path), count(postgres, "runs")) == ([], 0)


async def test_a_turn_takes_no_workers_slot_while_an_earlier_one_runs(tmp_path, postgres):
    write_workspace(tmp_path, {"database": postgres}, TOOLS, main=flow(l=look("slow")))
    hold(tmp_path, "slow")
    async with reopen(tmp_path, resume=False) as workspace:
        workspace.engine.defers = True
        for _ in range(2):
            run = await workspace.run("main", "Go", conversation="c", draft=True, wait=False)
        await workspace.database.write(runs.release, workspace.engine.presence.id, [run.id])
        assert (await workspace.database.read(worker._standing, run.id)).in_line


async def test_a_process_that_others_cannot_see_starts_no_run(tmp_path, postgres, monkeypatch):
    async def refuse(**settings):
        raise psycopg.OperationalError("too many connections")

    write_workspace(tmp_path, {"database": postgres}, TOOLS, main=PAYS)
    with monkeypatch.context() as patch:
        patch.setattr(psycopg.AsyncConnection, "connect", refuse)
        async with reopen(tmp_path) as workspace:
            with pytest.raises(Unavailable, match="no connection to spare"):
                await workspace.run("main", draft=True)
            patch.undo()
            await until(lambda: workspace.engine.presence.seen)
            assert (await workspace.run("main", draft=True)).reply == "Paid."
    assert paid(tmp_path) == ["A", "B"]


async def test_two_processes_agree_on_keys_turns_and_answers(tmp_path, postgres):
    asks = flow(p=pay("A", approval=True))
    write_workspace(tmp_path, {"database": postgres}, TOOLS, main=flow(e=end("{{ message }}!")))
    write_workspace(tmp_path, {"database": postgres}, asks=asks)
    async with reopen(tmp_path) as one, reopen(tmp_path) as two:
        both = [one, two] * 5
        await one.publish()
        same = await asyncio.gather(*(w.run("asks", idempotency_key="k") for w in both))
        assert len({run.id for run in same}) == 1
        task = await one_task(one)
        answers = [w.answer(task.id, "approve") for w in both]
        outcomes = await asyncio.gather(*answers, return_exceptions=True)
        assert sum(not isinstance(outcome, Exception) for outcome in outcomes) == 1
        await quiet(one, task.run)
        await asyncio.gather(*(w.run("main", f"{n}", conversation="c") for n, w in enumerate(both)))
        messages = await said(two)
    assert (paid(tmp_path), len(messages)) == (["A"], 20)
    assert [f"{message}!" for message in messages[::2]] == messages[1::2]


async def test_only_the_same_conversation_and_late_messages_wait_for_a_writer(tmp_path, postgres):
    asks = flow(p=pay("A", approval=True, next="e"), e=end("Paid."))
    write_workspace(tmp_path, {"database": postgres}, TOOLS, main=flow(e=end("Hi")), asks=asks)

    def is_blocked():
        return count(postgres, "pg_locks where not granted and database = " + THIS_DATABASE)

    async with reopen(tmp_path) as workspace:
        await workspace.publish()
        await workspace.run("main")
        waiting = await workspace.run("asks", "Pay", conversation="c")
        release, database = hold(tmp_path, "A"), workspace.database
        await workspace.answer((await one_task(workspace)).id, "approve")
        await until(lambda: paid(tmp_path))
        for go_on in (lambda: workspace.run("main", conversation="c"), None):
            with database._reading.connect() as other:
                database._begin(other, [Write(print, [thread_id("admin", "main", "c")])])
                assert (await workspace.run("main", conversation="d")).reply == "Hi"
                if go_on is None:
                    release()
                held = asyncio.create_task(go_on() if go_on else quiet(workspace, waiting.id))
                await until(is_blocked)
            assert (await held).status == "completed"


async def test_a_writer_that_stalls_loses_the_lock(tmp_path, postgres):
    write_workspace(tmp_path, {"database": postgres}, main=flow(e=end("Hi")))
    async with reopen(tmp_path) as workspace:
        with workspace.database._writing.connect() as stalled:
            workspace.database._begin(stalled, [Write(print, None)])
            assert (await workspace.run("main", draft=True)).reply == "Hi"
            stalled.invalidate()


async def test_the_copy_keeps_history_and_waiting_runs(tmp_path, postgres):
    main = flow(a=caller("pay"), pay=pay("A", approval=True))
    write_workspace(tmp_path, tools=TOOLS, main=main)
    async with reopen(tmp_path) as workspace:
        await workspace.publish()
        run = await workspace.run("main", "Pay \0 é", conversation="c")
        await workspace.run("main", "Status?", conversation="gone")
        last = (await workspace.conversations.messages("main", "gone"))[-1]["id"]
        await workspace.conversations.erase("main", "gone")
        before = await said(workspace)
        assert "Name the Postgres" in (await process.depute(tmp_path, "copy")).err
        write_workspace(tmp_path, {"database": postgres})
        assert "still running" in (await process.depute(tmp_path, "copy")).err
    assert (await process.depute(tmp_path, "copy", "--json")).json["tasks"] == 1
    assert "already holds" in (await process.depute(tmp_path, "copy")).err
    async with reopen(tmp_path) as workspace:
        ended = await answer(workspace, "approve")
        assert (ended.id, ended.reply, await open_tasks(workspace)) == (run.id, "paid A", [])
        assert await said(workspace) == [*before, ("paid A", "late")]
        assert (await workspace.conversations.messages("main", "c"))[-1]["id"] > last
    assert count(postgres, "runs") == 1
    assert (await process.depute(tmp_path, "prune", "--days=0", "--json")).json == {"deleted": 1}


async def test_a_temporary_workspace_only_reads_the_database(tmp_path, postgres):
    write_workspace(tmp_path, {"database": "${STORE}"}, main=flow(e=end("Hi")))
    async with Sandbox(tmp_path) as sandbox:  # as in CI, where the variable is not set
        assert (await sandbox.run("main")).reply == "Hi"
    (tmp_path / ".env").write_text(f"STORE={postgres}")
    scripted = depute.Workspace(tmp_path, models={"default": ScriptedModel()})
    async with scripted:
        await scripted.publish()
    assert count(postgres, "pg_tables where schemaname = 'public'") == 0
    await process.depute(tmp_path, "publish")
    async with scripted:
        assert (await scripted.run("main")).reply == "Hi"
    assert count(postgres, "runs") == 0


@pytest.mark.parametrize(
    ("address", "told"),
    [
        ("{server}/missing", "does not exist"),
        ("{server}/postgres?no=such", "cannot be read"),
        ("{with_sign}/postgres", "cannot be read"),
        (f"mysql://me:{PASSWORD}@127.0.0.1/x", "postgresql://"),
        ("${{NOT_SET}}", "NOT_SET is not set"),
    ],
)
async def test_a_wrong_address_is_explained_and_never_shown(
    tmp_path, postgres_server, address, told
):
    with_sign = postgres_server.replace(PASSWORD, f"a@{PASSWORD}")
    config = {"database": address.format(server=postgres_server, with_sign=with_sign)}
    with pytest.raises(depute.DeputeError, match=told) as raised:
        await depute.Workspace(write_workspace(tmp_path, config), resume=False).__aenter__()
    assert PASSWORD not in str(raised.value)
    assert not (tmp_path / ".depute/depute.db").exists()


def test_a_workspace_on_sqlite_imports_no_driver(tmp_path):
    code = (
        "import sys, depute, depute.cli.main, depute.server.serve\n"
        "with depute.BlockingWorkspace(): print({'psycopg', 'temporalio'} & sys.modules.keys())"
    )
    found = subprocess.check_output([sys.executable, "-c", code], cwd=write_workspace(tmp_path))
    assert found.strip() == b"set()"
