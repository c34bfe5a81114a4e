"""Depute as a user gets it: installed away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.chat_server import call, chat_server
from tests.support.files import action, agent, end, flow, model_at, write_workspace
from tests.support.process import depute

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


def sh(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def repository(folder):
    """A repository of the files that git would take, so that nothing built comes along."""
    listed = sh("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in (name for name in listed.split("\0") if (ROOT / name).is_file()):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    sh("git", "init", "-q", cwd=folder)
    sh("git", "add", ".", cwd=folder)
    sh("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm.", cwd=folder)
    return folder


@pytest.mark.timeout(600)
@pytest.mark.parametrize("source", ["wheel", "git"])
async def test_an_installed_depute_completes_a_delegation(tmp_path, source):
    clone, venv = repository(tmp_path / "clone"), tmp_path / "venv"
    package = f"git+{clone.as_uri()}"
    if source == "wheel":
        sh(UV, "build", "--out-dir", tmp_path / "dist", cwd=clone)
        [package] = (tmp_path / "dist").glob("*.whl")
    sh(UV, "venv", "--python", sys.executable, venv)
    sh(UV, "pip", "install", "--python", venv, "--constraint", ROOT / "constraints.txt", package)
    shutil.rmtree(clone)
    program = [venv / "bin/depute"]

    def answer(body):
        last = body["messages"][-1]
        return f"It says {last['content']}" if last["role"] == "tool" else call("child")

    async with chat_server(answer) as model:
        files = {
            "front": flow(a=agent("child"), child=action("child")),
            "child": flow(e=end("yes")),
        }
        folder = write_workspace(tmp_path / "workspace", model_at(model.url), **files)
        assert (await depute(folder, "run", "front", "Hi", program=program)).out == "It says yes\n"
    await depute(tmp_path, "init", "acme", "--example", program=program)
    assert (await depute(tmp_path / "acme", "check", program=program)).out == "No problems.\n"
    assert list(venv.glob("lib/*/site-packages/depute/**/index.html")), "the studio is missing"
