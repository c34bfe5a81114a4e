import asyncio

import pytest

from tests.support.chat_server import call, chat_server
from tests.support.files import (
    action,
    agent,
    end,
    flow,
    model_at,
    python,
    write_workflow,
    write_workspace,
)
from tests.support.process import depute, serving
from tests.support.waiting import until

BRANCH = {"name": "small", "if": "{{ input.amount < ctx.cap }}", "next": "e"}
CHILD = flow(
    {"inputs": {"amount": {"type": "integer"}}},
    size={"type": "condition", "branches": [BRANCH]},
    e=end("Paid {{ input.amount }}."),
)


@pytest.fixture
async def folder(tmp_path):
    def answer(body):
        last = body["messages"][-1]
        if last["role"] == "tool":
            return f"[{len(body['messages'])}] {last['content']}"
        return call("child", {"amount": 450})

    async with chat_server(answer) as model:
        front = flow(a=agent("child"), child=action("child", inputs={"amount": {"ai": "Rupees."}}))
        yield write_workspace(tmp_path / "my café", model_at(model.url), front=front, child=CHILD)


async def test_run_prints_the_tree_beside_the_reply_and_runs_shows_it_again(folder):
    ran = await depute(folder, "run", "front", "Pay me", "--ctx", '{"cap": 1000}')
    assert (ran.code, ran.out) == (0, "[3] Paid 450.\n")
    assert "size → small" in ran.err
    [run] = (await depute(folder.parent, "runs", "--json", "--workspace", folder)).json["items"]
    assert run["id"] in (await depute(folder.parent, "--workspace", folder, "runs")).out
    assert "size → small" in (await depute(folder, "runs", run["id"])).out


async def test_exit_codes(folder):
    failed = await depute(folder, "run", "child", "--input", "amount=5", "--json")
    assert (failed.code, failed.json["status"]) == (1, "failed")
    for arguments, told in [
        (("run", "frnt"), 'Did you mean "front"?'),
        (("run", "front", "--ctx", "{cap: 1}"), "--ctx is not JSON"),
        (("run", "child", "--input", "amount"), "NAME=VALUE"),
        (("run", "front", "--live"), "depute publish"),
        (("check", "--workspace", "nowhere"), "depute init"),
        (("check", "--workspace", "workflows"), f"Use the workspace {folder},"),
    ]:
        wrong = await depute(folder, *arguments)
        assert (wrong.code, wrong.out, told in wrong.err) == (2, "", True), wrong


async def test_chat_keeps_the_conversation(folder):
    chat = await depute(folder, "chat", "front", "--ctx", '{"cap": 1000}', typed="one\n\ntwo\n")
    assert (chat.code, chat.out) == (0, "[3] Paid 450.\n[5] Paid 450.\n")


async def test_init_makes_a_workspace_that_checks_and_overwrites_nothing(tmp_path):
    for options in ((), ("--example",)):
        folder = tmp_path / str(len(options))
        assert (await depute(tmp_path, "init", folder, *options)).code == 0
        assert (await depute(folder, "check")).out == "No problems.\n"
    assert (await depute(folder, "init")).code == 1

    write_workflow(folder, "new", "nodes:\n  start: {type: trigger, nxt: a}")
    checked = await depute(folder, "check", "--json")
    [problem] = checked.json["problems"]
    assert (checked.code, problem["line"], problem["node"]) == (1, 2, "start")
    assert (await depute(folder, "publish")).code == 1


async def test_files_as_windows_editors_save_them_read_like_clean_ones(tmp_path):
    files = {
        ".env": "# keys\nexport NAME='m é'\n",
        "depute.yaml": 'models:\n  default: {provider: local, name: "${NAME}"}\n',
        "tools.py": "import depute\n@depute.tool\ndef word():\n    return 'é'\n",
        "workflows/main.yml": "nodes:\n  s: {type: trigger, next: w}  # entry\n"
        "  w: {type: python, function: word, next: e}\n"
        "  e:\n    type: end\n    reply: |-\n      {{ steps.w }}\n      two\n",
    }
    (tmp_path / "workflows").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert (await depute(tmp_path, "run", "main")).out == "é\ntwo\n"


async def test_a_tool_that_prints_or_never_returns_spoils_neither_output_nor_exit(
    tmp_path, monkeypatch
):
    tools = """
    import threading
    print("loading")

    @depute.tool(read_only=True)
    def stuck():
        print("working")
        threading.Event().wait()
    """
    stuck = {"type": "python", "function": "stuck", "timeout": 0.2, "on_error": "e"}
    write_workspace(tmp_path, tools=tools, main=flow(stuck=stuck, e=end("₹450")))
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    ran = await depute(tmp_path, "run", "main", "--input", "a=" + "[" * 9000)
    assert (ran.code, ran.out, "loading" in ran.err) == (0, "₹450\n", True)


NOTING = """
@depute.tool
def note(text: str):
    with open("notes", "a") as notes:
        notes.write(text)
"""


async def test_a_tool_finds_its_files_wherever_the_command_is_typed(tmp_path):
    node = python("note", approval=True, inputs={"text": {"static": "kept"}})
    folder = write_workspace(tmp_path / "desk", tools=NOTING, main=flow(note=node))
    await depute(tmp_path, "run", "main", "-w", "desk")
    listed = (await depute(tmp_path, "tasks", "list", "-w", "desk")).out.splitlines()[1]
    assert listed.endswith("note: text kept")
    await depute(tmp_path, "tasks", listed.split()[0], "approve", "-w", "desk")
    assert ((folder / "notes").read_text(), (tmp_path / "notes").exists()) == ("kept", False)


async def test_check_names_changes_that_are_not_live(folder):
    await depute(folder, "publish")
    assert (await depute(folder, "check")).err == ""
    write_workflow(folder, "child", CHILD | {"name": "Payer"})
    assert "your changes to child." in (await depute(folder, "check")).err


async def test_the_server_logs_a_broken_version_and_each_failed_run(tmp_path):
    node = python("note", inputs={"text": {"static": "kept"}})
    folder = write_workspace(tmp_path, tools=NOTING, main=flow(note=node))
    await depute(folder, "publish")
    log = tmp_path / "log"

    async def logged(text):
        await until(lambda: asyncio.to_thread(lambda: text in log.read_text()))

    with log.open("w") as errors:
        async with serving(folder, stderr=errors) as server:
            write_workspace(folder, tools=NOTING.replace("def note", "def jot"))
            await logged('The published "main" fails at "note"')
            run = await server.run("main")
            await logged(f"Run {run['id']} of main failed")


async def test_a_backup_loads_tools_in_their_folder_and_lands_where_it_was_asked_for(tmp_path):
    tools = "open('depute.yaml').close()"
    write_workspace(tmp_path / "desk", "database: null", tools, main=flow(e=end("Hi")))
    await depute(tmp_path, "publish", "-w", "desk")
    assert (await depute(tmp_path, "backup", "copy.db", "-w", "desk")).code == 0
    assert (tmp_path / "copy.db").exists()
