"""Wiring gestures, their refusals, the clipboard and the keyboard."""

from playwright.async_api import expect

from tests.browser.canvas import CONFIG, Canvas
from tests.support.files import action, agent, end, flow

CHILD = flow({"name": "Child"}, agent=agent())


async def test_every_way_to_wire(studio):
    opened = await studio("/workflows/main", config=CONFIG, main=flow(agent=agent()), child=CHILD)
    page, canvas = opened.page, Canvas(opened, "main")

    await canvas.port("agent", "Action").click()
    options = page.get_by_role("option")
    await expect(options.first).to_contain_text("ActionRuns another workflow as one tool")
    await expect(options.filter(has_text="IF/ELSE")).to_have_count(0)
    await opened.check_accessibility()
    await options.first.click()
    await expect(canvas.card("action")).to_contain_text("pick a workflow · sync")
    await expect(canvas.card("action").get_by_label("Errors")).to_be_visible()
    await canvas.saves("nodes.agent.tools", ["action"])
    assert canvas.stored("layout") is None
    await canvas.button("Close panel").click()

    palette = page.get_by_label("Palette").get_by_role("group", name="Tools")
    await palette.get_by_text("Run AI Agent").drag_to(page.get_by_text("Drop a tool here"))
    await canvas.saves("nodes.agent.tools", ["action", "run_agent"])
    await canvas.button("Close panel").click()

    await canvas.drag(canvas.port("agent", "AI Model"), (500, 130))  # over nothing
    await canvas.saves("nodes.agent.model", "model")
    box = await canvas.card("model").bounding_box()
    assert abs(box["y"] - 130) < 30
    await canvas.button("Close panel").click()

    await canvas.drag(canvas.port("agent", "Next"), (1000, 130))
    await options.get_by_text("End", exact=True).click()
    await canvas.saves("nodes.agent.next", "end")

    await canvas.add("agent", "Next", "Set variables")  # goes in between
    await canvas.saves("nodes.set", {"type": "set", "next": "end"})
    await canvas.button("Close panel").click()
    await canvas.button("Tidy up").click()
    await canvas.saves("layout", None)

    await canvas.hold(canvas.port("start", "Next"), canvas.card("set"))
    await expect(page.locator(".dragged-line")).to_have_attribute("data-verdict", "accepted")
    await page.mouse.up()
    await canvas.saves("nodes.start.next", "set")

    await canvas.button("Undo").click()
    await canvas.saves("nodes.start.next", "agent")
    await page.get_by_label("Next of set to end").locator(".link-cut").click()
    await canvas.saves("nodes.set", {"type": "set"})
    await canvas.port("set", "Next").press("Enter")
    await options.get_by_text("Link to end").click()
    await canvas.saves("nodes.set.next", "end")

    await palette.get_by_text("SQL").drag_to(
        page.get_by_label("Canvas", exact=True), target_position={"x": 500, "y": 80}
    )
    await canvas.saves("nodes.sql", {"type": "sql"})
    await page.get_by_role("button", name="problems").click()
    await canvas.panel.get_by_role("button", name="run_agent").first.click()
    await expect(canvas.field("Node id")).to_have_value("run_agent")


async def test_each_wiring_error_refuses_a_drag_and_a_paste(studio):
    model = {"type": "model"}
    main = flow(
        agent=agent("call", model="fast"),
        call=action("child"),
        fast=model,
        slow=model,
        done=end("Bye"),
    )
    opened = await studio("/workflows/main", config=CONFIG, main=main, child=CHILD)
    page, canvas = opened.page, Canvas(opened, "main")
    before = canvas.file.read_bytes()

    for node, port, target, reason in [
        ("agent", "Action", "done", "takes only tool nodes"),
        ("agent", "AI Model", "slow", "holds one node"),
        ("call", "Next", "done", "holds only tools"),
    ]:
        await canvas.hold(canvas.port(node, port), canvas.card(target))
        await expect(page.locator(".dragged-line")).to_have_attribute("data-verdict", "refused")
        await expect(page.locator(".drag-hint")).to_contain_text(reason)
        await page.mouse.up()
        await expect(canvas.toast).to_contain_text(reason)

    await page.get_by_label("Palette").get_by_text("End").drag_to(page.get_by_text("Drop a tool"))
    await expect(canvas.toast).to_contain_text("takes only tool nodes")
    await canvas.port("agent", "AI Model").click()
    await expect(page.get_by_role("dialog")).to_contain_text('holds one node, and has "fast"')
    await page.keyboard.press("Escape")

    for text, reason in [
        ("a: {type: agent, tools: [b]}\nb: {type: end}", "takes only tool nodes"),
        ("a: {type: agent, model: [b, c]}\nb: {type: model}\nc: {type: model}", "holds one node"),
        ("a: {type: agent, tools: [b]}\nb: {type: sql, next: c}\nc: {type: end}", "only tools"),
        ("Dear Sam, hello", "holds no nodes"),
    ]:
        await canvas.paste(text)
        await expect(canvas.toast).to_contain_text(reason)
    assert canvas.file.read_bytes() == before


