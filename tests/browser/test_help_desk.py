"""From `depute init` to an approved request, in the studio alone, starting with the front agent."""

import json
import shlex

from playwright.async_api import expect

from tests.browser.canvas import Canvas
from tests.support.chat_server import call, chat_server
from tests.support.process import depute
from tests.support.services import Recorder, serving
from tests.support.waiting import until

SPECIALISTS = ("Password Reset", "Service Status", "Software Access")


def desk_model(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return f"**Done.** {last['content']}"
    return call("software_access", {"app": last["content"].split()[-1]})


async def set_up(canvas, model, directory):
    dialog = canvas.page.get_by_role("dialog")
    await canvas.button("Edit default").click()
    await dialog.get_by_label("Provider").select_option("openai-compatible")
    await expect(dialog.get_by_label("Model name")).to_be_empty()
    await dialog.get_by_label("Model name").fill("m")
    await dialog.get_by_label("Base URL").fill(model)
    await dialog.get_by_label("Fallback").select_option("None")
    await canvas.button("Save").click()
    await expect(canvas.page.get_by_label("default", exact=True)).to_contain_text(model)
    await canvas.button("Add connection").click()
    await dialog.get_by_label("Name").fill("directory")
    await dialog.get_by_label("Type").select_option("http")
    await dialog.get_by_label("Base URL").fill(directory)
    await canvas.button("Save").click()


async def build_software_access(canvas):
    await canvas.open("start")
    for n, name in enumerate(("app", "user"), 1):
        await canvas.button("+ Add input").click()
        await canvas.item(f"Input #{n}").get_by_label("Name").fill(name)
    await canvas.add("start", "Next", "HTTP")
    await canvas.field("Connection").select_option("directory")
    await canvas.field("Method").select_option("POST")
    await canvas.field("Path").fill("/users/{user}/apps/{app}")
    await canvas.field("Tool Name").fill("grant_access")
    await canvas.button("Fill in 2 declared inputs").click()
    await canvas.field("Approval").select_option("Always")
    await expect(canvas.card("http").get_by_role("img", name="Needs approval")).to_be_visible()
    await canvas.add("http", "Next", "End")
    await canvas.field("Reply").fill("{{ input.app }} is ready.")


async def build_desk(canvas):
    await canvas.add("start", "Next", "AI Agent")
    for name in SPECIALISTS:
        await canvas.add("agent", "Action", "Action")
        await canvas.new_workflow(name)
        await expect(canvas.field("Tool Name")).to_have_value(name.lower().replace(" ", "_"))
        if name != "Password Reset":  # left for Publish to point out
            await canvas.field("Description").fill(f"Use for {name}.")
    for name in SPECIALISTS:
        await canvas.button("Fit to view").click()
        await canvas.button(f"Open {name}").click()
        await expect(canvas.page.get_by_role("heading", level=1)).to_have_text(name)
        if name == "Software Access":
            await build_software_access(canvas)
        else:
            await canvas.add("start", "Next", "AI Agent")
        await canvas.page.get_by_label("Breadcrumbs").get_by_text("Help Desk").click()
    await canvas.open("action_3")
    await canvas.button("Change mode to wait").click()
    await canvas.button("Fill in 2 declared inputs").click()
    await canvas.item("Input #2").get_by_label("From variable").check()
    await canvas.field("Template").fill("{{ ctx.user }}")


async def publish(canvas):
    await canvas.page.keyboard.press("ControlOrMeta+k")
    await canvas.page.get_by_role("option", name="Publish").click()
    await canvas.page.get_by_role("link", name="node action").first.click()
    await expect(canvas.field("Tool Name")).to_have_value("password_reset")
    await canvas.field("Description").fill("Use for a forgotten password.")
    await canvas.button("Publish").click()
    await canvas.button("Publish 4 workflows").click()
    await expect(canvas.page.get_by_text("published v1")).to_be_visible()


async def test_an_it_help_desk_is_built_published_and_used(studio, tmp_path):
    await depute(tmp_path, "init", ".")
    async with chat_server(desk_model) as model, serving(directory := Recorder()) as url:
        opened = await studio("/settings")
        page = opened.page
        await set_up(Canvas(opened, ""), model.url, url)
        await build_desk(canvas := await Canvas.create(opened, "Help Desk", "help-desk"))
        await publish(canvas)

        await canvas.drag(canvas.card("start"), (300, 140))
        await until(lambda: canvas.stored("layout"))
        await canvas.button("Versions").click()
        await expect(page.get_by_text("same as the draft")).to_be_visible()
        await expect(canvas.panel.locator("pre")).to_contain_text("ctx")
        _, address, *_, body = shlex.split(await canvas.panel.locator("pre").inner_text())
        assert address == f"{opened.server.url}/api/workflows/help-desk/runs"
        assert json.loads(body) == {"message": "Hello", "ctx": {"user": ""}}

        await canvas.button("Test chat").click()
        await canvas.field("ctx").fill('{"user": "ana"}')
        await canvas.field("Message").fill("I need Figma")
        await canvas.button("Send").click()
        await page.get_by_role("link", name="Answer").click()
        await expect(page.get_by_role("heading", name="Approve grant_access")).to_be_visible()
        assert not directory.requests
        await canvas.button("Approve").click()
        await expect(page.get_by_text("Approved by")).to_be_visible()

        await page.go_back()
        reply = page.get_by_role("log").locator(".bubble").last
        await expect(reply).to_have_text("Done. Figma is ready.")
        await expect(reply.locator("strong")).to_have_text("Done.")
        assert [request.path for request in directory.requests] == ["/users/ana/apps/Figma"]
        await canvas.open("action_3")
        await canvas.button("In the last test run").click()
        await expect(canvas.field("Output")).to_have_text("Figma is ready.")
        await opened.check_accessibility()
        await page.get_by_role("link", name="Open child run").click()
        await expect(page.get_by_role("tree")).to_contain_text("approve · admin")
