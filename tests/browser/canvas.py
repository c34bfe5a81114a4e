"""The editor, as a person's hands and eyes use it."""

import asyncio

from playwright.async_api import expect

from depute.core.yamlfile import read_yaml
from tests.support.files import model_at

CONFIG = model_at("http://127.0.0.1:9/v1")  # named, so that agents have a model, and never called


class Canvas:
    def __init__(self, studio, id, page=None):
        self.page = page or studio.page
        self.file = studio.folder / f"workflows/{id}.yaml"
        self.panel = self.page.get_by_role("complementary")
        self.toast = self.page.locator(".toast")

    @classmethod
    async def create(cls, studio, name, id):
        canvas = cls(studio, id)
        await canvas.go_to("Workflows")
        await canvas.new_workflow(name)
        return canvas

    async def go_to(self, place):
        await self.page.get_by_label("Main").get_by_role("link", name=place).click()

    async def new_workflow(self, name):
        await self.button("New workflow").click()
        await self.page.get_by_role("dialog").get_by_label("Name").fill(name)
        await self.button("Create").click()

    def card(self, node):
        return self.page.locator(f'[data-node="{node}"]')

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def port(self, node, label):
        return self.button(f"{label} port of {node}")

    def field(self, label):
        return self.panel.get_by_label(label, exact=True)

    def item(self, title):
        return self.panel.get_by_role("group", name=title, exact=True)

    async def open(self, node):
        await self.card(node).locator(".node-head").click()
        await expect(self.field("Node id")).to_have_value(node)

    async def add(self, node, port, kind):
        """By the port's list. The new node's panel opens."""
        await self.button("Fit to view").click()
        await self.port(node, port).click()
        await self.page.get_by_role("option").get_by_text(kind, exact=True).click()
        await expect(self.panel.get_by_role("heading", level=2)).to_have_text(kind)

    async def hold(self, start, end):
        """Press on one thing and move to another, or to a point, with the button still down."""
        await start.hover()
        await self.page.mouse.down()
        if not isinstance(end, tuple):
            box = await end.bounding_box()
            end = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 4)
        await self.page.mouse.move(*end, steps=4)

    async def drag(self, start, end):
        await self.hold(start, end)
        await self.page.mouse.up()

    async def paste(self, text):
        await self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        await self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        await self.page.keyboard.press("ControlOrMeta+v")

    def stored(self, path=""):
        found = read_yaml(self.file.read_text(), "").data
        for key in filter(None, path.split(".")):
            found = found.get(key) if isinstance(found, dict) else None
        return found

    async def saves(self, path, value):
        """Waits for the file to hold `value` at a dotted path."""
        for _ in range(500):
            if self.stored(path) == value:
                break
            await asyncio.sleep(0.03)
        assert self.stored(path) == value
