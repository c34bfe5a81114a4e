"""Backups, restores and pruning beside a real server, and databases from a newer release."""

import asyncio
import shutil
import sqlite3
import subprocess
from contextlib import closing
from itertools import count

import psycopg
import pytest

import depute
from depute.app import backups
from depute.testing import ScriptedModel
from tests.engine.desk import TOOLS, answer, one_task, open_tasks, paid, pay, quiet, reopen
from tests.support import files, process
from tests.support.files import action, end, flow, write_workspace
from tests.support.postgres import new_database
from tests.support.waiting import until

ASKS = flow(h={"type": "handoff", "next": "p"}, p=pay("A", repeatable=True))


@pytest.fixture
def lose_the_database(tmp_path, request):
    def lose():
        shutil.rmtree(tmp_path / ".depute")
        if files.ADDED:
            files.ADDED["database"] = new_database(request.getfixturevalue("postgres_server"))
            write_workspace(tmp_path)

    return lose


def dump():
    command = ["pg_dump", "--inserts", files.ADDED["database"]]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    return "\n".join(line for line in lines if not line.startswith("\\"))  # those are for psql


def execute(statements):
    with psycopg.connect(files.ADDED["database"], autocommit=True) as connection:
        connection.execute(statements)


async def is_asked_before_paying(workspace):
    before = paid(workspace.folder)
    await answer(workspace, "done")
    doubt = await one_task(workspace)
    assert (doubt.kind, "backup" in doubt.data["why"]) == ("uncertain", True)
    assert (await answer(workspace, "done")).status == "completed"
    return paid(workspace.folder) == before


async def test_upkeep_disturbs_no_caller_and_its_backup_is_of_one_moment(
    tmp_path, lose_the_database
):
    main = flow(go=action("pays", next="e"), e=end("Paid."))
    write_workspace(tmp_path, tools=TOOLS, main=main, pays=flow(p=pay("B")), asks=ASKS)
    await process.depute(tmp_path, "publish")
    replies, numbers, stop = [], count(), asyncio.Event()

    async def keep_calling(server, erases):
        while not stop.is_set():
            name = f"c{next(numbers)}"
            replies.append((await server.run("main", conversation=name))["reply"])
            if erases:
                path = f"/api/workflows/main/conversations/{name}"
                assert (await server.send("DELETE", path))[0] == 204
                assert (await server.send("GET", path))[0] == 404

    async with process.serving(tmp_path) as server, asyncio.TaskGroup() as callers:
        waiting = await server.run("asks")
        for erases in (True, False) * 3:
            callers.create_task(keep_calling(server, erases))
        await until(lambda: len(replies) > 6)
        pruned, backed_up = await asyncio.gather(
            process.depute(tmp_path, "prune", "--days=0", "--json"),
            process.depute(tmp_path, "backup", "copy.db"),
        )
        stop.set()
    assert (pruned.json["deleted"] > 0, backed_up.code, backed_up.err) == (True, 0, "")
    ledger = (tmp_path / "ledger").read_text()
    assert (set(replies), len(set(ledger.splitlines()))) == ({"Paid."}, len(replies))
    lose_the_database()
    assert (await process.depute(tmp_path, "restore", "copy.db", "--json")).json["guarded"] >= 1
    async with reopen(tmp_path) as workspace:
        for run in (await workspace.runs.search(limit=200)).items:
            now = await workspace.wait(run.id)
            assert now.status in ("waiting", "completed")
        assert (await workspace.get(waiting["id"])).status == "waiting"
    assert (tmp_path / "ledger").read_text() == ledger


async def test_a_restored_job_asks_before_its_effect_and_a_new_run_does_not(
    tmp_path, lose_the_database
):
    later = flow(h={"type": "handoff", "next": "go"}, go=action("pays", mode="async"))
    write_workspace(tmp_path, tools=TOOLS, later=later, pays=flow(p=pay("A", repeatable=True)))
    async with reopen(tmp_path) as workspace:
        await workspace.publish()
        await workspace.run("later", "Hi \0 é", conversation="c")
        await backups.back_up(tmp_path, tmp_path / "copy.db")
        await answer(workspace, "done")
    with pytest.raises(depute.Conflict, match="exists already"):
        await backups.back_up(tmp_path, tmp_path / "copy.db")
    with pytest.raises(depute.Conflict, match="holds"):
        await backups.restore(tmp_path, tmp_path / "copy.db")
    lose_the_database()
    assert await backups.restore(tmp_path, tmp_path / "copy.db") == 1
    async with reopen(tmp_path) as workspace:
        assert await is_asked_before_paying(workspace)
        await workspace.run("later", "Again", conversation="c")
        await answer(workspace, "done")
        said = await workspace.conversations.messages("later", "c")
        assert [m["content"] for m in said if m["role"] == "user"] == ["Hi \0 é", "Again"]
    assert paid(tmp_path) == ["A", "A"]


