import "./chat.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { ArrowUp, MessagesSquare, RotateCcw, CircleStop } from "lucide-react";
import { useEffect, useEffectEvent, useMemo, useRef, useState, type KeyboardEvent } from "react";
import { api, data } from "../api/client";
import { readFields, type Fields } from "../forms/declared";
import type { RunOverlay } from "../graph/types";
import { parseObject } from "../lib/json";
import { useCancel, useRunTree } from "../runs/queries";
import { isOver, overlayOf } from "../runs/tree";
import { Button, Empty, Textarea } from "../ui";
import { Refusal } from "../ui/Problems";
import { contextText, Setup } from "./Setup";
import { addLate, changeChat, clearChat, cutShort, rejoin, say, useChat, type Chat } from "./store";
import { Transcript } from "./Transcript";
import { useTrial, type Trial } from "./trial";

type TestChatProps = {
  workflow: string;
  /** Saves pending edits. Rejects, with a message to show, if they could not be saved. */
  flush: () => Promise<void>;
  /** Lights the canvas. `null` clears it. */
  onRun: (overlay: RunOverlay | null) => void;
};

/** Fills the editor's side panel, a 380 px flex column. It stays mounted while hidden. */
export function TestChat({ workflow, flush, onRun }: TestChatProps) {
  const { chat, streaming } = useChat(workflow);
  const trial = useTrial(workflow);
  const latest = useLatestRun(chat, onRun);
  useRejoining(workflow, chat);
  useLateReplies(workflow, chat);
  const cancel = useCancel();
  const [message, setMessage] = useState("");
  const [tried, setTried] = useState(false);
  const [opened, setOpened] = useState<boolean>();
  const log = useRef<HTMLDivElement>(null);
  const box = useRef<HTMLTextAreaElement>(null);

  const inputs = readFields(trial.inputs as Fields, chat.typed);
  const ctx = parseObject(contextText(chat, trial));
  const hasInputs = Object.keys(trial.inputs).length > 0;
  const needsSetup = hasInputs || (!chat.entries.length && trial.ctx.length > 0);
  const sending = useMutation({
    mutationFn: (text: string) =>
      say(workflow, { message: text, input: inputs.values, ctx: ctx! }, flush),
    onSuccess: () => log.current?.scrollTo({ top: 0 }),
    onError: (_, text) => setMessage((typed) => typed || text),
  });

  function submit() {
    if (streaming) return;
    setTried(true);
    if (!ctx || !inputs.ok) return setOpened(true);
    sending.mutate(message.trim());
    setMessage("");
    box.current?.focus();
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    if (message.trim() || hasInputs) submit();
  }

  function takeExample(example: Trial["examples"][number]) {
    if (example.ctx) changeChat(workflow, () => ({ ctx: JSON.stringify(example.ctx) }));
    setMessage(example.message);
    box.current?.focus();
  }

  const stoppable = latest.run && !isOver(latest.run) ? latest.id : streaming && latest.live;
  return (
    <div className="chat">
      <Setup
        workflow={workflow}
        chat={chat}
        trial={trial}
        errors={tried ? inputs.errors : {}}
        open={opened ?? needsSetup}
        onToggle={setOpened}
      />
      <div
        ref={log}
        className="chat-scroll"
        role="log"
        aria-label="Messages"
        aria-busy={streaming}
        tabIndex={0}
      >
        <div className="chat-log">
          <Transcript entries={chat.entries} streaming={streaming} targets={trial.targets} />
          {!chat.entries.length && <Welcome examples={trial.examples} onPick={takeExample} />}
          <Refusal error={sending.error} />
        </div>
      </div>
      <div className="chat-compose">
        <Textarea
          ref={box}
          autoFocus
          aria-label="Message"
          placeholder="Write a message…"
          value={message}
          onChange={(event) => setMessage(event.target.value)}
          onKeyDown={onKeyDown}
        />
        <div className="row">
          <Button
            small
            variant="ghost"
            icon={RotateCcw}
            disabled={streaming || !chat.entries.length}
            onClick={() => (clearChat(workflow), sending.reset())}
          >
            New chat
          </Button>
          <span className="grow" />
          {stoppable && (
            <Button
              small
              icon={CircleStop}
              disabled={cancel.isPending}
              onClick={() => cancel.mutate(stoppable)}
            >
              Stop
            </Button>
          )}
          <Button small variant="primary" icon={ArrowUp} disabled={streaming} onClick={submit}>
            Send
          </Button>
        </div>
      </div>
    </div>
  );
}

/** The latest turn's run, which is also the one drawn on the canvas. */
function useLatestRun(chat: Chat, onRun: TestChatProps["onRun"]) {
  const reply = chat.entries.findLast((entry) => entry.kind === "turn")?.reply;
  const id = reply?.run;
  const runs = useRunTree(id).data;
  const run = id ? runs?.[id] : undefined;
  const overlay = useMemo(() => (run && runs ? overlayOf(run, runs) : null), [run, runs]);
  const light = useEffectEvent(onRun);
  useEffect(() => light(overlay), [overlay]);
  return { id, run, live: !reply?.outcome && id };
}

function useRejoining(id: string, chat: Chat) {
  useQuery({
    queryKey: ["rejoin", id],
    queryFn: () => rejoin(id),
    enabled: Boolean(cutShort(chat)),
    retry: false,
    refetchInterval: 1000,
  });
}

/** Asks, and holds no stream open: a browser has only six connections for all of its tabs. */
function useLateReplies(id: string, { conversation, expectsLate }: Chat) {
  const name = conversation?.name ?? "";
  const { data: found } = useQuery({
    queryKey: ["conversation", id, name],
    queryFn: () =>
      data(api.GET("/api/workflows/{id}/conversations/{name}", { params: { path: { id, name } } })),
    enabled: expectsLate,
    refetchInterval: 1000,
  });
  useEffect(() => found && addLate(id, found.messages), [id, found]);
}

type WelcomeProps = {
  examples: Trial["examples"];
  onPick: (example: Trial["examples"][number]) => void;
};

function Welcome({ examples, onPick }: WelcomeProps) {
  return (
    <div className="chat-welcome">
      <Empty icon={MessagesSquare} title="Try the draft">
        The canvas lights up as it runs. Nothing is simulated: tools act for real.
      </Empty>
      {examples.length > 0 && <p className="caption">From this workflow's tests</p>}
      {examples.map((example, n) => (
        <button key={n} type="button" className="chat-example" onClick={() => onPick(example)}>
          {example.message}
        </button>
      ))}
    </div>
  );
}
