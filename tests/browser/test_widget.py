"""The widget on another site's page, with that site's back end handing out tokens."""

import asyncio
import gzip
import re
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

import pytest
from aiohttp import web
from playwright.async_api import Page, async_playwright, expect

from depute.core.chat import ModelReply
from depute.testing import ScriptedModel, call
from tests.browser.conftest import LAPTOP, Studio, program
from tests.support.files import action, agent, flow, python
from tests.support.hosting import Host, hosting
from tests.support.pages import ROOT
from tests.support.services import serving
from tests.support.waiting import until

PHONE = {"width": 375, "height": 667}
PAGE = """<!doctype html><html lang="en"><title>A shop</title>
<meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">
<style nonce="n">html {{ font-size: 40px }} body * {{ letter-spacing: 9px !important }}
p, textarea, dialog {{ color: red !important; font-size: 50px !important }}</style>
<main><h1>A shop</h1></main>
{tag}"""
TAG = re.search(r"<script .*</script>", (ROOT / "docs/widget.md").read_text())[0]
POLICY = "style-src 'nonce-n'; require-trusted-types-for 'script'"
TOOLS = '''
@depute.tool
def refund() -> str:
    """Pays."""
    return "Paid"
'''


@dataclass
class Site:
    host: Host
    page: Page = None
    tokens: int = 0
    requested: list[str] = field(default_factory=list)

    async def open(self):
        await self.page.get_by_role("button", name="Open Help").click()

    async def say(self, text):
        await expect(self.page.get_by_role("button", name="Send")).to_be_enabled()
        await self.page.get_by_role("textbox", name="Message").fill(text)
        await self.page.keyboard.press("Enter")

    async def shows(self, *texts):
        bubbles = self.page.get_by_role("log").locator(".bubble")
        await expect(bubbles).to_have_count(len(texts))
        await expect(bubbles).to_contain_text(list(texts))


@pytest.fixture
async def site(build, built_studio, monkeypatch):
    monkeypatch.setenv("DEPUTE_STUDIO", str(built_studio))
    faults = []
    async with AsyncExitStack() as stack:

        async def visit(model, viewport=LAPTOP, flows=None, **limits):
            front = flow(a=agent("refund"), refund=python("refund", approval=True))
            workspace = await build(model, tools=TOOLS, **(flows or {"front": front}))
            made = Site(host := await stack.enter_async_context(hosting(workspace)))
            caller = await host.key("caller")

            async def shop(request):
                if request.path == "/chat-token":
                    made.tokens += 1
                    wanted = {"conversation": "visit", "origins": [url], **limits}
                    token = await caller.post("/api/workflows/front/tokens", **wanted)
                    return web.json_response(token)
                policy = f"script-src {host.url}; {POLICY}"
                headers = {"Content-Security-Policy": policy, "Content-Type": "text/html"}
                tag = TAG.replace("https://depute.example.com", host.url)
                return web.Response(body=PAGE.format(tag=tag), headers=headers)

            url = await stack.enter_async_context(serving(shop))
            playwright = await stack.enter_async_context(async_playwright())
            browser = await playwright.chromium.launch(executable_path=program("chromium"))
            stack.push_async_callback(browser.close)
            page = made.page = await browser.new_page(viewport=viewport)
            page.on("pageerror", lambda error: faults.append(error.message))
            page.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
            page.on("request", lambda request: made.requested.append(request.url))
            await page.goto(url)
            return made

        yield visit
    assert not faults


class Halting(ScriptedModel):
    def __init__(self):
        super().__init__()
        self.go_on = asyncio.Event()

    async def complete(self, request, on_text):
        on_text("The first half")
        await self.go_on.wait()
        on_text(" and the rest.")
        return ModelReply("The first half and the rest.")


async def test_by_keyboard_a_reply_streams_and_survives_a_reload_half_way(site):
    site = await site(model := Halting())
    page, launcher = site.page, site.page.get_by_role("button", name="Open Help")
    await expect(launcher).to_be_visible()
    assert site.tokens == 0
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await page.keyboard.type("Hello\n")
    await expect(page.get_by_text("The first half")).to_be_visible()
    await page.reload()
    await expect(page.get_by_text("The first half")).to_be_visible()
    model.go_on.set()
    await site.shows("Hello", "The first half and the rest.")

    reply = page.get_by_text("The first half")
    await expect(reply).to_have_css("font-size", "15px")
    await expect(reply).to_have_css("letter-spacing", "normal")
    await Studio.check_accessibility(None, page)
    await page.get_by_role("textbox").press("Escape")
    await expect(launcher).to_be_focused()


