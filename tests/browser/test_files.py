"""The list of workflows, and the files behind the canvas when others write them too."""

from playwright.async_api import expect

from tests.browser.canvas import CONFIG, Canvas
from tests.support.files import action, agent, flow

MARKUP = "<img src=x onerror=alert(1)>"
TEXT = """\
# Our front door.
name: Support
nodes:
  start: {type: trigger, next: agent}
  agent:
    type: agent
    instructions: 'Be kind.'  # agreed with legal
"""


async def test_the_list_renames_exports_imports_and_deletes(studio):
    main = flow({"name": "Main"}, agent=agent("call"), call=action("child"))
    opened = await studio(config=CONFIG, main=main, child=flow({"name": "Child"}, agent=agent()))
    page, canvas = opened.page, Canvas(opened, "child")
    dialog = page.get_by_role("dialog")

    async def choose(name, item):
        await canvas.button(f"More for {name}").click()
        await page.get_by_role("menuitem", name=item).click()

    async def upload(text):
        file = {"name": "bundle.yaml", "mimeType": "text/yaml", "buffer": text}
        await page.get_by_label("File to import").set_input_files(file)

    await choose("Child", "Rename")
    await dialog.get_by_label("Name").fill(MARKUP)
    await canvas.button("Rename").click()
    await expect(page.get_by_text(f"Calls {MARKUP}")).to_be_visible()
    await opened.check_accessibility()
    await choose(MARKUP, "Delete")
    await canvas.button("Delete").click()
    await expect(dialog).to_contain_text('called by "Main"')
    await canvas.button("Cancel").click()

    async with page.expect_download() as download:
        await choose("Main", "Export")
    exported = (await (await download.value).path()).read_bytes()
    await choose("Main", "Delete")
    await canvas.button("Delete").click()
    await expect(page.get_by_role("link", name="Main", exact=True)).to_be_hidden()

    for nodes, reason in [
        ("a: {type: agent, tools: [b]}, b: {type: end}", "takes only tool nodes"),
        ("a: {type: agent, model: [b, c]}, b: {type: model}, c: {type: model}", "holds one node"),
        ("b: {type: agent, tools: [a]}, a: {type: sql, next: c}, c: {type: end}", "only tools"),
    ]:
        await upload(exported + f"  bad: 'nodes: {{{nodes}}}'\n".encode())
        await expect(dialog).to_contain_text(reason)
        await expect(dialog).to_contain_text("node a")
        await canvas.button("Done").click()
    assert [path.name for path in canvas.file.parent.iterdir()] == ["child.yaml"]

    await upload(exported)
    await expect(dialog).to_contain_text("child-2, since the id child was taken")
    await dialog.get_by_role("link", name="main").click()
    await expect(canvas.card("call")).to_contain_text(MARKUP)
    assert Canvas(opened, "main").stored("nodes.call.workflow") == "child-2"


async def test_a_text_editor_and_the_canvas_share_the_file(studio):
    opened = await studio("/workflows/main", config=CONFIG, main=TEXT)
    page, canvas = opened.page, Canvas(opened, "main")
    await canvas.open("agent")
    await canvas.field("Instructions").fill("Be brief.")
    await canvas.saves("nodes.agent.instructions", "Be brief.")
    assert canvas.file.read_text() == TEXT.replace("kind", "brief")

    canvas.file.write_text(TEXT + "    next: done\n  done: {type: end}\n")
    await expect(canvas.card("done")).to_be_attached()
    await expect(canvas.field("Instructions")).to_have_value("Be kind.")

    canvas.file.write_text(broken := TEXT + "    prompt: {{ message }}\n")
    await expect(page.get_by_role("alert")).to_contain_text("line 8: A template must be in quotes")
    await opened.check_accessibility()
    await page.keyboard.press("Delete")
    assert canvas.file.read_text() == broken
    canvas.file.write_text(TEXT)
    await expect(canvas.card("agent")).to_be_visible()


async def test_two_tabs_and_a_lost_connection_lose_nothing(studio):
    opened = await studio("/workflows/main", config=CONFIG, main=TEXT)
    mine, other = (
        Canvas(opened, "main"),
        Canvas(opened, "main", await opened.tab("/workflows/main")),
    )
    page, banner = mine.page, mine.page.locator(".save-trouble")
    page.on("dialog", lambda dialog: dialog.accept())
    await mine.open("agent")
    await other.open("agent")

    async def edit_apart(text, label, other_text):
        """The first tab is cut off while both make an edit."""
        await page.route("**/draft", lambda route: route.abort())
        await mine.field("Instructions").fill(text)
        await expect(banner).to_contain_text("connection is lost")
        await other.field(label).fill(other_text)
        await other.saves(f"nodes.agent.{label.lower()}", other_text)

    await edit_apart("Mine.", "Prompt", "Theirs.")
    await page.reload()
    await page.unroute("**/draft")
    await mine.saves("nodes.agent", {"type": "agent", "instructions": "Mine.", "prompt": "Theirs."})
    await expect(other.field("Instructions")).to_have_value("Mine.")
    await mine.open("agent")

    for choice, kept in (("Use the file's", "Theirs 1"), ("Keep mine", "Mine 2")):
        theirs = f"Theirs {kept[-1]}"
        await edit_apart(f"Mine {kept[-1]}", "Instructions", theirs)
        await mine.field("Prompt").fill(choice)  # not in conflict, so either choice keeps it
        await page.unroute("**/draft")
        await expect(banner).to_contain_text(f'nodes.agent.instructions is now "{theirs}" (line 7)')
        assert mine.stored("nodes.agent.instructions") == theirs
        await mine.button(choice).click()
        await expect(mine.field("Instructions")).to_have_value(kept)
        await mine.saves("nodes.agent.instructions", kept)
        await expect(banner).to_be_hidden()
        assert mine.stored("nodes.agent.prompt") == choice


async def test_a_long_number_keeps_every_digit(studio):
    account = 2**53 + 1
    text = TEXT + f"  note:\n    type: set\n    vars:\n      account: {account}  # the bank's\n"
    opened = await studio("/workflows/main", config=CONFIG, main=text)
    canvas = Canvas(opened, "main")
    await canvas.open("note")
    await expect(canvas.field("Value")).to_have_value(str(account))
    await canvas.field("Node id").fill("bank")
    await opened.page.keyboard.press("Enter")
    await canvas.saves("nodes.bank.vars.account", account)
    assert canvas.file.read_text() == text.replace("note:", "bank:")
    await canvas.field("Value").fill(str(account + 2))
    await canvas.button("Duplicate node").click()
    await canvas.saves("nodes.bank_2.vars.account", account + 2)
