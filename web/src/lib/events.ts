export type RunEvent = {
  type: string;
  /** What to send as `Last-Event-ID` to go on after it. */
  id?: string;
  run?: string;
  step?: string;
  text?: string;
  reply?: string | null;
  status?: string;
  child_run?: string;
};

/** Server-sent events, in the bursts that they arrive in. EventSource can send no key and no body. */
export async function* readEvents(response: Response): AsyncGenerator<RunEvent[]> {
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      const lines = (rest + read.value).split("\n");
      rest = lines.pop()!;
      yield lines
        .filter((line) => line.startsWith("data: "))
        .map((line) => JSON.parse(line.slice(6)));
    }
  } finally {
    reader.cancel().catch(() => {}); // a stream that has failed refuses to be cancelled
  }
}
