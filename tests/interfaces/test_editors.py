"""The JSON Schemas for text editors, and completion in the shell."""

import json
import os
import pty
import select
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest

from depute.core.yamlfile import read_yaml
from depute.testing import cases
from tests.support.files import end, flow, write_workspace
from tests.support.pages import files_of
from tests.support.process import ENV, depute


async def test_a_new_workspace_maps_each_file_to_a_schema_that_it_fits(tmp_path):
    await depute(tmp_path, "init", "--example")
    checked = set()
    mapping = json.loads((tmp_path / ".vscode/settings.json").read_text())["yaml.schemas"]
    for file, globs in mapping.items():
        schema = json.loads((tmp_path / file).read_text())
        jsonschema_rs.meta.validate(schema)
        assert (await depute(tmp_path, "schema", Path(file).stem)).json == schema
        for path in (path for glob in globs for path in tmp_path.glob(glob.lstrip("/"))):
            data = read_yaml(path.read_text(), path.name).data
            jsonschema_rs.validate(schema, data)
            assert not jsonschema_rs.is_valid(schema, data | {"misspelt": 1})
            checked.add(path)
    assert checked == set(tmp_path.rglob("*.yaml"))


def test_the_schema_of_tests_takes_the_short_forms():
    fits = jsonschema_rs.validator_for(cases.schema())
    fits.validate(read_yaml(files_of("docs/testing.md")["tests/refund.yaml"], "").data)
    case = {"name": "x", "answers": {"a": "approve"}, "expect": {"calls": ["a"], "branches": "b"}}
    fits.validate({"workflow": "w", "cases": [case]})
    assert not fits.is_valid({"workflow": "w", "cases": [case | {"answers": {"a": "yes"}}]})


async def test_an_editors_own_settings_are_left_alone(tmp_path):
    assert (await depute(tmp_path, "schema")).code == 2
    (write_workspace(tmp_path) / ".vscode").mkdir()
    (settings := tmp_path / ".vscode/settings.json").write_text("{ // mine\n}")
    assert '"yaml.schemas"' in (await depute(tmp_path, "schema")).out
    assert settings.read_text() == "{ // mine\n}"
    assert (tmp_path / ".schemas/workflow.json").exists()


@pytest.fixture
def bash(tmp_path):
    """Types into an interactive bash, and reads until some text is shown."""
    ours, theirs = pty.openpty()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = ENV | {"PATH": path, "HOME": str(tmp_path), "TERM": "dumb"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    process = subprocess.Popen(
        ["bash", "--norc", "-i"], cwd=tmp_path, env=env, start_new_session=True, **streams
    )

    def type_until(typed, wanted):
        os.write(ours, typed.encode())
        shown = b""
        while wanted.encode() not in shown:
            assert select.select([ours], [], [], 40)[0], shown
            shown += os.read(ours, 4096)

    yield type_until
    process.kill()
    process.wait()
    os.close(ours)
    os.close(theirs)


def test_bash_completes_commands_options_workflows_and_tests(tmp_path, bash):
    write_workspace(tmp_path, **{"refund-request": flow(done=end("x"))})
    write_workspace(tmp_path / "other", billing=flow(done=end("x")))
    (tmp_path / "tests").mkdir()
    (tmp_path / "tests/money.yaml").touch()
    bash("depute --install-completion; source ~/.bashrc; echo $((6 * 7))done\n", "42done")
    for typed, completed in [
        ("pub", "publish"),
        ("run --conv", "--conversation"),
        ("run ref", "refund-request"),
        ("publish refund-request r", "refund-request refund-request"),
        ("run -w other b", "billing"),
        ("-w other export b", "billing"),
        ("runs --workflow r", "refund-request"),
        ("test m", "money"),
        ("schema w", "workflow"),
    ]:
        bash(f"\x15depute {typed}\t", f"{completed} ")
