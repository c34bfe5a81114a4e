import re

from playwright.async_api import expect

from tests.browser.desk import MARKUP, desk, start
from tests.support.files import end, flow, write_workflow


async def test_a_tree_is_found_and_read_on_one_page(studio):
    async with desk(studio, "/runs") as opened:
        page = opened.page
        await expect(page.get_by_text("No runs yet")).to_be_visible()
        await start(opened, "refund bad")
        await start(opened, f"refund {MARKUP}", conversation="c7")
        write_workflow(opened.folder, "refund", flow({"name": f"Refund {MARKUP}"}, new=end("x")))
        listed = page.locator("tbody tr")
        await expect(listed).to_have_count(2)
        await opened.check_accessibility()

        await page.get_by_label("Status").select_option("Failed")
        await expect(page.get_by_text("No run matches")).to_be_visible()
        await page.get_by_label("Child runs too").check()
        await expect(listed).to_have_text([re.compile("No such order")])
        await listed.get_by_role("link").click()
        await expect(page.get_by_role("alert")).to_contain_text("No such order")
        await page.get_by_label("Breadcrumbs").get_by_role("link", name="Front").click()
        await page.get_by_role("link", name="Open the run of Refund").click()
        await expect(page.get_by_role("heading", level=1)).to_have_text(f"Refund {MARKUP}")

        await page.goto("/runs")
        await page.get_by_label("Conversation").press_sequentially("c7")
        await expect(listed).to_have_text([re.compile(re.escape(MARKUP))])
        await listed.get_by_role("link").click()
        rows = page.get_by_role("treeitem")
        await expect(rows.filter(has_text="eligible")).to_contain_text("→ in_window")
        # Three model calls of 15 tokens, of which the child made one.
        for row, figures in (
            (0, "45$0.0060"),
            (1, "45$0.0060"),
            (3, "15$0.0020"),
            (4, "15$0.0020"),
        ):
            await expect(rows.nth(row)).to_contain_text(figures)

        details, graph = page.get_by_label("Details"), page.get_by_label("Path on the graph")
        await page.get_by_role("tree").focus()
        for _ in range(3):
            await page.keyboard.press("ArrowDown")
        await expect(details.get_by_label("Input")).to_have_text(f"order{MARKUP}customerc1hidden")
        await rows.filter(has_text="look").click()
        await expect(page).to_have_url(re.compile("step=.*look"))
        await page.reload()
        await expect(details.get_by_label("Output")).to_have_text("bodyitem<b>kettle</b>")
        await opened.check_accessibility()
        await graph.get_by_text("eligible", exact=True).click()  # gone from the file by now
        await expect(details).to_contain_text("Took the branch")
        await expect(page.locator("main img, main b")).to_have_count(0)

        await rows.nth(4).click()
        await page.keyboard.press("ArrowLeft")
        await expect(rows.filter(has_text="eligible")).to_have_count(0)
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("heading", level=1)).to_contain_text("Refund")


async def test_a_run_is_followed_while_it_waits_and_its_job_goes_on(studio):
    loop = {"type": "condition", "branches": [{"name": "on", "if": "{{ true }}", "next": "again"}]}
    async with desk(studio, "/runs/nothing", long=flow(again=loop)) as opened:
        page = opened.page
        await expect(page.get_by_text('There is no run "nothing".')).to_be_visible()

        await page.goto(f"/runs/{(await start(opened, 'later big'))['id']}")
        await expect(page.get_by_label("Open tasks")).to_contain_text("approval of pay")
        [task] = (await opened.server.get("/api/tasks"))["items"]
        await opened.server.post(f"/api/tasks/{task['id']}", decision="approve")
        await expect(page.get_by_role("treeitem").filter(has_text="Paid.")).to_be_visible()
        await page.get_by_role("link", name="Open the run of Refund").click()
        await expect(page.get_by_role("link", name="Parent run")).to_be_visible()

        await page.goto(f"/runs/{(await start(opened, 'refund big'))['id']}")
        await page.get_by_role("button", name="Cancel run").click()
        await expect(page.get_by_role("status")).to_have_text("Cancelled")
        await expect(page.get_by_label("Open tasks")).to_have_count(0)

        await page.goto(f"/runs/{(await start(opened, 'Hi', 'long'))['id']}")
        await page.get_by_role("tree").press("End")
        await expect(page.get_by_role("treeitem", selected=True)).to_be_in_viewport()
        await expect(page).to_have_url(re.compile("1000%3Aagain"))
        assert await page.get_by_role("treeitem").count() <= 200
