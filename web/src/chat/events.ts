/** Reading a run's events, and what they mean for the reply on screen. */
import type { RunEvent } from "../lib/events";
import { rootOf } from "../runs/tree";

export type Reply = {
  run?: string;
  /** The text so far, by the step that is saying it. */
  pieces: Record<string, string>;
  /** How the stream left it. Until then, or if the stream broke, there is none. */
  outcome?: { status: string; text: string };
};

/** Only the root speaks to the user. A child's text is a tool's work in progress. */
export function withEvent(reply: Reply, event: RunEvent): Reply {
  if (!event.run) return reply;
  const run = rootOf(event.run);
  const next = { ...reply, run };
  if (event.run !== run) return next;
  const step = event.step ?? "";
  switch (event.type) {
    case "text":
      return {
        ...next,
        pieces: { ...reply.pieces, [step]: (reply.pieces[step] ?? "") + event.text },
      };
    case "text.reset":
      return { ...next, pieces: { ...reply.pieces, [step]: "" } };
    case "run.resumed":
      return { ...next, outcome: undefined };
    case "run.waiting":
    case "run.finished":
      return {
        run,
        pieces: {},
        outcome: { status: event.status ?? "waiting", text: event.reply ?? "" },
      };
    default:
      return next;
  }
}

export function textOf(reply: Reply): string {
  return reply.outcome?.text ?? Object.values(reply.pieces).filter(Boolean).join("\n\n");
}
