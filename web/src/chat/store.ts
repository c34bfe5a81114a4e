/** Each workflow's test chat. It lasts as long as the tab, so a look at a run loses nothing. */
import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";
import { queryClient, send, type Schemas } from "../api/client";
import { useSession } from "../api/session";
import type { Typed } from "../forms/declared";
import type { Data } from "../lib/data";
import { readEvents } from "../lib/events";
import { runPath } from "../runs/format";
import { refreshRun } from "../runs/queries";
import { withEvent, type Reply } from "./events";

export type Turn = { kind: "turn"; message: string; input: Data; reply: Reply };
export type Late = { kind: "late"; id: number; text: string; run: string };
export type Entry = Turn | Late | { kind: "divider"; text: string };

export type Chat = {
  /** A conversation keeps its first ctx, which is held here as JSON. */
  conversation?: { name: string; ctx: string };
  entries: Entry[];
  ctx?: string;
  typed: Typed;
  /** A run has waited or started a job, so replies may come unprompted. */
  expectsLate: boolean;
};

const BLANK: Chat = { entries: [], typed: {}, expectsLate: false };

type State = { chats: Record<string, Chat>; streaming: Record<string, boolean> };

const useChats = create<State>()(
  persist((): State => ({ chats: {}, streaming: {} }), {
    name: "depute.chats",
    storage: createJSONStorage(() => sessionStorage),
    partialize: ({ chats }) => ({ chats }),
  }),
);

useSession.subscribe(({ key }) => key || useChats.setState({ chats: {} }));

const chatOf = ({ chats }: State, id: string) => (Object.hasOwn(chats, id) ? chats[id]! : BLANK);

export function useChat(workflow: string) {
  const chat = useChats((state) => chatOf(state, workflow));
  return { chat, streaming: useChats((state) => state.streaming[workflow] === true) };
}

export function changeChat(workflow: string, change: (chat: Chat) => Partial<Chat>) {
  useChats.setState((state) => {
    const chat = chatOf(state, workflow);
    return { chats: { ...state.chats, [workflow]: { ...chat, ...change(chat) } } };
  });
}

export function clearChat(workflow: string) {
  changeChat(workflow, () => ({ conversation: undefined, entries: [], expectsLate: false }));
}

export function addLate(workflow: string, messages: Schemas["ChatMessage"][]) {
  const { entries } = chatOf(useChats.getState(), workflow);
  const fresh = messages
    .filter(({ id, late }) => late && !entries.some((e) => e.kind === "late" && e.id === id))
    .map(({ id, content, run }): Late => ({ kind: "late", id, text: content, run }));
  if (fresh.length) changeChat(workflow, () => ({ entries: [...entries, ...fresh] }));
}

type Sent = { message: string; input: Data; ctx: Data };

function setStreaming(workflow: string, on: boolean) {
  useChats.setState(({ streaming }) => ({ streaming: { ...streaming, [workflow]: on } }));
}

/** Starts a run of the draft, whose reply then streams in. If none starts, it throws. */
export async function say(workflow: string, sent: Sent, flush: () => Promise<void>) {
  const before = chatOf(useChats.getState(), workflow);
  const ctx = JSON.stringify(sent.ctx);
  const name = `test-${crypto.getRandomValues(new Uint32Array(1))[0]!.toString(36)}`;
  const conversation = before.conversation?.ctx === ctx ? before.conversation : { name, ctx };
  const added: Entry[] = [];
  if (before.conversation && before.conversation !== conversation) {
    added.push({ kind: "divider", text: "The context changed, so this is a new conversation" });
  }
  const turn: Turn = {
    kind: "turn",
    message: sent.message,
    input: sent.input,
    reply: { pieces: {} },
  };

  setStreaming(workflow, true);
  try {
    await flush();
    const response = await send(`/api/workflows/${encodeURIComponent(workflow)}/runs`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...sent, conversation: conversation.name, draft: true, stream: true }),
    });
    changeChat(workflow, (chat) => ({
      conversation,
      entries: [...chat.entries, ...added, turn],
    }));
    void follow(workflow, turn, response).finally(() => setStreaming(workflow, false));
  } catch (error) {
    setStreaming(workflow, false);
    throw error;
  }
}

/** A turn whose stream was cut, as by a reload. */
export function cutShort({ entries }: Chat) {
  return entries.find(
    (entry): entry is Turn => entry.kind === "turn" && !!entry.reply.run && !entry.reply.outcome,
  );
}

export async function rejoin(workflow: string) {
  const state = useChats.getState();
  const turn = cutShort(chatOf(state, workflow));
  if (!turn || state.streaming[workflow] === true) return null;
  setStreaming(workflow, true);
  try {
    const headers = { "Last-Event-ID": turn.reply.seen ?? "0" };
    await follow(workflow, turn, await send(`/api${runPath(turn.reply.run!)}/events`, { headers }));
  } finally {
    setStreaming(workflow, false);
  }
  return null;
}

async function follow(workflow: string, first: Turn, response: Response) {
  let turn = first;
  try {
    for await (const events of readEvents(response)) {
      const [old, next] = [turn, { ...turn, reply: events.reduce(withEvent, turn.reply) }];
      const goesOn = events.some((event) => event.type === "run.waiting" || event.child_run);
      turn = next;
      changeChat(workflow, (chat) => ({
        entries: chat.entries.map((entry) => (entry === old ? next : entry)),
        expectsLate: chat.expectsLate || goesOn,
      }));
      if (next.reply.run && events.some((event) => event.type !== "text")) {
        void refreshRun(next.reply.run, { cancelRefetch: false });
      }
      if (next.reply.outcome) break;
    }
  } catch {
    // The run goes on without the stream, and the chat rejoins it.
  }
  if (turn.reply.run) void refreshRun(turn.reply.run);
  void queryClient.invalidateQueries({ queryKey: ["tasks"] });
}
