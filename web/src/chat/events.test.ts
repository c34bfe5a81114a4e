import { expect, test } from "vitest";
import { skeletonOf } from "../lib/data";
import { readEvents, type RunEvent } from "../lib/events";
import { textOf, withEvent } from "./events";

const text = (run: string, step: string, piece: string) => ({
  type: "text",
  run,
  step,
  text: piece,
});
const shown = (events: RunEvent[]) => textOf(events.reduce(withEvent, { pieces: {} }));

test("only the root's text is shown, a reset takes back one step, and the stored reply wins", () => {
  const events: RunEvent[] = [
    text("r-child", "1:a/0", "Private."),
    text("r", "1:a/0", "One moment."),
    text("r", "1:a/1", "Wro"),
    { type: "text.reset", run: "r", step: "1:a/1" },
    { type: "run.finished", run: "r-child", status: "completed", reply: "Private." },
    text("r", "1:a/1", "Right."),
  ];
  expect(shown(events)).toBe("One moment.\n\nRight.");
  expect(
    shown([...events, { type: "run.finished", run: "r", status: "failed", reply: null }]),
  ).toBe("");
});

test("a turn ends at its wait, however much of the run is read after it", () => {
  const waiting = { type: "run.waiting", run: "r", reply: "Hold on." };
  const finished = { type: "run.finished", run: "r", status: "completed", reply: "Paid." };
  expect(shown([waiting, { type: "run.resumed", run: "r" }, finished])).toBe("Hold on.");
});

test("events are the same wherever the stream is cut", async () => {
  const event = text("r", "s", "₹450\n\ndata: x");
  const bytes = new TextEncoder().encode(`: hi\n\nid: 1\ndata: ${JSON.stringify(event)}\n\n`);
  for (let cut = 0; cut < bytes.length; cut++) {
    const body = new ReadableStream({
      start(stream) {
        stream.enqueue(bytes.slice(0, cut));
        stream.enqueue(bytes.slice(cut));
        stream.close();
      },
    });
    const found = [];
    for await (const burst of readEvents(new Response(body))) found.push(...burst);
    expect(found).toEqual([event]);
  }
});

test("a ctx skeleton has a place for each path", () => {
  expect(skeletonOf(["a", "a.b", "a.c", "d"])).toEqual({ a: { b: "", c: "" }, d: "" });
});
