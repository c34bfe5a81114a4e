from playwright.async_api import expect

from tests.browser.test_chat import open_panel
from tests.support.files import action, end, flow, write_workflow


async def test_publishing_comparing_and_restoring(studio):
    front = flow({"name": "Front"}, a=action("child", trace="full"))
    opened = await studio("/workflows/front", front=front, child=flow(e=end("one")))
    page, dialog = opened.page, opened.page.get_by_role("dialog")
    file = opened.folder / "workflows/child.yaml"
    first = file.read_text()

    await page.get_by_role("button", name="Publish").click()
    await expect(dialog).to_contain_text("Full Trace is on")
    await dialog.get_by_label("child").uncheck()
    await expect(dialog).to_contain_text('"child" is not published')
    await expect(dialog.get_by_role("button", name="Publish")).to_be_disabled()
    await opened.check_accessibility()
    await dialog.get_by_label("child").check()
    await dialog.get_by_role("button", name="Publish 2 workflows").click()
    await expect(page.get_by_text("Published 2 workflows.")).to_be_visible()

    write_workflow(opened.folder, "child", flow(e=end("<i>two</i>")))
    await page.goto("/workflows/child")
    await open_panel(page, "Used by")
    await expect(page.get_by_role("list", name="Used by")).to_have_text("Frontchildsynclive")
    await open_panel(page, "Versions")
    await page.get_by_role("button", name="Compare the draft").click()
    await expect(dialog.locator(".added")).to_contain_text("<i>two</i>")
    await opened.check_accessibility()
    await page.keyboard.press("Escape")

    await page.get_by_role("button", name="Restore version 1").click()
    await expect(dialog.locator(".removed")).to_contain_text("<i>two</i>")
    assert "two" in file.read_text()
    await dialog.get_by_role("button", name="Replace the draft").click()
    await expect(page.get_by_text("same as the draft")).to_be_visible()
    [kept] = (opened.folder / ".depute/replaced").iterdir()
    assert (file.read_text(), "two" in kept.read_text()) == (first, True)
