// One workflow's data in this tab: its history, and getting it safely into the file.
import { replaceEqualDeep } from "@tanstack/react-query";
import { createStore } from "zustand";
import { api, ApiError, type Schemas } from "../api/client";
import type { Data } from "../lib/data";
import { exactly, parseExactly } from "../lib/json";

const PAUSE_MS = 400;
const RETRY_MS = 1500;
const PATIENCE_MS = 20_000;
const TYPING_MS = 1500;
const HISTORY = 200;

type Served = Schemas["Draft"];
type Winner = Schemas["DraftChange"]["winner"];
type Change = { base: Data; data: Data };

export type DraftState = {
  served?: Served;
  /** What `data` was before the edits that are not saved yet. The same object when there are none. */
  base: Data;
  data: Data;
  past: Data[];
  future: Data[];
  /** Why the last save failed. */
  fault?: ApiError;
};

function same(a: unknown, b: unknown) {
  return replaceEqualDeep(a, b) === a;
}

export class Draft {
  readonly store;
  private timer?: ReturnType<typeof setTimeout>;
  private queue: Promise<unknown> = Promise.resolve();
  private typing = { field: "", at: 0 };
  /** Sent with no answer, so it may be in the file. It goes again before anything newer. */
  private unanswered?: Data;

  constructor(readonly id: string) {
    const kept = parseExactly(sessionStorage.getItem(this.storageKey) ?? "null") as Change | null;
    const empty = {};
    this.store = createStore<DraftState>(() => ({
      base: empty,
      data: empty,
      ...kept,
      past: [],
      future: [],
    }));
    if (kept) this.saveIn(0);
  }

  get state() {
    return this.store.getState();
  }

  get dirty() {
    return this.state.data !== this.state.base;
  }

  private get storageKey() {
    return `depute.unsaved.${this.id}`;
  }

  private options() {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    return { params: { path: { id: this.id } }, parseAs: "text" as const, signal };
  }

  /** Keystrokes in one `field` are one step of history, and are saved once they pause. */
  edit(change: (data: Data) => Data, field = "") {
    const { data: before, past } = this.state;
    const after = change(before);
    if (same(before, after)) return;
    const goesOn = field && this.typing.field === field && Date.now() - this.typing.at < TYPING_MS;
    this.typing = { field, at: Date.now() };
    this.store.setState({
      data: after,
      past: goesOn ? past : [...past.slice(-HISTORY), before],
      future: [],
    });
    this.saveIn(field ? PAUSE_MS : 0);
  }

  undo = () => this.travel("past", "future");
  redo = () => this.travel("future", "past");

  private travel(from: "past" | "future", to: "past" | "future") {
    const { state } = this;
    const data = state[from].at(-1);
    if (!data) return;
    this.typing.field = "";
    this.store.setState({
      data,
      [from]: state[from].slice(0, -1),
      [to]: [...state[to], state.data],
    });
    this.saveIn(0);
  }

  /** Rejects if the edits could not be saved. */
  flush = () => this.inTurn(() => this.save());
  /** Decides the values in conflict. Every other edit, of either side, is kept. */
  settle = (winner: Winner) => this.inTurn(() => this.save(winner)).catch(() => {});

  discard = () =>
    this.inTurn(async () => {
      this.unanswered = undefined;
      this.store.setState({ data: this.state.base, past: [], future: [], fault: undefined });
      this.keepUnsaved();
    });

  /** Takes up what a text editor or another tab has written. */
  read = () =>
    this.inTurn(async () => {
      this.receive(await exactly<Served>(api.GET("/api/workflows/{id}/draft", this.options())));
      return null;
    });

  /** One request at a time, so that an old answer never lands on a newer one. */
  private inTurn<T>(work: () => Promise<T>) {
    const done = this.queue.then(work);
    this.queue = done.catch(() => {});
    return done;
  }

  private saveIn(ms: number) {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.flush().catch(() => {}), ms);
  }

  private async save(winner?: Winner) {
    while (this.dirty || this.unanswered) {
      const body = { base: this.state.base, data: this.unanswered ?? this.state.data, winner };
      this.keepUnsaved();
      try {
        const served = await exactly<Served>(
          api.PATCH("/api/workflows/{id}/draft", { ...this.options(), body }),
        );
        this.unanswered = undefined;
        this.store.setState({ base: body.data });
        this.receive(served);
      } catch (error) {
        const fault =
          error instanceof ApiError ? error : new ApiError("Depute did not answer.", 0, "offline");
        this.unanswered = fault.status === 0 ? body.data : undefined;
        this.store.setState({ fault });
        if (fault.status !== 409) this.saveIn(RETRY_MS);
        throw fault;
      }
    }
    this.store.setState({ fault: undefined });
    this.keepUnsaved();
  }

  private receive(served: Served) {
    this.store.setState({ served: replaceEqualDeep(this.state.served, served) });
    if (this.dirty || !served.data || same(this.state.data, served.data)) return;
    // Someone else changed the file. Our history would undo their work along with ours.
    const data = replaceEqualDeep(this.state.data, served.data);
    this.store.setState({ base: data, data, past: [], future: [] });
  }

  /** So that a reload, even with the server away, loses nothing. */
  keepUnsaved() {
    const { base, data } = this.state;
    sessionStorage.removeItem(this.storageKey);
    try {
      if (this.dirty) sessionStorage.setItem(this.storageKey, JSON.stringify({ base, data }));
    } catch {
      // The browser's storage is full. Saving goes on, and leaving the page still asks first.
    }
  }
}

const drafts = new Map<string, Draft>();

/** A draft outlives its page, so its history is there on the way back and its saves finish. */
export function draftOf(id: string) {
  if (!drafts.has(id)) drafts.set(id, new Draft(id));
  return drafts.get(id)!;
}

export function draftQuery(id: string) {
  return {
    queryKey: ["workflows", id, "watch"],
    queryFn: draftOf(id).read,
    retry: false,
    staleTime: 500,
  };
}

export async function forgetDraft(id: string) {
  await drafts.get(id)?.discard();
  drafts.delete(id);
}

addEventListener("beforeunload", (event) => {
  const unsaved = [...drafts.values()].filter((draft) => draft.dirty);
  if (unsaved.length) event.preventDefault();
  for (const draft of unsaved) draft.keepUnsaved();
});
