"""`depute demo` itself, with a scripted model, seen from its shop page."""

import asyncio
import json
import re
import sys

import aiohttp
import pytest
from playwright.async_api import async_playwright, expect

from depute.app import scaffold
from tests.browser.conftest import Studio, program
from tests.support.chat_server import call, chat_server
from tests.support.files import model_at
from tests.support.process import ENV, KEY, Client
from tests.support.services import mail_server


def answer(body):
    last = body["messages"][-1]["content"]
    order = re.search(r"A\d{4}", last)
    return call("request_refund", {"order_id": order[0]}) if body.get("tools") else last


@pytest.fixture
async def shop(tmp_path, built_studio):
    """The address that the demo prints."""
    scaffold.create(tmp_path, "acme")
    (tmp_path / ".demo").touch()
    async with chat_server(answer) as model, mail_server() as mail:
        connections = {
            "shop": {"type": "sql", "url": "sqlite:///shop.db"},
            "mail": {"type": "smtp", "url": mail.url, "from": "support@example.com"},
        }
        (tmp_path / "depute.yaml").write_text(
            json.dumps(model_at(model.url, connections=connections))
        )
        command = (sys.executable, "-m", "depute", "demo", "--port", "0", "-w", tmp_path)
        env = ENV | {"DEPUTE_STUDIO": str(built_studio)}
        demo = await asyncio.create_subprocess_exec(
            *command, env=env, stdout=asyncio.subprocess.PIPE
        )
        try:
            yield (await demo.stdout.readuntil(b"/shop\n")).decode().split()[-1]
        finally:
            demo.terminate()
            await demo.wait()


async def test_a_large_refund_is_asked_for_in_the_shop_and_approved_in_the_inbox(shop):
    headers = {"Authorization": f"Bearer {KEY}"}
    async with async_playwright() as playwright, aiohttp.ClientSession(headers=headers) as http:
        browser = await playwright.chromium.launch(executable_path=program("chromium"))
        page = await browser.new_page()
        assert not re.search(f"{KEY}|dp[tb]_", await (await page.goto(shop)).text())
        await page.get_by_role("button", name="Open Acme Support").click()
        await page.keyboard.type("Please refund order A7790, it arrived damaged.\n")
        await expect(page.get_by_role("log").locator(".bubble")).to_have_count(2)
        await page.reload()
        server = Client(shop.removesuffix("/shop"), http)
        (task,) = (await server.get("/api/tasks"))["items"]
        await server.post(f"/api/tasks/{task['id']}", decision="approve")
        await expect(page.get_by_role("log")).to_contain_text("refunded ₹6200")
        await Studio.check_accessibility(None, page)
        await browser.close()
