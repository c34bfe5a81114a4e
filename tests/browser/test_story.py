"""From an empty workspace to a published agent that delegates. Keys only ever type text."""

import sqlite3
from contextlib import closing

from playwright.async_api import expect

from tests.browser.canvas import Canvas
from tests.support.chat_server import call, chat_server
from tests.support.files import model_at

SHOP = {"shop": {"type": "sql", "url": "sqlite:///shop.db"}}


def support_model(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return f"Good news. {last['content']}"
    return call("request_refund", {"order_id": last["content"].split()[-1]})


async def pick_variable(canvas, within, name):
    await within.get_by_label("From variable").check()
    await within.get_by_role("button", name="Insert variable").click()
    await canvas.page.get_by_role("menuitem", name=name).click()
    await expect(within.get_by_label("Template")).to_be_focused()


async def build_refund_request(canvas):
    await canvas.open("start")
    for n, name in enumerate(("order_id", "customer_id"), 1):
        await canvas.button("+ Add input").click()
        await canvas.item(f"Input #{n}").get_by_label("Name").fill(name)

    await canvas.add("start", "Next", "SQL")
    await canvas.field("Connection").select_option("shop")
    await canvas.field("Query").fill("select * from orders where id = :id and customer = :customer")
    await canvas.button("Fill in 2 declared inputs").click()
    await pick_variable(canvas, canvas.item("Input #1"), "input.order_id")
    await pick_variable(canvas, canvas.item("Input #2"), "input.customer_id")

    await canvas.add("sql", "Next", "IF/ELSE")
    await canvas.field("Name").fill("in_window")
    await canvas.field("If").fill("{{ steps.sql.rows[0].days_old <= 30 }}")
    await canvas.add("condition", "in_window", "End")
    await canvas.field("Reply").fill("We have refunded {{ steps.sql.rows[0].amount }}.")
    await canvas.add("condition", "Else", "End")
    await canvas.field("Reply").fill("That order is too old.")


async def build_support(canvas):
    await canvas.add("start", "Next", "AI Agent")
    await canvas.field("Instructions").fill("You answer the customers of Acme.")
    await canvas.add("agent", "Action", "Action")
    await canvas.field("Target Workflow").select_option(label="Refund Request (draft)")
    await canvas.field("Tool Name").fill("request_refund")
    await canvas.field("Description").fill("Use when a customer wants money back for an order.")
    await canvas.button("Fill in 2 declared inputs").click()
    await pick_variable(canvas, canvas.item("Input #2"), "ctx.customer.id")
    await expect(canvas.card("action")).to_contain_text("request_refund · sync")


async def test_building_trying_publishing_and_tracing_a_refund(studio, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript(
            "create table orders (id, customer, days_old, amount);"
            "insert into orders values ('A7821', 'c1', 5, 450);"
        )
    async with chat_server(support_model) as model:
        opened = await studio(config=model_at(model.url, connections=SHOP))
        page = opened.page
        await expect(page.get_by_text("No workflows yet")).to_be_visible()
        await build_refund_request(await Canvas.create(opened, "Refund Request", "refund-request"))
        await build_support(canvas := await Canvas.create(opened, "Support", "support"))

        await canvas.button("Test chat").click()
        await canvas.field("ctx").fill('{"customer": {"id": "c1"}}')
        await canvas.field("Message").fill("Please refund A7821")
        await canvas.button("Send").click()
        await expect(canvas.field("Messages")).to_contain_text("Good news. We have refunded 450.")
        await expect(canvas.card("action")).to_have_attribute("data-run", "done")
        await expect(page.locator(".react-flow__edge.taken")).to_have_count(2)
        await opened.check_accessibility()

        await canvas.button("Publish").click()
        await canvas.button("Publish 2 workflows").click()
        await expect(page.get_by_text("published v1")).to_be_visible()
        live = await opened.server.run("support", "Refund A7821", ctx={"customer": {"id": "c1"}})
        assert (live["version"], live["reply"]) == (1, "Good news. We have refunded 450.")

        await page.get_by_label("Main").get_by_role("link", name="Runs").click()
        await page.locator(f'a[href="/runs/{live["id"]}"]').click()
        await expect(page.get_by_role("tree")).to_contain_text("→ in_window")
