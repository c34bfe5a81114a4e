from playwright.async_api import expect

from tests.support.files import end, flow
from tests.support.process import depute


async def test_a_run_is_saved_as_a_test_that_passes(studio):
    branches = [{"name": "polite", "if": "{{ 'please' in message }}", "next": "done"}]
    opened = await studio(w=flow(how={"type": "condition", "branches": branches}, done=end("Yes")))
    run, page = await opened.server.run("w", "Help, please", draft=True), opened.page
    await page.goto(f"/runs/{run['id']}")
    await page.get_by_role("button", name="Save as test").click()
    await expect(page.get_by_label("Name")).to_have_value("Help, please")
    await opened.check_accessibility()
    await page.get_by_role("button", name="Save", exact=True).click()
    await expect(page.get_by_text("Saved as tests/help-please.yaml")).to_be_visible()
    assert "branches: [polite]" in (opened.folder / "tests/help-please.yaml").read_text()
    assert (await depute(opened.folder, "test")).out.endswith("1 passed, 0 failed.\n")
    status, _ = await opened.server.send("POST", "/api/runs/nothing/test", {"name": "x"})
    assert status == 404
