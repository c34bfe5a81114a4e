/** What a run's events mean for the reply on screen. */
import type { RunEvent } from "../lib/events";
import { rootOf } from "../runs/tree";

export type Reply = {
  run?: string;
  /** The text so far, by the step that is saying it. */
  pieces: Record<string, string>;
  /** The id of the latest event, to go on from if the stream breaks. */
  seen?: string;
  /** How the turn ended. What the run says after a wait is a late reply. */
  outcome?: { status: string; text: string };
};

/** Only the root speaks to the user. A child's text is a tool's work in progress. */
export function withEvent(reply: Reply, event: RunEvent): Reply {
  if (!event.run || reply.outcome) return reply;
  const run = rootOf(event.run);
  const next = { ...reply, run, seen: event.id };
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