async def test_a_childs_text_is_shown_neither_live_nor_after_a_reload(site):
    class Delegating(Halting):
        async def complete(self, request, on_text):
            if request.messages[-1].role == "tool":
                return await super().complete(request, on_text)
            if request.tools:
                return await ScriptedModel(call("child")).complete(request, on_text)
            on_text("A private note.")
            return ModelReply("A private note.")

    front = flow(a=agent("child"), child=action("child"))
    site = await site(model := Delegating(), flows={"front": front, "child": flow(a=agent())})
    await site.open()
    await site.say("Hello")
    bubbles = site.page.locator(".bubble")
    for reply in ("The first half", "The first half and the rest."):
        await expect(bubbles).to_have_text(["You: Hello", f"Help: {reply}"])
        await site.page.reload()
        await expect(bubbles).to_have_text(["You: Hello", f"Help: {reply}"])
        model.go_on.set()


async def test_on_a_phone_a_late_reply_arrives_after_the_token_has_been_renewed(site):
    site = await site(ScriptedModel(call("refund"), "Refunded.", "Bye."), PHONE, expires_in=3)
    await site.open()
    assert await site.page.get_by_role("dialog").bounding_box() == {"x": 0, "y": 0} | PHONE
    await site.say("Refund me")
    await site.shows("Refund me", "passed this on")
    await site.page.get_by_role("button", name="Close").click()
    before = site.tokens
    await until(lambda: site.tokens > before)
    (task,) = (await site.host.workspace.tasks.search()).items
    await site.host.workspace.answer(task.id, "approve")
    await site.page.get_by_role("button", name="Open Help, new message").click()
    await site.say("Thanks")
    await site.shows("Refund me", "passed this on", "Refunded.", "Thanks", "Bye.")


async def test_markdown_is_drawn_with_no_script_and_no_image(site):
    model = ScriptedModel()
    site = await site(model)
    model.replies = [
        "**Bold** & `a<b`\n\n1. [Docs](https://example.com/a)\n"
        f"2. ![Picture]({site.host.url}/seen)\n\n"
        f"[Bad](javascript:alert(1)) <img src='{site.host.url}/seen' onerror='alert(1)'>\n\n"
        "| A |\n|---|\n| Cell |\n\n<script>alert(1)</script>"
    ]
    await site.open()
    await site.say("**mine** <b>x</b>")
    await site.shows("**mine** <b>x</b>", "<script>alert(1)</script>")
    log = site.page.get_by_role("log")
    await expect(log.locator("strong, code, td")).to_have_text(["Bold", "a<b", "Cell"])
    await expect(log.locator("ol a, p a")).to_have_text(["Docs", "Picture"])
    await expect(log.locator("img, script, b")).to_have_count(0)
    assert not [url for url in site.requested if "seen" in url]


async def test_a_failure_is_said_and_a_refused_message_is_given_back(site):
    site = await site(ScriptedModel(), messages_per_minute=1)
    await site.open()
    await site.say("One")
    await expect(site.page.get_by_role("status")).to_contain_text("something went wrong")
    await site.say("Two")
    await expect(site.page.get_by_role("status")).to_contain_text("wait a minute")
    await expect(site.page.get_by_role("textbox")).to_have_value("Two")
    await site.shows("One")


async def test_a_lost_answer_does_not_make_a_second_run(site):
    site = await site(ScriptedModel("Once."))

    async def lose(route):
        await route.fetch()
        await route.abort()

    await site.page.route("**/runs", lose, times=1)
    await site.open()
    await site.say("Hello")
    await site.shows("Hello", "Once.")
    await expect(site.page.get_by_role("button", name="Send")).to_be_enabled()
    assert len((await site.host.workspace.runs.search()).items) == 1


def test_the_script_is_small(built_studio):
    assert len(gzip.compress((built_studio / "widget.js").read_bytes())) < 32_000
