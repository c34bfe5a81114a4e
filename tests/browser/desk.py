"""A workspace with a child that branches, fails and waits, for the tests of runs and the inbox."""

from contextlib import asynccontextmanager

from tests.support.chat_server import call, chat_server
from tests.support.files import action, agent, end, flow, model_at, python

MARKUP = "<img src=x onerror=alert(1)>"

TOOLS = '''
import asyncio, json

@depute.tool(read_only=True)
def look(order: str):
    """Finds an order."""
    if order == "bad":
        raise ValueError("No such order")
    return {"body": json.dumps(json.dumps({"item": "<b>kettle</b>"}))}

@depute.tool
def pay(order: str, account: int):
    """Pays."""
    return "paid"

@depute.tool
async def hang():
    """Never answers."""
    await asyncio.sleep(60)
'''

ORDER = {"order": {"variable": "{{ input.order }}"}}
BRANCHES = [
    {"name": "large", "if": "{{ input.order == 'big' }}", "next": "pay"},
    {"name": "in_window", "if": "{{ true }}", "next": "agent"},
]
MAPPED = {"order": {"ai": "The order."}, "customer": {"variable": "{{ ctx.customer.id }}"}}

WORKFLOWS = {
    "front": flow(
        {"name": "Front"},
        agent=agent("refund", "later"),
        refund=action("refund", mode="wait", inputs=MAPPED),
        later=action("refund", name="later", mode="async", inputs=MAPPED),
    ),
    "refund": flow(
        {"name": f"Refund {MARKUP}"},
        look=python("look", inputs=ORDER, next="eligible"),
        eligible={"type": "condition", "branches": BRANCHES},
        pay=python(
            "pay", approval=True, inputs=ORDER | {"account": {"static": 2**63 - 1}}, next="paid"
        ),
        paid=end("Paid."),
        agent=agent(prompt="Word it."),
    ),
}


def answer(body):
    """A message such as "refund A1" calls that tool, and the result is repeated to the user."""
    last = body["messages"][-1]
    if last["role"] == "tool":
        return f"Front says: {last['content']}"
    if last["content"] == "Word it.":
        return "Refunded."
    if last["content"].startswith("This is not from the user"):
        return "Your job is done."
    tool, _, order = last["content"].partition(" ")
    return call(tool, {"order": order})


@asynccontextmanager
async def desk(studio, path, model=answer, **more):
    async with chat_server(model) as server:
        config = model_at(server.url)
        config["models"]["default"]["price"] = {"input": 100, "output": 200}
        yield await studio(path, config=config, tools=TOOLS, **WORKFLOWS | more)


async def start(opened, message, workflow="front", **body):
    ctx = {"customer": {"id": "c1"}}
    return await opened.server.run(workflow, message, draft=True, ctx=ctx, **body)
