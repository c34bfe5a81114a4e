"""Random workflow trees, and a model that plays them the same way every time."""

import random
import re
from dataclasses import dataclass, field
from itertools import count

from depute.testing import call
from tests.support.files import action, agent, flow, python

TOOLS = """
import asyncio
from tests.engine import random_trees

@depute.tool
async def pay(name: str, idempotency_key: str, after: str = "") -> str:
    world = random_trees.world
    world.used |= {after}
    world.effects.append((name, idempotency_key))
    await asyncio.sleep(0)
    return name

@depute.tool(read_only=True)
async def look(name: str) -> str:
    await asyncio.sleep(0)
    return name
"""
NAMES = re.compile(r"\b[pl]\d+\b")


@dataclass
class World:
    """All that is outside Depute, and so survives its crash."""

    effects: list[tuple[str, str]] = field(default_factory=list)
    used: set[str] = field(default_factory=set)  # results that a later step was given
    told: bool = False  # the caller has the root's reply
    job_ids: set[str] = field(default_factory=set)  # that a model was given

    def copy(self):
        return World(list(self.effects), set(self.used), self.told, set(self.job_ids))


world = World()


def play(request):
    """Calls all its tools at once, then replies with every name that came back."""
    last = request.messages[-1]
    results = " ".join(m.content for m in request.messages if m.role == "tool")
    world.used |= set(NAMES.findall(results))
    world.job_ids |= set(re.findall(r'"job":"([^"]+)"', results))
    if "background job" in last.content:
        return " ".join(["news", *sorted(NAMES.findall(last.content))])
    if last.role == "user":
        return [call(tool.name) for tool in request.tools]
    return " ".join(["got", *sorted(NAMES.findall(results))])


class Grower:
    """`workflows` is a tree below "main". Each tool has a name of its own, and runs once."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = count()
        self.workflows = {}
        self.repeatable = set()
        self.workflow("main", depth=self.random.randint(1, 3))

    def workflow(self, id, depth):
        nodes, chance = {}, self.random.random
        tools = [self.child(nodes, depth)] if depth else []
        tools += [self.tool(nodes, depth) for _ in range(self.random.randint(not depth, 2))]
        nodes = {"a": agent(*tools)} | nodes
        if id != "main" and chance() < 0.2:
            nodes["a"]["next"], nodes["h"] = "h", {"type": "handoff"}
        if chance() < 0.25:
            before = {}
            self.payment(before, next="a")
            nodes = before | nodes
        self.workflows[id] = flow(**nodes)

    def tool(self, nodes, depth):
        kind = self.random.choice(["pay", "pay", "chain", "look", "child" if depth else "pay"])
        if kind == "child":
            return self.child(nodes, 1)
        if kind == "look":
            name = f"l{next(self.numbers)}"
            nodes[name] = python("look", inputs={"name": {"static": name}})
            return name
        if kind == "pay":
            return self.payment(nodes)
        second = self.payment(nodes)
        nodes[second]["inputs"]["after"] = {"variable": "{{ chain.result }}"}
        return self.payment(nodes, next=second)

    def payment(self, nodes, **fields):
        name, chance = f"p{next(self.numbers)}", self.random.random
        fields |= {"approval": chance() < 0.25, "repeatable": chance() < 0.2}
        nodes[name] = python("pay", inputs={"name": {"static": name}}, **fields)
        if fields["repeatable"]:
            self.repeatable.add(name)
        return name

    def child(self, nodes, depth):
        id = f"w{next(self.numbers)}"
        self.workflow(id, depth - 1)
        nodes[id] = action(id, mode=self.random.choice(["sync", "wait", "async"]), max_depth=10)
        return id
