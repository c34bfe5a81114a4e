from playwright.async_api import expect

from tests.browser.desk import MARKUP, answer, desk, start
from tests.support.chat_server import call
from tests.support.files import agent, end, flow, python

FORM = {"amount": {"type": "integer"}, "urgent": {"type": "boolean", "default": False}}
WORKFLOWS = {
    "handoff": flow(
        h={"type": "handoff", "note": f"Call back\n{MARKUP}", "outputs": FORM, "next": "e"},
        e=end("{{ vars.amount + 1 }} {{ vars.urgent }}"),
    ),
    "question": flow(a=agent(operator="o"), o={"type": "operator", "team": "billing"}),
    "unsure": flow(h=python("hang", timeout=0.05, next="e"), e=end("Went on.")),
}


def model(body):
    if body["messages"][-1]["content"] == "Ask":
        return call("ask_operator", {"question": "May we?"})
    return answer(body)


async def test_each_kind_of_task_is_answered(studio):
    async with desk(studio, "/inbox", model, **WORKFLOWS) as opened:
        page, task = opened.page, opened.page.get_by_role("article")
        await expect(page.get_by_text("Nothing is waiting for you")).to_be_visible()
        runs = [
            await start(opened, "refund big", conversation="c"),
            await start(opened, "Hi", "handoff"),
            await start(opened, "Ask", "question"),
            await start(opened, "Hi", "unsure"),
        ]
        await page.reload()
        inbox = page.get_by_label("Main").get_by_role("link", name="Inbox")
        await expect(inbox).to_contain_text("4")

        async def press(name, outcome, last=False):
            await task.get_by_role("button", name=name).click()
            await expect(task).to_contain_text(f"{outcome} by admin")
            if not last:
                await task.get_by_role("link", name="Next open task").click()

        await expect(task.get_by_label("Payload")).to_have_text(f"orderbigaccount{2**63 - 1}")
        await expect(page.get_by_label("Conversation so far")).to_contain_text("refund big")
        await opened.check_accessibility()
        await press("Approve", "Approved")

        await expect(task.get_by_label("Note")).to_contain_text(MARKUP)
        await task.get_by_role("button", name="Done").click()
        await expect(task.get_by_label("amount")).to_have_accessible_description("Fill this in.")
        await task.get_by_label("amount").fill("41")
        await task.get_by_label("urgent").select_option("Yes")
        await press("Done", "Answered")

        await task.get_by_label("Answer").fill("Yes, once.")
        await task.get_by_role("link", name="View run").click()
        await expect(page.get_by_role("tree")).to_be_visible()
        await page.go_back()
        await press("Send answer", "Answered")

        await expect(task).to_contain_text("may happen twice")
        await opened.check_accessibility()
        await press("It happened", "Confirmed as done", last=True)
        await expect(inbox).to_have_text("Inbox")

        replies = []
        for run in runs:
            async for event in opened.server.events(f"/api/runs/{run['id']}/events"):
                last = event
            replies.append(last["reply"])
        assert replies == ["Front says: Paid.", "42 True", "Front says: Yes, once.", "Went on."]
        await page.get_by_label("Show").select_option("Answered")
        await expect(page.get_by_label("Tasks").get_by_role("link")).to_have_count(4)

        # Someone else answers between this click and its arrival.
        await start(opened, "refund big")
        [late] = (await opened.server.get("/api/tasks"))["items"]
        path = f"/api/tasks/{late['id']}"

        async def overtake(route):
            if route.request.method == "POST":
                await opened.server.post(path, decision="approve")
            await route.continue_()

        await page.route(f"**{path}", overtake)
        await page.goto(f"/inbox/{late['id']}")
        await task.get_by_label("Reason").fill("Too much")
        await press("Reject", "Approved", last=True)
        await expect(task).to_contain_text("your answer was not used.Too much")
