import asyncio
import re

from playwright.async_api import expect

from tests.browser.desk import MARKUP, answer, desk
from tests.support.chat_server import call, delta, events
from tests.support.files import agent, end, flow, write_workflow
from tests.support.waiting import until


async def open_panel(page, name):
    await page.get_by_role("button", name=name, exact=True).click()


async def test_the_draft_is_tried_in_the_chat(studio):
    released = asyncio.Event()

    async def model(body):
        if body["messages"][-1]["content"] == "slow":
            await released.wait()
        return answer(body)

    form = flow({"inputs": {"count": {"type": "integer"}}}, e=end("{{ input.count + 1 }} left"))
    async with desk(studio, "/workflows/front", model, form=form) as opened:
        page = opened.page
        log, box = page.get_by_role("log"), page.get_by_label("Message", exact=True)
        bubbles = log.locator(".bubble")

        async def say(text):
            await box.fill(text)
            await page.get_by_role("button", name="Send").click()

        await open_panel(page, "Test chat")
        await page.get_by_label("ctx", exact=True).fill("{oops")
        await say(f"refund {MARKUP}")
        await expect(page.get_by_text("Write a JSON object")).to_be_visible()
        await page.get_by_label("ctx", exact=True).fill('{"customer": {"id": "c1"}}')
        await box.press("Enter")
        await expect(bubbles).to_have_text([f"refund {MARKUP}", "Front says: Refunded."])
        tools = log.get_by_role("group", name="Workflow Tools")
        await tools.get_by_text("→ in_window").click()
        await expect(tools.get_by_label("Input")).to_contain_text("customerc1")
        await expect(tools.get_by_label("Output")).to_have_text("Refunded.")
        await expect(tools.locator("summary")).to_contain_text(re.compile(r"\d m?s"))
        await expect(tools.get_by_role("img", name="Completed")).to_be_visible()
        await expect(page.locator("[data-node=refund]")).to_have_attribute("data-run", "done")
        await expect(page.locator("[data-node=later]")).not_to_have_attribute("data-run", "done")
        await opened.check_accessibility()

        await say("refund bad")
        await tools.last.get_by_role("img", name="Failed").click()
        await tools.last.get_by_role("link", name="Open child run").click()
        await expect(page.get_by_role("status")).to_have_text("Failed")
        await page.go_back()
        await expect(bubbles).to_have_count(4)

        await say("slow")
        await page.get_by_role("button", name="Stop").click()
        await expect(log).to_contain_text("Stopped.")
        released.set()

        await say("refund big")
        await expect(log).to_contain_text("Waiting for approval of pay")
        [task] = (await opened.server.get("/api/tasks"))["items"]
        await opened.server.post(f"/api/tasks/{task['id']}", decision="approve")
        await expect(bubbles.last).to_have_text("Front says: Paid.")
        await expect(log.get_by_label("Open tasks")).to_have_count(0)
        await say("later A1")
        await expect(bubbles.last).to_have_text("Your job is done.")
        await expect(log.get_by_text("Late reply")).to_have_count(2)

        await page.goto("/workflows/form")
        await open_panel(page, "Test chat")
        await page.get_by_label("count").fill("2")
        await say("")
        await expect(bubbles).to_have_text(["count: 2", "3 left"])
        write_workflow(opened.folder, "form", flow(e=end("{{ oops")))
        await say("Still here")
        await expect(log).to_contain_text("cannot run until this is fixed")
        await expect(box).to_have_value("Still here")


async def test_a_broken_stream_is_taken_back_and_a_question_is_answered(studio):
    tries, retried = [], asyncio.Event()

    async def model(body):
        last = body["messages"][-1]
        if last["role"] == "tool":
            return f"Order {last['content']} it is."
        tries.append(body)
        if len(tries) == 1:
            return events(delta(content="Half a thou"), drop=True)
        await retried.wait()
        return call("ask_user", {"question": "Which order?"})

    async with desk(studio, "/workflows/asker", model, asker=flow(a=agent(ask=True))) as opened:
        page, tests = opened.page, opened.folder / "tests"
        bubbles = page.get_by_role("log").locator(".bubble")
        tests.mkdir()
        (tests / "t.yaml").write_text("workflow: asker\ncases: [{message: Help me, ctx: {a: 1}}]")
        await open_panel(page, "Test chat")
        await page.get_by_role("button", name="Help me").click()
        await page.keyboard.press("Enter")
        await until(lambda: len(tries) == 2)
        await expect(page.locator("[data-node=a]")).to_have_attribute("data-run", "running")
        await expect(bubbles).to_have_text(["Help me"])
        retried.set()
        await expect(bubbles.last).to_have_text("Which order?")
        await page.keyboard.type("A1")
        await expect(page.get_by_role("button", name="Send")).to_be_enabled()
        await page.keyboard.press("Enter")
        await expect(bubbles).to_have_text(["Help me", "Which order?", "A1", "Order A1 it is."])
        await page.reload()
        await open_panel(page, "Test chat")
        await expect(page.get_by_role("link", name="View run")).to_have_count(1)


async def test_a_chat_shows_the_parents_text_live_and_after_a_reload_at_any_point(studio):
    asked, released = asyncio.Event(), asyncio.Event()

    async def model(body):
        if body["messages"][-1]["content"] in ("Word it.", "refund big"):
            asked.set()
            await released.wait()
        return answer(body)

    async with desk(studio, "/workflows/front", model) as opened:
        page, shown = opened.page, []
        bubbles = page.get_by_role("log").locator(".bubble")

        async def reload():
            await page.reload()
            await open_panel(page, "Test chat")

        async def say_and_reload(text):
            """While a model is still thinking."""
            asked.clear()
            released.clear()
            await page.get_by_label("Message", exact=True).fill(text)
            await page.get_by_role("button", name="Send").click()
            await asked.wait()
            await expect(page.get_by_role("button", name="Stop")).to_be_visible()
            await reload()
            await expect(bubbles).to_have_text([*shown, text])
            released.set()

        async def gains(*texts):
            shown.extend(texts)
            await expect(bubbles).to_have_text(shown)
            await reload()
            await expect(bubbles).to_have_text(shown)

        await open_panel(page, "Test chat")
        await page.get_by_label("ctx", exact=True).fill('{"customer": {"id": "c1"}}')
        await say_and_reload("refund A1")
        await gains("refund A1", "Front says: Refunded.")  # the child said "Refunded."

        await say_and_reload("refund big")
        await gains("refund big", "I have passed this on to a colleague, and will get back to you.")
        [task] = (await opened.server.get("/api/tasks"))["items"]
        await opened.server.post(f"/api/tasks/{task['id']}", decision="approve")
        await gains("Front says: Paid.")

        run = (await opened.server.get("/api/runs?parent=none"))["items"][0]
        stored = await opened.server.get(
            f"/api/workflows/front/conversations/{run['conversation']}"
        )
        assert [message["content"] for message in stored["messages"]] == shown
