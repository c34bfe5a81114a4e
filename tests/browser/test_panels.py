"""The Action panel, the input mapper, the Run AI Agent panel, and the other kinds' forms."""

import json

from playwright.async_api import expect

from tests.browser.canvas import CONFIG, Canvas
from tests.support.files import action, agent, end, flow, write_workflow

INPUTS = {"order_id": {"type": "string", "description": "The order."}, "count": {"type": "integer"}}
TARGETS = {
    "refund": flow({"name": "Refund", "inputs": INPUTS}, agent=agent()),
    "plain": flow({"name": "Plain"}, done=end("Done")),
    "human": flow({"name": "Human"}, agent=agent(next="ask"), ask={"type": "handoff"}),
}


async def test_the_action_panel_and_its_mapper(studio):
    main = flow(agent=agent("call"), call={"type": "action"})
    opened = await studio("/workflows/main", config=CONFIG, main=main)
    canvas = Canvas(opened, "main")
    note, target = canvas.panel.get_by_role("note").first, canvas.field("Target Workflow")
    await canvas.open("call")
    await expect(note).to_contain_text("no other workflow yet")
    for id, workflow in TARGETS.items():
        write_workflow(opened.folder, id, workflow)
    await expect(target.locator("option:enabled")).to_have_text(
        ["Human (draft)", "Plain (draft)", "Refund (draft)"]
    )

    await target.select_option("plain")
    await expect(canvas.panel.locator(".note.warn")).to_contain_text("has no agent")
    await target.select_option("human")
    await expect(canvas.panel.locator(".note.warn")).to_contain_text("needs a person")
    await canvas.button("Change mode to wait").click()
    await expect(canvas.card("call")).to_contain_text("human · wait")
    await target.select_option("refund")
    await expect(canvas.panel.locator(".note.neutral").first).to_contain_text("reply of Refund")

    await canvas.field("Tool Name").fill("request_refund")
    await canvas.field("Description").fill("x" * 501)
    await expect(canvas.panel.locator(".counter")).to_have_text(["14/64", "501/500"])
    await expect(canvas.panel).to_contain_text("Cut it to 500")
    await canvas.field("Description").fill("Refunds.")

    await canvas.button("Fill in 2 declared inputs").click()
    await canvas.saves("nodes.call.inputs", {"order_id": {"ai": "The order."}, "count": {"ai": ""}})
    first, second, third = (canvas.item(f"Input #{n}") for n in (1, 2, 3))
    await first.get_by_label("Help text for the model").fill("Its number.")
    await second.get_by_label("From variable").check()
    await expect(second.get_by_placeholder("{{ ctx.customer.id }}")).to_be_visible()
    await second.get_by_role("button", name="Insert variable").click()
    await opened.page.get_by_role("menuitem", name="run.id").click()
    await canvas.saves("nodes.call.inputs.count", {"variable": "{{ run.id }}"})
    await second.get_by_label("Static value").check()
    await second.get_by_label("Fixed value").fill("3")
    await canvas.saves("nodes.call.inputs.count", {"static": 3})
    await second.get_by_label("Type of value").select_option("True or false")
    await expect(second).to_contain_text("does not fit")
    await second.get_by_label("Type of value").select_option("Number")

    await canvas.field("Exact JSON").check()
    assert json.loads(await canvas.panel.locator("pre").inner_text()) == {
        "name": "request_refund",
        "description": 'Refunds. This tool runs the "Refund" workflow.',
        "parameters": {
            "type": "object",
            "properties": {"order_id": {"type": "string", "description": "Its number."}},
            "required": ["order_id"],
        },
    }

    await canvas.button("+ Add input").click()
    await expect(third.get_by_label("From AI")).to_be_checked()
    await third.get_by_label("Field name").fill("count")
    await expect(third).to_contain_text("Another one has this name")
    await third.get_by_role("button", name="Remove").click()

    renamed = {"order_no": INPUTS["order_id"], "count": INPUTS["count"], "why": {"required": False}}
    write_workflow(opened.folder, "refund", TARGETS["refund"] | {"inputs": renamed})
    await expect(first).to_contain_text("no input of this name")
    await canvas.button("Advanced").click()
    await opened.check_accessibility()
    await canvas.button("Rename to order_no").click()
    await canvas.button("Fill in 1 declared input").click()
    await third.get_by_label("Type").select_option("integer")
    await third.get_by_label("Required").uncheck()
    await second.get_by_role("button", name="Remove").click()
    await canvas.field("Mode").select_option("sync")
    await canvas.field("Max depth").fill("2")
    await canvas.field("Context Propagation").select_option("history")
    await canvas.field("Trace Visibility Level").select_option("summary")
    await canvas.field("Direct").check()
    await canvas.field("Version").fill("4")
    await canvas.saves(
        "nodes.call",
        {
            "type": "action",
            "workflow": "refund",
            "name": "request_refund",
            "description": "Refunds.",
        }
        | {"max_depth": 2, "context": "history", "trace": "summary", "direct": True, "version": 4}
        | {
            "inputs": {
                "order_no": {"ai": "Its number."},
                "why": {"ai": "", "type": "integer", "required": False},
            }
        },
    )
    await expect(canvas.panel).to_contain_text("has no version 4")


