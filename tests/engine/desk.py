"""A small world for tests of waiting: a tool that pays, and a model that follows its prompt."""

import asyncio

import depute
from depute.testing import ScriptedModel, call
from tests.support.files import agent, python
from tests.support.waiting import until

TOOLS = """
import asyncio
from pathlib import Path

HERE = Path(__file__).parent

async def _arrive(book, line, order):
    with (HERE / book).open("a") as file:
        file.write(line + "\\n")
    while (HERE / f"hold-{order}").exists():
        await asyncio.sleep(0.005)

@depute.tool
async def pay(order: str, idempotency_key: str) -> str:
    await _arrive("ledger", f"{order} {idempotency_key}", order)
    return f"paid {order}"

@depute.tool(read_only=True)
async def look(order: str) -> str:
    await _arrive("looks", order, order)
    return f"saw {order}"
"""
HOLDING = "I have passed this on to a colleague, and will get back to you."


def pay(order, **fields):
    return python("pay", inputs={"order": {"static": order}}, **fields)


def look(order, **fields):
    return python("look", inputs={"order": {"static": order}}, **fields)


def caller(*tools, **fields):
    """An agent that calls these tools side by side, and replies with their results."""
    return agent(*tools, instructions=f"call {' '.join(tools)}", **fields)


def obey(request):
    last = request.messages[-1]
    if last.role == "tool":
        return " | ".join(m.content for m in request.messages if m.role == "tool")
    if "background job" in last.content:
        return f"news: {last.content.splitlines()[-1]}"
    if last.content == "Status?":
        return request.system
    names = request.system.splitlines()[0].split()[1:]
    asks = ("ask_user", "ask_operator")
    return [call(name, question="Which?") if name in asks else call(name) for name in names]


def reopen(folder, script=obey, **options):
    models = {"default": ScriptedModel(script)}
    return depute.Workspace(folder, models=models, temporary=False, **options)


def lines(folder, book):
    return (folder / book).read_text().splitlines() if (folder / book).exists() else []


def paid(folder):
    return [line.split()[0] for line in lines(folder, "ledger")]


def hold(folder, order):
    """Calls about this order do not return until the result of this is called."""
    (folder / f"hold-{order}").touch()
    return (folder / f"hold-{order}").unlink


async def open_tasks(workspace):
    return (await workspace.tasks.search()).items


async def one_task(workspace):
    (task,) = await until(lambda: open_tasks(workspace))
    return task


async def answer(workspace, decision, reply="", values=None):
    """Answers the one open task, and returns its root once all is quiet."""
    task = await one_task(workspace)
    await workspace.answer(task.id, decision, reply, values)
    return await quiet(workspace, task.run)


async def quiet(workspace, run_id):
    async with asyncio.timeout(30):
        await workspace.runs.idle(run_id)
    return (await workspace.runs.tree(run_id))[0]


async def endings(workspace, run_id):
    return [(r.workflow, r.status, r.exit_reason) for r in await workspace.runs.tree(run_id)]


async def said(workspace, workflow="main"):
    messages = await workspace.conversations.messages(workflow, "c")
    return [(m["content"], "late") if m["late"] else m["content"] for m in messages]
