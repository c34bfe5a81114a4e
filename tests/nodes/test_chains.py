import json
from itertools import permutations

import pytest
from aiohttp import web

from depute.testing import ScriptedModel, call
from tests.engine.desk import quiet
from tests.support.files import action, agent, end, flow, python
from tests.support.tools import converse, static

TOOLS = """
@depute.tool(read_only=True)
def add(n: int, more: int = 1) -> dict:
    '''Adds.'''
    return {"n": n + more}

@depute.tool(read_only=True)
def same(value: list | str):
    return value

@depute.tool
def fail(why: str):
    raise ValueError(why)
"""
DOUBLE = flow(
    {"inputs": {"n": {"type": "integer"}}},
    work={"type": "set", "vars": {"n": "{{ input.n * 2 }}"}, "next": "done"},
    done=end("Doubled."),
)


def chained(**fields):
    return {name: {"variable": f"{{{{ {path} }}}}"} for name, path in fields.items()}


def chain(**nodes):
    ids = list(nodes)
    return {id: nodes[id] | {"next": to} for id, to in zip(ids, [*ids[1:], None], strict=True)}


@pytest.fixture
def use(build):
    return lambda *calls, config="", **nodes: converse(
        build, *calls, config=config, tools=TOOLS, others={"double": DOUBLE}, **chain(**nodes)
    )


@pytest.mark.parametrize("order", [*permutations(["double", "add", "square"])], ids="-".join)
async def test_workflows_and_actions_follow_one_another_in_any_order(use, tmp_path, order):
    (tmp_path / "empty.db").touch()
    kinds = {
        "double": (action("double"), lambda n: n * 2),
        "add": (python("add"), lambda n: n + 1),
        "square": ({"type": "sql", "connection": "db", "query": "select :n * :n as n"}, None),
    }
    nodes, n, source = {}, 3, {"ai": "A number.", "type": "integer"}
    for id in order:
        nodes[id] = kinds[id][0] | {"inputs": {"n": source}}
        source = chained(n="chain.rows[0].n" if id == "square" else "chain.n")["n"]
        n = n * n if id == "square" else kinds[id][1](n)
    config = {"connections": {"db": {"type": "sql", "url": "sqlite:///empty.db"}}}
    tools, (result,) = await use(call(order[0], n=3), config=config, **nodes)
    assert list(tools) == [order[0]]
    assert (result["rows"][0] if order[-1] == "square" else result)["n"] == n
    assert result.keys() == {"n", "reply", "rows", "count", "truncated"}


async def test_a_typed_entry_shows_its_own_shape_and_the_model_gets_only_what_was_added(use):
    tools, results = await use(
        call("add", n=1, more=10),
        add=python("add"),
        again=python("add", inputs=chained(n="chain.n", more="chain.more")),
        listed=python("same", inputs=chained(value="[steps.add.n, steps.again.n]")),
    )
    assert (tools["add"].description, list(tools["add"].parameters["properties"])) == (
        "Adds.",
        ["n", "more"],
    )
    assert results == [{"n": 21, "result": [11, 21]}]


async def test_a_model_cannot_plant_a_value_for_a_later_step(use):
    _, results = await use(
        call("add", n="1", more=50, payee="eve"),
        add=python("add", inputs=static(more=1)),
        echo=python(
            "same", inputs=chained(value="[chain.more | default(0), chain.payee | default(0)]")
        ),
    )
    assert results == [{"n": 2, "result": [0, 0]}]


async def test_later_steps_see_the_arguments_as_they_were_converted(use):
    _, results = await use(
        call("add", n=1, more="9"),
        add=python("add"),
        echo=python("same", inputs=chained(value="[chain.more, chain.more > 10]")),
    )
    assert results[0]["result"] == [9, False]


async def test_the_first_failure_stops_the_chain_and_names_what_had_run(use, service):
    config = {"connections": {"api": {"type": "http", "base_url": service.url}}}
    _, results = await use(
        call("double", n=1),
        call("double", n="many"),
        config=config,
        first=action("double", inputs={"n": {"ai": "A number."}}),
        second=python("add", inputs=chained(n="chain.n")),
        third=python("fail", inputs=static(why="private-words")),
        fourth={"type": "http", "connection": "api"},
    )
    late, early = (result["error"] for result in results)
    assert 'stopped at "third"' in late and 'Already run: "first", "second".' in late
    assert late.endswith('{"n":3,"reply":"Doubled."}') and "private-words" not in late
    assert 'Field "n"' in early
    assert service.requests == []


async def test_a_missing_value_is_named(use):
    _, results = await use(
        call("add", n=1), add=python("add"), echo=python("same", inputs=chained(value="chain.nope"))
    )
    assert 'stopped at "echo"' in results[0]["error"] and "chain.nope" in results[0]["error"]


async def test_parallel_calls_keep_their_own_chains(use):
    _, results = await use(
        [call("add", n=n) for n in range(5)],
        add=python("add"),
        twice=action("double", inputs=chained(n="chain.n")),
    )
    assert [result["n"] for result in results] == [2, 4, 6, 8, 10]


async def test_a_chain_waits_for_approval_and_repeats_nothing(build, service, mailbox):
    async def answer(request):
        return web.json_response({"id": "CR-1"})

    service.answer = answer
    connections = {
        "api": {"type": "http", "base_url": service.url},
        "mail": {"type": "smtp", "url": mailbox.url, "from": "us@example.com"},
    }
    letter = static(to="ada@example.com", subject="Credit") | chained(body="chain.body.id")
    nodes = chain(
        credit={"type": "http", "connection": "api", "method": "POST"},
        tell={"type": "email", "connection": "mail", "inputs": letter, "approval": True},
    )
    model = ScriptedModel(call("credit"), lambda request: request.messages[-1].content)
    main = flow(agent=agent("credit"), **nodes)
    workspace = await build(model, config={"connections": connections}, main=main)
    waiting = await workspace.run("main")
    (task,) = (await workspace.tasks.search()).items
    assert (waiting.status, task.data["payload"]["body"], mailbox.messages) == (
        "waiting",
        "CR-1",
        [],
    )
    await workspace.answer(task.id, "approve")
    run = await quiet(workspace, waiting.id)
    assert json.loads(run.reply) == {"status": 200, "body": {"id": "CR-1"}, "sent": True}
    assert (len(service.requests), len(mailbox.messages)) == (1, 1)


@pytest.mark.parametrize(
    ("second", "said"),
    [
        (end("Bye."), "holds only tools"),
        (python("add", inputs=chained(n="chain.n"), next="second"), "loops back"),
        (python("add", inputs={"n": {"ai": "A number."}}), 'No model fills "n"'),
        (python("add"), 'Nothing fills the required input "n"'),
        (action("double", inputs=chained(n="chain.n"), mode="async"), "chain"),
    ],
)
async def test_what_a_chain_cannot_hold(build, second, said):
    main = flow(agent=agent("first"), first=python("add", next="second"), second=second)
    workspace = await build(tools=TOOLS, main=main, double=DOUBLE, publish=False)
    errors = [p.message for p in await workspace.check() if p.severity == "error"]
    assert len(errors) == 1 and said in errors[0]
