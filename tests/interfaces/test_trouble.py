"""A full disk, a read-only folder, a lock, a port in use, a tools.py that raises, a newer file."""

import asyncio
import os
import resource
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from importlib.metadata import version

import pytest

import depute
from tests.engine.desk import TOOLS, hold, paid, pay
from tests.support import process
from tests.support.files import end, flow, write_workspace
from tests.support.waiting import until

PAYS = flow(p=pay("A", next="q"), q=pay("B", next="e"), e=end("Paid."))
DEPUTE = (sys.executable, "-m", "depute")
ROOM = 2000  # bytes in a file: enough for the ledger, and for no page of a database
# Root is held to permissions like anyone else once it gives up this power.
UNPRIVILEGED = ("setpriv", "--bounding-set=-dac_override") if os.geteuid() == 0 else ()


@pytest.fixture
async def folder(tmp_path):
    async with depute.Workspace(write_workspace(tmp_path, tools=TOOLS, main=PAYS)) as workspace:
        await workspace.publish()
    return tmp_path


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in found if ".depute" not in path.parts}


@contextmanager
def full_disk(server):
    before = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (ROOM, before[1]))
    try:
        yield
    finally:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, before)


@contextmanager
def read_only(folder):
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)


async def test_a_server_on_a_full_disk_refuses_new_runs_and_then_finishes_the_old(folder):
    release = hold(folder, "A")
    async with process.serving(folder, stderr=subprocess.PIPE) as server:
        runs = [await server.run("main", wait=False) for _ in range(5)]
        await until(lambda: len(paid(folder)) == 5)

        async def is_unready():
            return (await server.send("GET", "/readyz"))[0] == 503

        with full_disk(server):
            release()
            await until(is_unready)
            for body in ({}, {"wait": False}, {"conversation": "c"}, {"stream": True}) * 5:
                status, answer = await server.send("POST", "/api/workflows/main/runs", body)
                assert (status, "full" in answer["error"]["message"]) == (503, True)
            assert paid(folder) == ["A"] * 5
        for run in runs:
            events = [event async for event in server.events(f"/api/runs/{run['id']}/events")]
            assert events[-1]["reply"] == "Paid."
        assert (len((await server.get("/api/runs"))["items"]), await is_unready()) == (5, False)
    assert paid(folder) == ["A"] * 5 + ["B"] * 5
    log = (await server.process.stderr.read()).decode()
    assert ("full" in log, "again" in log, len(log.splitlines()) < 8) == (True, True, True), log


async def test_files_that_a_full_disk_will_not_take_keep_their_content(folder):
    (folder / ".env").write_text("MINE=kept\n")
    before, long = files_in(folder), "x" * ROOM
    model = {"provider": "openai", "name": "m", "api_key": "k"}
    async with process.serving(folder, stderr=subprocess.PIPE) as server:
        read = {"revision": (await server.get("/api/settings"))["revision"]}
        edit = {"base": PAYS, "data": PAYS | {"description": long}}
        with full_disk(server):
            for method, path, body in (
                ("PATCH", "/api/workflows/main/draft", edit),
                ("POST", "/api/imports", {"text": f"# {long}\nnodes: {{a: {{type: trigger}}}}"}),
                (
                    "PUT",
                    "/api/settings/models/a",
                    read | {"fields": {"provider": "local", "name": long}},
                ),
                ("PUT", "/api/settings/models/b", read | {"fields": model | {"api_key": long}}),
            ):
                status, answer = await server.send(method, path, body)
                assert (status, "cannot write" in str(answer)) == (503, True), answer
    assert files_in(folder) == before


async def test_a_backup_or_an_export_that_does_not_fit_is_not_taken_for_whole(folder):
    before, cramped = files_in(folder), ("prlimit", "--fsize=65536", *DEPUTE)
    done = await process.depute(folder, "backup", "copy.db", program=cramped)
    assert (done.code, "copy.db" in done.err, files_in(folder)) == (1, True, before)
    redirected = ("sh", "-c", 'exec "$@" > /dev/full', "sh", *DEPUTE)
    done = await process.depute(folder, "export", "main", program=redirected)
    assert (done.code, done.err) == (1, "Depute: No space left on device.\n")


async def test_a_read_only_folder_can_be_checked_exported_and_backed_up(folder, tmp_path_factory):
    def command(*arguments):
        return process.depute(folder, *arguments, program=(*UNPRIVILEGED, *DEPUTE))

    elsewhere = tmp_path_factory.mktemp("backups") / "copy.db"
    with read_only(folder):
        read = await asyncio.gather(
            command("check"), command("export", "main"), command("backup", elsewhere)
        )
        refused = await asyncio.gather(command("run", "main"), command("serve", "--port=0"))
    assert [(done.code, done.err) for done in read] == [(0, "")] * 3
    message = f"Depute cannot write to {folder}/.depute: Permission denied.\n"
    assert [(done.code, done.err) for done in refused] == [(1, message)] * 2