async def test_copies_of_an_agent_and_its_chain_link_to_each_other(studio):
    def nodes(mark=""):
        said = {"q": {"variable": f"{{{{ steps.first{mark}.reply }}}}"}}
        return {
            f"agent{mark}": agent(f"first{mark}", model=f"model{mark}"),
            f"model{mark}": {"type": "model"},
            f"first{mark}": action("child", next=f"second{mark}"),
            f"second{mark}": action("child", inputs=said),
        }

    main = flow(**nodes())
    opened = await studio("/workflows/main", config=CONFIG, main=main, child=CHILD)
    canvas, press = Canvas(opened, "main"), opened.page.keyboard.press
    await expect(canvas.card("agent")).to_be_visible()
    for keys in ("a", "c", "v"):
        await press(f"ControlOrMeta+{keys}")
    await canvas.saves("nodes", twice := main["nodes"] | nodes("_2"))
    await press("ControlOrMeta+d")  # the copies are selected, so this copies them
    await canvas.saves("nodes", thrice := twice | nodes("_3"))

    await press("f")
    await canvas.open("agent")
    await canvas.button("Duplicate node").click()  # alone, it takes no link with it
    await canvas.saves("nodes", thrice | {"agent_4": {"type": "agent"}})


async def test_the_clipboard_history_and_keys(studio):
    second = action("child", inputs={"q": {"variable": "{{ steps.first.reply }}"}})
    main = flow(agent=agent("first"), first=action("child", next="second"), second=second)
    opened = await studio("/workflows/main", config=CONFIG, main=main, child=CHILD)
    page, canvas = opened.page, Canvas(opened, "main")
    press, original = page.keyboard.press, canvas.file.read_bytes()

    await expect(canvas.card("agent")).to_be_visible()
    for keys in ("a", "c", "v"):
        await press(f"ControlOrMeta+{keys}")
    await canvas.saves("nodes.agent_2.tools", ["first_2"])
    await press("ControlOrMeta+z")
    await canvas.saves("nodes.agent_2", None)
    assert canvas.file.read_bytes() == original
    await press("ControlOrMeta+Shift+z")
    await canvas.saves("nodes.agent_2.tools", ["first_2"])
    await press("ControlOrMeta+z")

    await press("f")
    await canvas.drag(canvas.card("start"), (420, 140))
    await expect(canvas.button("Redo")).to_be_disabled()
    await canvas.button("Undo").click()  # the whole drag is one step
    await expect(canvas.button("Undo")).to_be_disabled()

    for keys in ("ArrowRight", "ArrowDown", "F2"):
        await press(keys)
    await expect(canvas.field("Node id")).to_be_focused()
    await page.keyboard.type("lookup\n")  # letters that are shortcuts outside a field
    await canvas.saves("nodes.agent.tools", ["lookup"])
    assert canvas.stored("nodes.second.inputs.q.variable") == "{{ steps.lookup.reply }}"
    await press("ControlOrMeta+d")
    await canvas.saves("nodes.lookup_2", action("child"))
    await press("Delete")
    await canvas.saves("nodes.lookup_2", None)

    await canvas.open("agent")
    await press("ControlOrMeta+k")
    await opened.check_accessibility()
    await page.keyboard.type("add personality\n")
    await canvas.saves("nodes.agent.personality", "personality")

    await press("f")
    await canvas.open("lookup")
    await press("o")
    await expect(page.get_by_role("heading", level=1)).to_have_text("Child")
    await page.get_by_label("Breadcrumbs").get_by_role("link", name="main").click()
    await canvas.button("Undo").click()  # each workflow keeps its own history
    await canvas.saves("nodes.personality", None)
