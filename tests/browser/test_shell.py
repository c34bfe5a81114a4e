from playwright.async_api import expect

from tests.support.process import KEY, depute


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

    script = opened.server.url + await linked.locator("script[src]").get_attribute("src")
    texts = set()
    for encoding in ("gzip", "identity"):
        async with opened.server.http.get(script, headers={"Accept-Encoding": encoding}) as asset:
            assert asset.headers.get("Content-Encoding", "identity") == encoding
            assert "immutable" in asset.headers["Cache-Control"]
            texts.add(await asset.text())
    assert len(texts) == 1


async def test_an_operator_lands_in_the_inbox_and_a_wrong_key_on_the_form(studio):
    opened = await studio(key="mistyped")
    page = opened.page
    await expect(page.get_by_text("That key was not accepted")).to_be_visible()
    made = await depute(opened.folder, "keys", "create", "--role", "operator")
    await page.get_by_label("Key").fill(made.out.strip())
    await page.get_by_role("button", name="Sign in").click()
    await expect(page.get_by_role("heading", name="Inbox", exact=True)).to_be_visible()
    await expect(page.get_by_label("Main").get_by_role("link")).to_have_text(["Inbox"])
