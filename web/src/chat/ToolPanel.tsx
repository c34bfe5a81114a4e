import { ChevronRight } from "lucide-react";
import { useState } from "react";
import { useWorkflowName } from "../api/queries";
import { duration, runPath } from "../runs/format";
import { BranchPill, Onward, Payload, StateIcon } from "../runs/marks";
import { stateOf, type Run, type Runs, type Step } from "../runs/tree";
import { Labelled, Value } from "../runs/Value";
import { Note } from "../ui";

const CALLS_SHOWN = 20;

type Props = {
  run: Run;
  runs: Runs;
  /** The workflow that each calling node runs. A refused call has no child to say so. */
  targets: Record<string, string>;
};

/** The tools that one turn called. */
export function ToolPanel({ run, runs, targets }: Props) {
  const calls = run.steps.filter((step) => step.kind === "tool");
  const targetOf = (step: Step) =>
    (step.child_run && runs[step.child_run]?.workflow) ??
    new Map(Object.entries(targets)).get(step.node);
  const groups = {
    "Workflow Tools": calls.filter(targetOf),
    "Other Tools": calls.filter((step) => !targetOf(step)),
  };
  return Object.entries(groups).map(
    ([title, steps]) =>
      steps.length > 0 && (
        <div key={title} className="chat-tools" role="group" aria-label={title}>
          <h3 className="caption">{title}</h3>
          {steps.slice(0, CALLS_SHOWN).map((step) => (
            <Call key={step.key} step={step} run={run} runs={runs} target={targetOf(step)} />
          ))}
          {steps.length > CALLS_SHOWN && (
            <p className="caption">and {steps.length - CALLS_SHOWN} more, in the run</p>
          )}
        </div>
      ),
  );
}

function Call({ step, run, runs, target }: { step: Step; run: Run; runs: Runs; target?: string }) {
  const workflowName = useWorkflowName();
  const [open, setOpen] = useState(false);
  const child = step.child_run ? runs[step.child_run] : undefined;
  const branches = [...new Set(child?.steps.flatMap((each) => each.branch ?? []))];
  return (
    <details className="chat-call" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span className="row">
          <StateIcon state={step.ok && child ? child.status : stateOf(step, run)} />
          <code className="truncate grow">{step.name}</code>
          <span className="muted small figure">
            {step.latency_ms !== undefined && duration(step.latency_ms)}
          </span>
          <ChevronRight className="chat-chevron" />
        </span>
        {target && (
          <span className="chat-target">
            <span className="muted small truncate">{workflowName(target)}</span>
            {branches.map((branch) => (
              <BranchPill key={branch} branch={branch} />
            ))}
          </span>
        )}
      </summary>
      {open && (
        <div className="stack tight">
          <Labelled label="Input">
            <Payload step={step} />
          </Labelled>
          {step.error && <Note tone="danger">{step.error}</Note>}
          {step.ok && (
            <Labelled label="Output">
              <Value value={step.output} />
            </Labelled>
          )}
          {step.child_run && (
            <div>
              <Onward to={runPath(step.child_run)}>Open child run</Onward>
            </div>
          )}
        </div>
      )}
    </details>
  );
}
