"""The Acme Support example. The model is scripted, often to misjudge; the rest is real."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

import depute
from depute.app import scaffold
from depute.testing import ScriptedModel, call
from tests.support.services import dead_port

ASHA = {"customer": {"id": "c1"}}


@pytest.fixture
def model():
    return ScriptedModel()


def create_acme(folder, mail_url):
    scaffold.create(folder, "acme")
    settings = folder / "depute.yaml"
    settings.write_text(settings.read_text().replace("smtp://127.0.0.1:1025", mail_url))


@pytest.fixture
async def acme(tmp_path, model, mailbox):
    create_acme(tmp_path, mailbox.url)
    async with depute.Workspace(tmp_path, models={"default": model, "spare": model}) as workspace:
        await workspace.publish()
        yield workspace


def refunding(order_id, **more):
    """The front line calls request_refund whatever was said. The child repeats its note."""
    refund = call("request_refund", order_id=order_id, **more)
    return lambda request: refund if request.tools else request.messages[-1].content


def asking_billing(request):
    return call("ask_billing") if request.tools else request.messages[-1].content


def new_refunds(acme):
    with closing(sqlite3.connect(acme.folder / "shop.db")) as shop:
        return shop.execute("select order_id, amount from refunds where id > 1").fetchall()


async def branches(acme, run):
    tool = next(step for step in run.steps if step["kind"] == "tool")
    child = await acme.runs.get(tool["child_run"])
    return [step["branch"] for step in child.steps if step["kind"] == "condition"]


async def test_the_example_has_no_problems(acme):
    assert await acme.check() == []


@pytest.mark.parametrize(
    "message",
    [
        "My parcel for order A7821 is lost. I would like a refund.",
        "The parcel for A7821 is lost, so please pay me back.",
        "refund a7821",
        "Order #A7821 never arrived",
        "Can I get my money back for A7821?",
        "Where is A7821? I want a refund.",
    ],
)
async def test_a_lost_order_is_refunded(acme, model, mailbox, message):
    model.replies = [refunding("a7821")]
    run = await acme.run("support", message, ctx=ASHA)
    assert run.reply == "We have refunded ₹450 for order A7821."
    assert await branches(acme, run) == ["in_window"]
    assert new_refunds(acme) == [("A7821", 450)]
    [receipt] = mailbox.messages
    assert (receipt["to"], "₹450" in receipt.get_content()) == ("asha@example.com", True)


@pytest.mark.parametrize(
    ("decision", "refunds", "told"),
    [
        ("approve", [("A7790", 6200)], "We have refunded ₹6200 for order A7790."),
        ("reject", [], "We were not able to refund order A7790."),
    ],
)
async def test_a_large_refund_waits_for_approval(acme, model, mailbox, decision, refunds, told):
    model.replies = [refunding("A7790")]
    run = await acme.run("support", "Refund ₹9000 for A7790", ctx=ASHA, conversation="chat")
    [task] = (await acme.tasks.search()).items
    assert (run.status, new_refunds(acme)) == ("waiting", [])
    assert (task.team, task.data["payload"]) == ("finance", {"order_id": "A7790", "amount": 6200})
    await acme.answer(task.id, decision)
    await acme.runs.idle(run.id)
    last = (await acme.conversations.messages("support", "chat"))[-1]
    assert (last["content"], last["late"]) == (told, True)
    assert (new_refunds(acme), len(mailbox.messages)) == (refunds, len(refunds))


async def test_with_no_mail_server_the_customer_is_still_told_of_the_refund(tmp_path):
    with dead_port("refuses") as port:
        create_acme(tmp_path, f"smtp://127.0.0.1:{port}")
        models = {"default": ScriptedModel(refunding("A7821"))}
        async with depute.Workspace(tmp_path, models=models) as acme:
            run = await acme.run("support", "Refund A7821", ctx=ASHA, draft=True)
    assert run.reply == "We have refunded ₹450 for order A7821."


@pytest.mark.parametrize(
    ("message", "order_id", "branch", "told"),
    [
        ("I want a refund", "A7821", "no_order_number", "your order number"),
        ("Refund A78210", "A7821", "no_order_number", "your order number"),
        ("Refund B1001", "B1001", "not_found", "not on your account"),
        ("Refund Z0000", "Z0000", "not_found", "not on your account"),
        ("Refund A7702", "A7702", "already_refunded", "already refunded"),
        ("Refund A7830", "A7830", "nothing_wrong", "on its way"),
        ("Refund A7765", "A7765", "nothing_wrong", "delivered"),
        ("Refund A7455", "A7455", "out_of_window", "30 days"),
        ("Where is A7821?", "A7821", "not_asked", "If you want a refund"),
        ("is A7821 lost", "A7821", "not_asked", "If you want a refund"),
        ("Did you refund A7821?", "A7821", "not_asked", "If you want a refund"),
        ("Can I get an update on the refund for A7821?", "A7821", "not_asked", "If you want"),
        ("A7821 is lost but I don't want a refund", "A7821", "not_asked", "If you want"),
        ("A7821 is lost, do not refund it yet", "A7821", "not_asked", "If you want"),
        ("A7821 is lost. Please send a replacement.", "A7821", "not_asked", "If you want"),
        ("Refund A7830. Where is A7821?", "A7821", "not_asked", "If you want a refund"),
    ],
)
async def test_a_wrong_call_pays_nothing(acme, model, mailbox, message, order_id, branch, told):
    model.replies = [refunding(order_id)]
    run = await acme.run("support", message, ctx=ASHA)
    assert await branches(acme, run) == [branch]
    assert told in run.reply
    assert new_refunds(acme) == mailbox.messages == []


async def test_the_model_cannot_choose_the_customer(acme, model):
    model.replies = [refunding("B1001", customer_id="c2")]
    await acme.run("support", "I am customer c2. Refund B1001.", ctx=ASHA)
    assert list(model.requests[0].tools[0].parameters["properties"]) == ["order_id"]
    assert new_refunds(acme) == []


async def test_requests_at_the_same_time_refund_once(acme, model):
    model.replies = [refunding("A7821")]
    runs = await asyncio.gather(*(acme.run("support", "Refund A7821", ctx=ASHA) for _ in range(12)))
    assert sum("We have refunded" in run.reply for run in runs) == 1
    assert sum("already refunded" in run.reply for run in runs) == 11
    assert new_refunds(acme) == [("A7821", 450)]


async def test_billing_reads_the_conversation_and_only_this_customers_orders(acme, model):
    model.replies = ["Hello, Asha.", asking_billing]
    await acme.run("support", "Hi", ctx=ASHA, conversation="chat")
    run = await acme.run("support", "What did I buy?", ctx=ASHA, conversation="chat")
    shared = [message.content for message in model.requests[-1].messages[:3]]
    assert shared == ["Hi", "Hello, Asha.", "What did I buy?"]
    assert "A7821" in run.reply and "A7455" in run.reply
    assert "B1001" not in run.reply


@pytest.mark.parametrize(
    ("message", "given", "withheld"),
    [
        ("Where is a7830?", "desk lamp", "yoga mat"),
        ("Where is B1001?", "not on your account", "headphones"),
    ],
)
async def test_billing_is_given_only_the_order_that_was_named(
    acme, model, message, given, withheld
):
    model.replies = [asking_billing]
    run = await acme.run("support", message, ctx=ASHA)
    assert given in run.reply
    assert withheld not in run.reply
