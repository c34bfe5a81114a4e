import { Link } from "react-router";
import { cost, runPath, tokens } from "../runs/format";
import { StateIcon } from "../runs/marks";
import { useRunTree } from "../runs/queries";
import { isOver, timeOf, type Run } from "../runs/tree";
import { Labelled, Value } from "../runs/Value";
import { excerpt } from "../runs/values";
import { WaitingFor } from "../runs/WaitingFor";
import { Note } from "../ui";
import { Bubble } from "../ui/Bubble";
import { textOf } from "./events";
import type { Entry, Late, Turn } from "./store";
import { ToolPanel } from "./ToolPanel";

type Props = { entries: Entry[]; streaming: boolean; targets: Record<string, string> };

export function Transcript({ entries, streaming, targets }: Props) {
  const turns = entries.filter((entry) => entry.kind === "turn");
  return entries.map((entry, n) => {
    if (entry.kind === "late") return <LateReply key={n} late={entry} />;
    if (entry.kind === "divider") {
      return (
        <p key={n} className="chat-divider caption">
          {entry.text}
        </p>
      );
    }
    // An answer to the agent's question goes on with the same run, whose details show once.
    const isLatest = turns.findLast((turn) => turn.reply.run === entry.reply.run) === entry;
    const live = streaming && entry === turns.at(-1) && !entry.reply.outcome;
    return <TurnView key={n} turn={entry} live={live} detailed={isLatest} targets={targets} />;
  });
}

type TurnProps = { turn: Turn; live: boolean; detailed: boolean; targets: Props["targets"] };

function TurnView({ turn: { message, input, reply }, live, detailed, targets }: TurnProps) {
  const { data: runs = {}, error } = useRunTree(reply.run);
  const run = detailed && reply.run ? runs[reply.run] : undefined;
  const text = textOf(reply);
  const lost = !live && !reply.outcome && (error || !reply.run);
  const working = !reply.outcome && !lost;
  return (
    <>
      <Bubble role="user" text={message || excerpt(input) || "Run"} />
      {run && <ToolPanel run={run} runs={runs} targets={targets} />}
      {text && <Bubble role="assistant" text={text} />}
      {working && !text && (
        <p className="row muted">
          <StateIcon state="running" /> Working…
        </p>
      )}
      {lost && (
        <Note tone="warn">
          The reply did not arrive. {error?.message ?? "Look for its run under Runs."}
        </Note>
      )}
      {run && <WaitingFor run={run} runs={runs} />}
      {run && !working && <Ending run={run} />}
    </>
  );
}

function Ending({ run }: { run: Run }) {
  const facts = [timeOf(run), tokens(run.usage) && `${tokens(run.usage)} tokens`, cost(run.usage)];
  const silent = run.status === "completed" && !run.reply;
  return (
    <>
      {run.status === "failed" && <Note tone="danger">{run.error ?? "The run failed."}</Note>}
      {run.status === "cancelled" && <Note>Stopped.</Note>}
      {silent && <Note>The run ended with no reply.</Note>}
      {silent && Object.keys(run.variables).length > 0 && (
        <Labelled label="Variables">
          <Value value={run.variables} />
        </Labelled>
      )}
      <p className="chat-facts dotted">
        {isOver(run) && facts.filter(Boolean).map((fact) => <span key={fact}>{fact}</span>)}
        <Link to={runPath(run.id)}>View run</Link>
      </p>
    </>
  );
}

function LateReply({ late }: { late: Late }) {
  return (
    <>
      <Bubble role="assistant" text={late.text} />
      <p className="chat-facts dotted">
        <span>Late reply</span>
        <Link to={runPath(late.run)}>View run</Link>
      </p>
    </>
  );
}
