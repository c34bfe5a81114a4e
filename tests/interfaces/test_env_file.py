import os

import depute
from tests.support.files import end, flow, python, write_workspace
from tests.support.waiting import until

TOOLS = """
import os

AT_IMPORT = os.environ.get("SHOP")

@depute.tool(read_only=True)
def read() -> str:
    return f"{AT_IMPORT} {os.environ.get('SHOP')} {os.environ.get('SHOP_KEY')}"
"""


def workspace_at(folder, env):
    config = {"connections": {"db": {"type": "sql", "url": "sqlite:///${SHOP}.db"}}}
    write_workspace(
        folder, config, TOOLS, main=flow(r=python("read", next="e"), e=end("{{ steps.r }}"))
    )
    (folder / ".env").write_text(env)
    return depute.Workspace(folder)


async def seen(workspace):
    return (await workspace.run("main", draft=True)).reply


async def test_tools_see_the_env_file_as_it_changes_and_only_while_it_is_open(tmp_path):
    async with workspace_at(tmp_path, "SHOP=north\nSHOP_KEY=open-sesame") as workspace:
        assert await seen(workspace) == "north north [secret]"
        (tmp_path / ".env").write_text("SHOP=south")

        async def has_changed():
            return await seen(workspace) == "south south None"

        await until(has_changed)
    assert "SHOP" not in os.environ


async def test_the_process_environment_wins_and_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP", "mine")
    async with workspace_at(tmp_path, "SHOP=north") as workspace:
        assert await seen(workspace) == "mine mine None"
    assert os.environ["SHOP"] == "mine"


async def test_two_workspaces_never_get_each_others_value(tmp_path, caplog):
    async with workspace_at(tmp_path / "a", "SHOP=north") as first:
        async with workspace_at(tmp_path / "b", "SHOP=south") as second:
            assert second.settings.current.config.connections["db"].url.endswith("south.db")
            assert (await seen(first), await seen(second)) == ("north None None", "None None None")
        assert await seen(first) == "north north None"
    assert "differ on SHOP" in caplog.text


async def test_a_new_key_is_scrubbed_by_settings_that_are_still_in_use(tmp_path):
    async with workspace_at(tmp_path, "SHOP=north\nSHOP_KEY=open-sesame") as workspace:
        (tmp_path / ".env").write_text("SHOP=north\nSHOP_KEY=open-barley")
        (tmp_path / "tools.py").write_text("broken(")
        await workspace.reload()
        assert await seen(workspace) == "north north [secret]"
