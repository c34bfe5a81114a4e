"""Runs the examples of docs/nodes.md, as the page has them."""

import json
import sqlite3
from contextlib import closing

import pytest
from aiohttp import web

import depute
from depute.core.errors import errors_in
from depute.core.node import KINDS
from depute.core.workflow import read_workflow
from depute.testing import ScriptedModel, call
from tests.engine.desk import quiet
from tests.support.pages import files_of, write_page
from tests.support.services import serving

PAGE = "docs/nodes.md"
CTX = {"customer": {"id": "c1", "email": "ada@example.com"}}


def repeat(request):
    return request.messages[-1].content


async def billing(request):
    assert request.headers["Authorization"] == "Bearer billing-token"
    if request.method == "GET":
        return web.json_response(dict(request.query))
    known = (request.path, await request.json()) == ("/orders/A1/credits", {"amount": 5})
    return web.json_response({"id": "CR-1"}, status=201 if known else 404)


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
async def workspace(tmp_path, model, mailbox):
    write_page(PAGE, tmp_path)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("create table orders as select 'A1' id, 'c1' customer, 60 total")
    async with serving(billing) as url:
        variables = f"BILLING_URL={url}\nBILLING_TOKEN=billing-token\nMAIL_URL={mailbox.url}\n"
        (tmp_path / ".env").write_text(variables)
        async with depute.Workspace(tmp_path, models={"default": model}) as workspace:
            await workspace.publish()
            yield workspace


async def test_the_page_shows_every_kind_and_has_no_problems(workspace):
    texts = (text for name, text in files_of(PAGE).items() if name.startswith("workflows/"))
    shown = {node.type for text in texts for node in read_workflow("x", text).nodes.values()}
    assert shown == {name for name, kind in KINDS.items() if kind.__module__.startswith("depute.")}
    assert errors_in(await workspace.check()) == []


@pytest.mark.parametrize(
    ("workflow", "input", "reply"),
    [
        ("shipping", {"total": 60}, "Shipping is free."),
        ("shipping", {"total": 20}, "Shipping costs 5."),
        ("order", {"id": "B2"}, "Opened B2."),
        ("credit", {"order_id": "A1"}, "Your credit is CR-1."),
        ("credit", {"order_id": "A2"}, "We could not issue the credit."),
    ],
)
async def test_the_flows(workspace, workflow, input, reply):
    assert (await workspace.run(workflow, input=input)).reply == reply


SORTING = [call("set_outputs", topic="billing"), "Sorted."]


@pytest.mark.parametrize(
    ("workflow", "replies", "reply"),
    [
        ("triage", SORTING, "This is about billing."),
        ("orders", [call("find_order", order_id="A1")], '"rows":[{"id":"A1","total":60}]'),
        ("tax", [call("add_tax", amount=10)], "12.0"),
        ("invoices", [call("list_invoices", year=2026)], '{"customer":"c1","year":"2026"}'),
        ("help", [call("search", words="fuses")], "Page 4 of the English manual explains fuses."),
        ("front", [call("price_with_tax", price=20), repeat], '{"price":20}'),
        ("front", [call("sort_message"), *SORTING], "This is about billing."),
    ],
)
async def test_the_agents(workspace, model, workflow, replies, reply):
    model.replies = [*replies, repeat]
    assert reply in (await workspace.run(workflow, "Hello", ctx=CTX)).reply


async def test_the_email(workspace, model, mailbox):
    model.replies = [call("send_summary", body="All is well."), repeat]
    await workspace.run("write", "Hello", ctx=CTX)
    (message,) = mailbox.messages
    assert (message["To"], message.get_content().strip()) == ("ada@example.com", "All is well.")


async def test_the_chain(workspace, model, mailbox):
    model.replies = [call("send_quote", total=20), repeat]
    run = await workspace.run("quote", "Hello", ctx=CTX)
    assert json.loads(run.reply) == {"fee": 5, "reply": "Shipping costs 5.", "sent": True}
    assert [message["Subject"] for message in mailbox.messages] == ["Your basket of 20"]


async def answered(workspace, workflow, **answer):
    run = await workspace.run(workflow, "Hello")
    (task,) = (await workspace.tasks.search()).items
    await workspace.answer(task.id, "done", **answer)
    return task.team, (await quiet(workspace, run.id)).reply


async def test_the_slots_of_an_agent(workspace, model):
    model.replies = [call("ask_operator", question="A room?"), repeat]
    assert await answered(workspace, "concierge", reply="Room 12.") == ("reception", "Room 12.")
    request = model.requests[0]
    assert (request.temperature, request.max_tokens, "French" in request.system) == (0, 500, True)


async def test_the_handoff(workspace):
    found = await answered(workspace, "escalate", values={"discount": 10})
    assert found == ("billing", "We can offer 10% off.")
