/** The conversation. The server's copy is the truth, and is read again after every change. */
import { readEvents } from "../lib/events";
import { Refused, type connect, type Message } from "./server";

const TRIES = 6;
const NOTICES = {
  failed: "Sorry, something went wrong. Please try again.",
  unsent: "Your message could not be sent. Please try again.",
  offline: "The chat cannot be reached just now. Trying again…",
  413: "That message is too long. Please shorten it.",
  429: "That is a lot of messages. Please wait a minute, then send it again.",
};

const pause = (tries: number) =>
  new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** tries, 30_000)));

export class Chat {
  messages: Message[] = [];
  /** The reply so far, while a turn is running. */
  draft?: string;
  notice = "";
  private sending?: { text: string; key: string; after: number };
  private watching?: AbortController;
  private reads = 0;
  private newestRead = 0;

  constructor(
    private request: ReturnType<typeof connect>,
    private changed: () => void,
  ) {}

  get lastId() {
    return this.messages.at(-1)?.id ?? 0;
  }

  /** What the visitor has just sent, until the server's copy has it. */
  get unconfirmed() {
    const { sending, messages, draft } = this;
    if (!sending || draft === undefined) return;
    return messages.some((m) => m.role === "user" && m.id > sending.after) ? "" : sending.text;
  }

  /** False if the message may not have arrived. Sending it again cannot make a second run. */
  async send(text: string) {
    if (this.sending?.text !== text) {
      const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
      this.sending = { text, key, after: this.lastId };
    }
    const sent = await this.follow((workflow) => `${workflow}/runs`, {
      method: "POST",
      headers: { "Content-Type": "application/json", "Idempotency-Key": this.sending.key },
      body: JSON.stringify({ message: text, stream: true }),
    });
    if (sent) this.sending = undefined;
    return sent;
  }

  /** Keeps up with late replies until `rest`. */
  async watch() {
    if (this.watching) return;
    const { signal } = (this.watching = new AbortController());
    for (let tries = 0; !signal.aborted; await pause(tries++)) {
      try {
        await this.read();
        if (this.notice === NOTICES.offline) this.notice = "";
        this.changed();
        const last = this.messages.at(-1);
        if (last?.role === "user" && this.draft === undefined)
          void this.follow(() => `runs/${last.run}/events`);
        const headers = { "Last-Event-ID": `${this.lastId}` };
        const late = await this.request((_, chat) => `${chat}/events`, { headers, signal });
        tries = 0;
        for await (const events of readEvents(late))
          if (events.some((event) => event.type === "message"))
            await this.read().then(this.changed);
      } catch (error) {
        if (signal.aborted || (tries < 2 && !(error instanceof Refused))) continue;
        console.warn("Depute:", error);
        this.notice = NOTICES.offline;
        this.changed();
      }
    }
  }

  rest() {
    this.watching?.abort();
    this.watching = undefined;
  }

  private async read() {
    const number = ++this.reads;
    const { messages } = await this.request((_, chat) => chat).then(
      (response) => response.json(),
      (error) => {
        if (error instanceof Refused && error.code === "not_found") return { messages: [] };
        throw error;
      },
    );
    if (number > this.newestRead) [this.newestRead, this.messages] = [number, messages];
  }

  /** Shows a turn until it ends or waits. A stream that breaks is asked for again. */
  private async follow(...asking: Parameters<Chat["request"]>) {
    this.draft = this.notice = "";
    this.changed();
    let status: string | undefined;
    let refusal: Refused | undefined;
    for (let tries = 0; !status && !refusal && tries < TRIES; tries++) {
      if (tries) await pause(tries);
      try {
        const ending = await this.show(await this.request(...asking));
        if (ending) await this.read();
        status = ending;
      } catch (error) {
        console.warn("Depute:", error);
        if (error instanceof Refused && error.status < 500) refusal = error;
      }
    }
    if (!status) this.notice = NOTICES[refusal?.status as 413 | 429] ?? NOTICES.unsent;
    else if (status === "failed" || status === "cancelled") this.notice = NOTICES.failed;
    this.draft = undefined;
    this.changed();
    return Boolean(status);
  }

  private async show(response: Response) {
    let status: string | undefined;
    let step: string | undefined;
    for await (const events of readEvents(response)) {
      for (const event of events) {
        if (event.type === "text.reset" || (event.type === "text" && event.step !== step))
          [step, this.draft] = [event.step, ""];
        if (event.type === "text") this.draft += event.text!;
        if (event.type.startsWith("run."))
          status = event.type === "run.waiting" ? "waiting" : event.status;
      }
      this.changed();
    }
    return status;
  }
}
