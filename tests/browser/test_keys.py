from playwright.async_api import expect

from tests.support.files import end, flow

FRONT = flow({"name": "Front"}, h={"type": "handoff", "team": "desk", "next": "e"}, e=end("Done."))


async def test_a_key_is_made_rotated_and_revoked(studio):
    opened = await studio("/settings", front=FRONT)
    page = opened.page

    async def status(key):
        headers = {"Authorization": f"Bearer {key}"}
        return (await opened.server.send("GET", "/api/me", headers=headers))[0]

    async def shown():
        key = await page.get_by_role("textbox", name="Key", exact=True).input_value()
        await page.get_by_role("button", name="Done").click()
        return key

    await page.get_by_role("button", name="Add key").click()
    await page.get_by_label("Name").fill("Shop")
    await page.get_by_label("Front").check()
    await page.get_by_label("Fixed ctx").fill("{")
    await page.get_by_role("button", name="Create key").click()
    await expect(page.get_by_role("alert")).to_contain_text("JSON object")
    await opened.check_accessibility()
    await page.get_by_label("Fixed ctx").fill('{"id": 1}')
    await page.get_by_role("button", name="Create key").click()
    first = await shown()
    await expect(page.get_by_role("listitem", name="Shop")).to_contain_text('front · ctx {"id":1}')

    await page.get_by_role("button", name="Rotate Shop").click()
    await page.get_by_role("button", name="Rotate", exact=True).click()
    second = await shown()
    assert (await status(first), await status(second)) == (401, 200)
    await page.get_by_role("button", name="Revoke Shop").click()
    await page.get_by_role("button", name="Revoke", exact=True).click()
    await expect(page.get_by_text("No keys yet")).to_be_visible()
    assert await status(second) == 401


async def test_each_role_is_shown_only_what_it_may_use(studio):
    opened = await studio(front=FRONT)
    server, refused = opened.server, []
    await opened.page.close()
    await server.post("/api/workflows/front/publish")
    run = await server.run("front")
    opened.context.on("response", lambda r: r.status == 403 and refused.append(r.url))

    async def tab(role, path):
        _, made = await server.send("POST", "/api/keys", {"role": role})
        return await opened.tab(path, made["key"])

    page = await tab("builder", "/settings")
    await expect(page.get_by_label("Main").get_by_role("link")).to_have_text(["Workflows", "Runs"])
    await page.get_by_role("link", name="Front").click()
    await expect(page.get_by_text("Human Handoff").first).to_be_visible()
    await page.goto(f"/runs/{run['id']}")
    await expect(page.get_by_label("Open tasks")).to_be_visible()
    await expect(page.get_by_role("link", name="Answer")).to_have_count(0)

    page = await tab("operator", "/runs")
    await expect(page.get_by_role("article", name="Task")).to_be_visible()
    await expect(page.get_by_role("link", name="View run")).to_have_count(0)

    page = await tab("caller", "/")
    await expect(page.get_by_role("heading", name="This key is for a back end")).to_be_visible()
    assert refused == []