async def test_a_database_put_back_by_other_tools_is_guarded_by_one_command(tmp_path):
    timed = flow(h={"type": "handoff", "timeout": 3600, "next": "p"}, p=pay("A"))
    write_workspace(tmp_path, tools=TOOLS, main=timed)
    async with reopen(tmp_path) as workspace:
        await workspace.run("main", draft=True)
        assert (await one_task(workspace)).due_at
    assert (await process.depute(tmp_path, "restore", "--in-place", "--json")).json == {
        "guarded": 1
    }
    async with reopen(tmp_path) as workspace:
        assert (await one_task(workspace)).due_at is None
        assert await is_asked_before_paying(workspace)


@pytest.mark.sqlite_only
async def test_postgres_loaded_from_a_dump_guards_itself_once(
    tmp_path, postgres, monkeypatch, lose_the_database
):
    monkeypatch.setitem(files.ADDED, "database", postgres)
    write_workspace(tmp_path, tools=TOOLS, main=ASKS)
    async with reopen(tmp_path) as workspace:
        await workspace.run("main", draft=True)
    dumped = dump()
    for upkeep in ("vacuum freeze", "vacuum full"):
        execute(upkeep)
    async with reopen(tmp_path) as workspace:
        assert (await answer(workspace, "done")).status == "completed"
    lose_the_database()
    execute(dumped)
    async with reopen(tmp_path) as workspace:
        assert await is_asked_before_paying(workspace)
        run = await workspace.run("main", draft=True)
    async with reopen(tmp_path) as workspace:
        await answer(workspace, "done")
        assert ((await quiet(workspace, run.id)).status, await open_tasks(workspace)) == (
            "completed",
            [],
        )
    assert paid(tmp_path) == ["A", "A"]


async def open_and_close(folder, **options):
    async with depute.Workspace(folder, **options):
        pass


async def test_a_database_from_a_newer_release_is_refused_untouched(tmp_path):
    await open_and_close(write_workspace(tmp_path))
    file, upgrade = (
        tmp_path / ".depute/depute.db",
        "update alembic_version set version_num = '9999'",
    )
    if files.ADDED:
        execute(f"{upgrade}; delete from sources")
    else:  # as its crash leaves it, with commits that are only in the log
        with closing(sqlite3.connect(file, isolation_level=None)) as newer:
            newer.execute(upgrade)
            left = {path: path.read_bytes() for path in (file, file.with_suffix(".db-wal"))}
        for path, content in left.items():
            path.write_bytes(content)
    look = dump if files.ADDED else lambda: [path.read_bytes() for path in left]
    before = look()
    for attempt in (
        open_and_close(tmp_path),
        open_and_close(tmp_path, models={"default": ScriptedModel()}),
        backups.back_up(tmp_path, tmp_path / "copy.db"),
        backups.guard(tmp_path),
    ):
        with pytest.raises(depute.DeputeError, match="newer Depute"):
            await attempt
    assert (look(), (tmp_path / "copy.db").exists()) == (before, False)


async def test_a_newer_or_foreign_backup_is_refused_untouched(tmp_path, lose_the_database):
    await open_and_close(write_workspace(tmp_path))
    await backups.back_up(tmp_path, copy := tmp_path / "copy.db")
    lose_the_database()
    for change, why in (
        ("update alembic_version set version_num = '9999'", "newer Depute"),
        ("drop table alembic_version", "not a database of Depute's"),
    ):
        with closing(sqlite3.connect(copy, isolation_level=None)) as other:
            other.execute(change)
        before = copy.read_bytes()
        with pytest.raises(depute.DeputeError, match=why):
            await backups.restore(tmp_path, copy)
        assert (copy.read_bytes(), list(tmp_path.glob(".depute/*.db"))) == (before, [])