async def test_a_child_gains_an_input_and_the_old_mappings_stay(studio):
    mapped = {"order_id": {"ai": "Its number."}, "count": {"static": 2}}
    main = flow(agent=agent("call"), call=action("refund", inputs=mapped))
    opened = await studio("/workflows/main?node=call", config=CONFIG, main=main, **TARGETS)
    canvas = Canvas(opened, "main")
    await expect(canvas.button("No problems")).to_be_visible()
    before = canvas.file.read_bytes()

    gained = INPUTS | {"reason": {"type": "string", "description": "Why."}}
    write_workflow(opened.folder, "refund", TARGETS["refund"] | {"inputs": gained})
    await expect(canvas.panel).to_contain_text('Nothing fills the required input "reason"')
    await expect(canvas.field("Help text for the model")).to_have_value("Its number.")
    await expect(canvas.field("Fixed value")).to_have_value("2")
    assert canvas.file.read_bytes() == before
    await canvas.button("Fill in 1 declared input").click()
    await canvas.saves("nodes.call.inputs", mapped | {"reason": {"ai": "Why."}})

    optional = gained | {"note": {"required": False}}
    write_workflow(opened.folder, "refund", TARGETS["refund"] | {"inputs": optional})
    await expect(canvas.field("Input Mappings")).to_contain_text("Not mapped: note")


async def test_the_run_ai_agent_panel(studio):
    main = flow(agent=agent("call"), call={"type": "run_agent"})
    opened = await studio("/workflows/main", config=CONFIG, main=main, **TARGETS)
    canvas = Canvas(opened, "main")
    await canvas.open("call")
    agents, derived = canvas.field("AI Agent ID"), canvas.field("Derived parameters")
    await expect(agents.locator("option:enabled")).to_have_text(["Human (draft)", "Refund (draft)"])
    await agents.select_option("human")
    await expect(derived).to_contain_text("declares no inputs")
    await canvas.button("Pass the conversation instead").click()
    await expect(canvas.field("Context Propagation")).to_have_value("history")
    await canvas.field("Context Propagation").select_option("none")
    await agents.select_option("refund")
    await expect(derived).to_contain_text("order_id stringThe order.count integer")

    await expect(canvas.field("Function Name")).to_have_value("refund")
    await canvas.field("Function Name").clear()
    await expect(canvas.panel).to_contain_text("This name is vague")
    await canvas.field("Function Name").fill("ask_refunds")
    await expect(canvas.panel).not_to_contain_text("This name is vague")
    await expect(canvas.field("Max Messages to Pass")).to_be_hidden()
    await canvas.field("Context Propagation").select_option(label="Pass conversation history")
    await canvas.field("Max Messages to Pass").fill("4")
    await expect(canvas.panel).to_contain_text("Each one costs tokens")
    trace = canvas.field("Trace Visibility Level")
    await expect(trace.locator("option")).to_have_text(
        ["Final Output Only", "Summary", "Full Trace"]
    )
    await trace.select_option(label="Full Trace")
    await expect(canvas.panel).to_contain_text("before you publish")
    await canvas.field("Mode").select_option("async")
    await canvas.saves(
        "nodes.call",
        {"type": "run_agent", "workflow": "refund", "name": "ask_refunds", "context": "history"}
        | {"max_messages": 4, "trace": "full", "mode": "async"},
    )
    await opened.check_accessibility()


async def test_every_kind_has_a_form_even_when_its_values_are_wrong(studio):
    connections = {
        "shop": {"type": "sql", "url": "sqlite:///shop.db"},
        "billing": {"type": "http", "base_url": "http://127.0.0.1:9"},
    }
    opened = await studio(config=CONFIG | {"connections": connections})
    kinds = (await opened.server.get("/api/kinds"))["items"]
    nodes = {
        kind["type"]: dict.fromkeys(kind["fields"]["properties"], (7, {"x": None}))
        | {"type": kind["type"]}
        for kind in kinds
    }
    layout = {id: [n % 5 * 320, n // 5 * 200] for n, id in enumerate(nodes)}
    write_workflow(opened.folder, "odd", {"nodes": nodes | {"constructor": None}, "layout": layout})
    write_workflow(
        opened.folder, "main", flow(agent=agent("find"), find={"type": "sql", "qery": 1})
    )

    await opened.page.goto("/workflows/odd")
    canvas = Canvas(opened, "odd")
    for kind in kinds:
        await canvas.button("Fit to view").click()
        await canvas.open(kind["type"])
        await expect(canvas.panel.get_by_role("heading", level=2)).to_have_text(kind["label"])

    await opened.page.goto("/workflows/main")
    canvas = Canvas(opened, "main")
    await canvas.open("agent")
    await canvas.button("+ Add output").click()
    await canvas.item("Output #1").get_by_label("Name").fill("mood")
    await canvas.field("Choices").fill("calm, cross")
    await canvas.field("Required").uncheck()
    await canvas.field("Has a default").check()
    mood = {"type": "string", "enum": ["calm", "cross"], "default": "calm"}
    await canvas.saves("nodes.agent.outputs", {"mood": mood})
    await opened.check_accessibility()

    await canvas.open("find")
    await canvas.button("Remove it").click()
    await expect(canvas.field("Connection").locator("option")).to_have_text(["Choose…", "shop"])
    await canvas.field("Connection").select_option("shop")
    await canvas.field("Query").fill("select *\nfrom orders where id = :id")
    await canvas.field("Approval").select_option("Always")
    await expect(canvas.field("What the model sees")).to_contain_text("id string")
    await expect(canvas.button("No problems")).to_be_visible()
    await canvas.saves("nodes.find.approval", True)