async def test_an_init_that_does_not_fit_can_be_run_again(tmp_path):
    for room in (ROOM, 8192):  # too little for a workflow, and for the shop's database
        cramped = ("prlimit", f"--fsize={room}", *DEPUTE)
        done = await process.depute(tmp_path, "init", "--example", program=cramped)
        assert (done.code, "Depute cannot" in done.err, files_in(tmp_path)) == (1, True, {})


async def test_a_workflow_in_a_read_only_folder_is_not_half_deleted(folder):
    script = """
import asyncio, depute
async def main():
    async with depute.Workspace() as workspace:
        try:
            await workspace.editing.delete("main")
        except depute.Unavailable as error:
            print(error, (await workspace.run("main")).reply)
asyncio.run(main())
"""
    with read_only(folder / "workflows"):
        done = await process.depute(folder, program=(*UNPRIVILEGED, sys.executable, "-c", script))
    assert done.out.endswith("nothing was deleted. Paid.\n")


async def test_a_value_in_tools_that_raises_when_looked_at_is_passed_over(build):
    lazy = "class Lazy:\n    def __getattr__(self, name): raise RuntimeError\nclient = Lazy()"
    workspace = await build(tools=f"{TOOLS}\n{lazy}", main=PAYS)
    assert (await workspace.run("main")).reply == "Paid."


async def test_a_command_says_that_it_waits_for_a_lock(folder):
    with closing(sqlite3.connect(folder / ".depute/depute.db")) as other:
        other.execute("begin immediate")
        running = await asyncio.create_subprocess_exec(
            *DEPUTE, "run", "main", cwd=folder, **process.PIPES
        )
        assert b"locked" in await running.stderr.readline()
        assert paid(folder) == []
    assert (await running.communicate())[0] == b"Paid.\n"


async def test_a_port_in_use_is_named_before_anything_is_opened(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = await process.depute(write_workspace(tmp_path), "serve", f"--port={port}")
    assert (done.code, f":{port}: Address already in use. Choose" in done.err) == (1, True)
    assert not (tmp_path / ".depute/depute.db").exists()


BROKEN = {
    "def pay(:": "SyntaxError",
    "raise RuntimeError('no licence')": "RuntimeError: no licence",
    "import sys; sys.exit(3)": "SystemExit: 3",
    "import asyncio; raise asyncio.CancelledError": "CancelledError",
    "import no_such_module": "No module named 'no_such_module'",
}


@pytest.mark.parametrize(("source", "told"), BROKEN.items())
async def test_a_tools_file_that_raises_is_named_with_its_line(tmp_path, source, told):
    write_workspace(tmp_path, tools=source, main=PAYS)
    with pytest.raises(depute.CheckFailed, match=f"tools.py:2: error: .*{told}"):
        await depute.Workspace(tmp_path).__aenter__()


async def test_a_server_keeps_its_last_good_tools_and_commands_refuse_the_broken_ones(folder):
    async with process.serving(folder, stderr=subprocess.PIPE) as server:
        for source, told in BROKEN.items():
            (folder / "tools.py").write_text(source)
            status, answer = await server.send("POST", "/api/workflows/main/publish", {})
            assert (status, told in answer["error"]["message"]) == (422, True)
            assert (await server.run("main"))["reply"] == "Paid."
        for done in await asyncio.gather(
            process.depute(folder, "run", "main"), process.depute(folder, "check")
        ):
            assert (done.code, told in done.out + done.err) == (1, True)
        write_workspace(folder, tools=TOOLS.replace('f"{order} {', 'f"new {'))
        await server.post("/api/workflows/main/publish")
        await server.run("main")
    assert paid(folder) == ["A", "B"] * len(BROKEN) + ["new"] * 2
    log = (await server.process.stderr.read()).decode()
    assert log.count("The last good settings stay in use.") == len(BROKEN)


async def test_files_from_a_newer_release_are_refused_untouched(folder):
    newer = "format: 2\nshape: unknown\n"
    (folder / "workflows/main.yaml").write_text(newer)
    before = files_in(folder)
    async with depute.Workspace(folder) as workspace:
        for attempt in (
            workspace.publish(),
            workspace.run("main", draft=True),
            workspace.editing.save("main", PAYS, PAYS | {"name": "Mine"}),
            workspace.editing.export("main"),
            workspace.editing.import_file("format: 2\nworkflows: {a: {format: 2}}\n", "new.yaml"),
        ):
            with pytest.raises(depute.CheckFailed, match="Upgrade Depute"):
                await attempt
        assert files_in(folder) == before
    (folder / "depute.yaml").write_text(newer)
    before = files_in(folder), (folder / ".depute/depute.db").read_bytes()
    with pytest.raises(depute.CheckFailed, match="Upgrade Depute"):
        await depute.Workspace(folder).__aenter__()
    assert (files_in(folder), (folder / ".depute/depute.db").read_bytes()) == before


async def test_the_version_is_shown(tmp_path):
    assert (await process.depute(tmp_path, "--version")).out == f"depute {version('depute')}\n"
