"""Short ways to try one tool node."""

import json

from depute.testing import ScriptedModel
from tests.support.files import agent, flow


def static(**values):
    return {name: {"static": value} for name, value in values.items()}


def given(*names):
    """Mappings that take each field from the run's input."""
    return {name: {"variable": f"{{{{ input.{name} }}}}"} for name in names}


async def step_of(workspace, **input):
    """Runs "main", whose first node is the tool, and gives that step."""
    run = await workspace.run("main", input=input)
    assert run.status != "waiting", "the outcome was taken for unknown"
    return run.steps[1]


async def doubt_of(workspace, **input):
    """Runs "main", and gives the reason of the `uncertain` task that it must wait on."""
    run = await workspace.run("main", input=input)
    assert run.status == "waiting", run.steps
    (task,) = (await workspace.tasks.search()).items
    assert task.kind == "uncertain"
    return task.data["why"]


async def converse(build, *calls, config="", ctx=None, tools="", others=None, **nodes):
    """An agent that has the first node makes these calls in turn. Gives its tools and results."""
    model = ScriptedModel(*calls, "Done.")
    main = flow(agent=agent(next(iter(nodes))), **nodes)
    workspace = await build(model, config=config, tools=tools, main=main, **(others or {}))
    run = await workspace.run("main", "Hello", ctx=ctx or {})
    assert run.reply == "Done.", run.error or run.steps
    results = [_data(m.content) for m in model.requests[-1].messages if m.role == "tool"]
    return {tool.name: tool for tool in model.requests[0].tools}, results


def _data(text):
    return json.loads(text) if text.startswith(("{", "[{")) else text
