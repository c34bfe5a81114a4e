import { useWorkflowName } from "../api/queries";
import { plural } from "../lib/words";
import { Note } from "../ui";
import { cost, runPath, versionName, type Usage } from "./format";
import { BranchPill, Onward, Payload, StateBadge } from "./marks";
import { nameOf, RowIcon } from "./TimelineRow";
import { elapsed, type Row, type Run, type Step } from "./tree";
import { Labelled, Value } from "./Value";

/** What went into one step or run, and what came out. */
export function Inspector({ row }: { row: Row }) {
  const workflowName = useWorkflowName();
  const { run, step } = row;
  const child = step ? step.child_run : row.parent && run.id;
  const name = step ? nameOf(step) : workflowName(run.workflow);
  const error = step ? step.error : run.error;
  const facts = [step ? step.kind : versionName(run.version), elapsed(row)];
  return (
    <section className="card inspector" aria-label="Details" tabIndex={0}>
      <header>
        <div className="row">
          <RowIcon row={row} />
          <h2 className="truncate" title={name}>
            {name}
          </h2>
          <StateBadge state={row.state} />
        </div>
        {[facts, usageOf(row.usage)].map((line, n) => (
          <p key={n} className="muted small">
            {line.filter(Boolean).join(" · ")}
          </p>
        ))}
      </header>
      {child && <Onward to={runPath(child)}>Open child run</Onward>}
      {step?.task && step.name !== "ask" && <Onward to={`/inbox/${step.task}`}>Open task</Onward>}
      {error && (step || row.parent) && <Note tone="danger">{error}</Note>}
      {step ? <StepDetails step={step} /> : <RunDetails run={run} isChild={Boolean(row.parent)} />}
    </section>
  );
}

function usageOf(usage: Usage | undefined): string[] {
  if (!usage?.model_calls) return [];
  const [sent, made] = [usage.input_tokens, usage.output_tokens].map((n) => n.toLocaleString());
  return [plural(usage.model_calls, "model call"), `${sent} tokens in, ${made} out`, cost(usage)];
}

function Shown({ label, value }: { label: string; value: unknown }) {
  const isEmpty =
    value == null || (typeof value === "object" ? !Object.keys(value).length : value === "");
  return isEmpty ? null : (
    <Labelled label={label}>
      <Value value={value} />
    </Labelled>
  );
}

function StepDetails({ step }: { step: Step }) {
  return (
    <>
      {step.branch && (
        <p className="row">
          Took the branch <BranchPill branch={step.branch} />
        </p>
      )}
      {step.input && (
        <Labelled label="Input">
          <Payload step={step} />
        </Labelled>
      )}
      <Shown label={step.task ? "Answer" : "Output"} value={step.output} />
      {step.calls?.map((call, n) => (
        <Labelled key={n} label={`Calls ${call.name}`}>
          <Value value={call.arguments} />
        </Labelled>
      ))}
      <Shown label="The child's variables" value={step.result?.variables} />
    </>
  );
}

/** The page itself shows the message and the reply of the run that it is about. */
function RunDetails({ run, isChild }: { run: Run; isChild: boolean }) {
  const about = { id: run.id, exit_reason: run.exit_reason, conversation: run.conversation };
  return (
    <>
      {isChild && <Shown label="Message" value={run.message} />}
      <Shown label="Input" value={run.input} />
      {isChild && <Shown label="Reply" value={run.reply} />}
      <Shown label="Variables" value={run.variables} />
      <Shown label="Run" value={Object.fromEntries(Object.entries(about).filter(([, v]) => v))} />
    </>
  );
}
