from playwright.async_api import expect

from tests.support.process import KEY


async def test_signing_in_by_form_and_by_link(studio):
    opened = await studio("/runs", key=None)
    page = opened.page
    await page.get_by_label("Key").fill(KEY)
    await opened.check_accessibility()
    await page.get_by_role("button", name="Sign in").click()
    await expect(page.get_by_role("heading", name="Runs", exact=True)).to_be_visible()

    await page.get_by_role("button", name="Sign out").click()
    linked = await opened.tab("/")
    await expect(linked.get_by_role("heading", name="Workflows", exact=True)).to_be_visible()
    assert KEY not in linked.url
