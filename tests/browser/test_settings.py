from playwright.async_api import expect

from tests.support.chat_server import chat_server

CONFIG = """\
# Ours.
format: 1
connections:
  docs: {type: mcp, command: [python, docs.py]}
"""


async def test_models_and_connections_are_set_up_and_tested(studio):
    async with chat_server(lambda body: "OK") as model:
        opened = await studio("/settings", config=CONFIG)
        page, dialog = opened.page, opened.page.get_by_role("dialog")
        file = opened.folder / "depute.yaml"

        async def press(name):
            await page.get_by_role("button", name=name, exact=True).click()

        await expect(page.get_by_role("button", name="Edit docs")).to_be_disabled()
        await press("Add model")
        await dialog.get_by_label("Model name").fill("m")
        await dialog.get_by_label("API key").fill("typed-secret")
        await press("Save")
        await expect(dialog.get_by_role("alert")).to_contain_text('needs "base_url"')
        await opened.check_accessibility()
        await dialog.get_by_label("Base URL").fill(model.url)
        await press("Save")
        await press("Test default")
        await expect(page.get_by_text("The model answered.")).to_be_visible()
        await opened.check_accessibility()

        await press("Edit default")
        await expect(dialog.get_by_label("API key")).to_have_value("")
        await dialog.get_by_label("Model name").fill("m2")
        file.write_text(file.read_text() + "# Meanwhile.\n")
        await press("Save")
        await press("Save anyway")
        await press("Test default")
        await expect(page.get_by_text("The model answered.")).to_be_visible()
        assert model.requests[-1]["model"] == "m2"
        assert model.headers[-1]["Authorization"] == "Bearer typed-secret"

        await press("Add connection")
        await dialog.get_by_label("Name", exact=True).fill("billing")
        await dialog.get_by_label("Type").select_option("HTTP service")
        await dialog.get_by_label("Base URL").fill(model.url)
        await press("Add header")
        await dialog.get_by_label("Name of header 1").fill("X-Token")
        await dialog.get_by_label("Value of header 1").fill("typed-token")
        await press("Save")
        await expect(dialog).to_have_count(0)
        text = file.read_text()
        assert text.startswith("# Ours.\n")
        assert "# Meanwhile.\n" in text
        assert "${CONNECTION_BILLING_X_TOKEN}" in text
        assert "typed-" not in text + await page.content()

        await press("Remove billing")
        await press("Remove")
        await expect(page.get_by_role("listitem", name="billing")).to_have_count(0)
        await expect(dialog).to_have_count(0)
        assert "billing" not in file.read_text()
