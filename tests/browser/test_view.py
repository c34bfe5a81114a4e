"""What is in sight on the canvas, and where it is drawn."""

from playwright.async_api import expect

from tests.browser.canvas import Canvas
from tests.support.process import depute

# How far the end of any link is from the handle that it belongs to, in the canvas's own pixels.
WORST_GAP = """() => {
  const boxes = [...document.querySelectorAll(".react-flow__handle")].map((handle) =>
    handle.getBoundingClientRect());
  const gaps = [...document.querySelectorAll(".react-flow__edge-path")].flatMap((path) =>
    [0, path.getTotalLength()].map((along) => {
      const onScreen = path.getScreenCTM();
      const { x, y } = path.getPointAtLength(along).matrixTransform(onScreen);
      const away = (box) =>
        Math.hypot(x - box.x - box.width / 2, y - box.y - box.height / 2) - box.width / 2;
      return Math.abs(Math.min(...boxes.map(away))) / onScreen.a;
    }));
  return gaps.length ? Math.max(...gaps) : Infinity;
}"""


async def test_no_panel_hides_a_card_and_links_meet_their_ports(studio, tmp_path):
    await depute(tmp_path, "init", ".", "--example")
    opened = await studio("/workflows/refund-request")
    page, canvas = opened.page, Canvas(opened, "refund-request")

    async def all_in_sight(*cards):
        for card in cards:
            await expect(canvas.card(card)).to_be_in_viewport(ratio=0.99)
        assert await page.evaluate(WORST_GAP) < 3

    for panel in ("Used by", "Versions"):
        await canvas.button("Fit to view").click()
        await canvas.button(panel).click()
        await all_in_sight("start", "agent")
        await canvas.button("Close panel").click()

    await page.goto("/workflows/support")
    await canvas.open("refund")
    await all_in_sight("refund", "billing")
