"""Stops random trees at every write in turn, and resumes them.

Each commit is held back until the engine has gone as far as it will without it. The database and
the world are then copied, which is the worst that a crash at that write could leave.
"""

import asyncio
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from depute.core.records import root_of
from depute.engine import recorder
from tests.engine import random_trees
from tests.engine.desk import HOLDING, open_tasks, quiet, reopen
from tests.engine.random_trees import TOOLS, Grower, World, play
from tests.support.files import write_workspace

pytestmark = pytest.mark.sqlite_only

SEEDS = range(20)
TURNS_OF_THE_LOOP = 50  # nothing here waits for anything but the loop and the disk


def copy_at_every_write(database):
    loop, commit, crashes = asyncio.get_running_loop(), database._commit, []

    async def world_at_rest():
        for _ in range(TURNS_OF_THE_LOOP):
            await asyncio.sleep(0)
        return random_trees.world.copy()

    def held_commit(group):
        world = asyncio.run_coroutine_threadsafe(world_at_rest(), loop).result()
        with closing(sqlite3.connect(database.path)) as disk:
            disk.backup(copy := sqlite3.connect(":memory:", check_same_thread=False))
        crashes.append((copy, world))
        return commit(group)

    database._commit = held_commit
    return crashes


def restore(database, copy):
    with closing(copy), closing(sqlite3.connect(database.path)) as disk:
        copy.backup(disk)


async def see_through(workspace, run_id, crash=None):
    """Plays the people, who look at the world before they say what became of an effect."""
    while await quiet(workspace, run_id) and (tasks := await open_tasks(workspace)):
        for task in tasks:
            decision, name = {"approval": "approve"}.get(task.kind, "done"), ""
            if task.kind == "uncertain":
                name = task.data["payload"]["name"]
                assert name not in crash.used, "a step began before this result was on disk"
                decision = "done" if name in dict(random_trees.world.effects) else "retry"
            await workspace.answer(task.id, decision, name)


async def ending(workspace):
    runs = (await workspace.runs.search(limit=500)).items
    said = [m["content"] for m in await workspace.conversations.messages("main", "c")]
    return (
        {r.id: (r.status, r.exit_reason, r.reply, r.usage["model_calls"]) for r in runs},
        Counter(text for text in said if text != HOLDING),
        set(random_trees.world.effects),
    )


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_tree_stopped_at_any_write_ends_as_if_undisturbed(seed, tmp_path, monkeypatch):
    # Either only the writes that the engine waits for, or one whenever there is anything to write.
    monkeypatch.setattr(recorder, "FLUSH_SECONDS", 0 if seed % 2 else 60)
    monkeypatch.setattr(random_trees, "world", World())
    tree = Grower(seed)
    write_workspace(tmp_path, tools=TOOLS, **tree.workflows)
    async with reopen(tmp_path, play) as workspace:
        await workspace.publish()
        await workspace.workflows.bundle("main", draft=False)
        crashes = copy_at_every_write(workspace.database)
        run = await workspace.run("main", "Go", conversation="c")
        random_trees.world.told = run.status == "completed"
        await see_through(workspace, run.id)
        undisturbed = await ending(workspace)
    assert len(crashes) > 3

    async with reopen(tmp_path, play) as workspace:
        for number, (copy, crash) in enumerate(crashes[1:], 1):  # the first write admits the run
            stored = dict(copy.execute("select id, status from runs"))
            assert stored[run.id] == "completed" or not crash.told
            assert crash.job_ids <= set(map(root_of, stored))
            random_trees.world = crash.copy()
            restore(workspace.database, copy)
            await see_through(workspace, run.id, crash)
            assert await ending(workspace) == undisturbed, f"stopped at write {number}"
            made = Counter(name for name, _ in random_trees.world.effects)
            assert {name for name in made if made[name] > 1} <= tree.repeatable


def test_the_seeds_cover_every_shape():
    workflows = [w for seed in SEEDS for w in Grower(seed).workflows.values()]
    nodes = [node for workflow in workflows for node in workflow["nodes"].values()]
    assert {node["mode"] for node in nodes if "mode" in node} == {"sync", "wait", "async"}
    assert any("after" in node.get("inputs", ()) for node in nodes)
    assert any(node["type"] == "handoff" for node in nodes)
    assert all(any(node.get(field) for node in nodes) for field in ("approval", "repeatable"))
