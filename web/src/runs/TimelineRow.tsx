// What one row of the timeline shows.
import {
  ArrowUpRight,
  Bot,
  Circle,
  Flag,
  Hand,
  Sparkles,
  Split,
  UserRound,
  Variable,
  Workflow,
  Wrench,
  Zap,
  type LucideIcon,
} from "lucide-react";
import { Link } from "react-router";
import { Badge, cx } from "../ui";
import { runPath, versionName } from "./format";
import { BranchPill, StateIcon, STATES } from "./marks";
import { isJob, type Row, type Step } from "./tree";
import { excerpt } from "./values";

const ICONS: Record<string, LucideIcon> = {
  run: Workflow,
  call: Zap,
  agent: Bot,
  model: Sparkles,
  tool: Wrench,
  condition: Split,
  set: Variable,
  end: Flag,
  handoff: Hand,
  task: UserRound,
};

export function RowIcon({ row: { step } }: { row: Row }) {
  const Icon = ICONS[step?.child_run ? "call" : (step?.kind ?? "run")] ?? Circle;
  return <Icon className="timeline-icon" />;
}

export function nameOf(step: Step): string {
  return step.model || step.name || step.node;
}

function summaryOf(step: Step): string {
  if (step.error) return step.error;
  if (step.calls) return `calls ${step.calls.map((call) => call.name).join(", ")}`;
  if (step.kind === "agent") return "";
  const answer = step.task && (step.output as { decision: string; by: string } | undefined);
  if (answer) return [answer.decision, answer.by].filter(Boolean).join(" · ");
  if (step.task) return "";
  return excerpt(step.input ?? step.output ?? "");
}

export function Label({ row, name }: { row: Row; name: string }) {
  const { run, step, state } = row;
  return (
    <>
      <RowIcon row={row} />
      <span className="timeline-name truncate" title={name}>
        {name}
      </span>
      {!step && <span className="muted small">{versionName(run.version)}</span>}
      {!step && isJob(run) && <Badge>job</Badge>}
      {(!step || state !== "completed") && <StateIcon state={state} />}
      {step?.branch && <BranchPill branch={step.branch} />}
      {step?.effect && step.ok && (
        <span className="badge warn" title="It changed something outside Depute">
          effect
        </span>
      )}
      {step && (
        <span className={cx("timeline-summary truncate", state === "failed" && "failed")}>
          {summaryOf(step)}
        </span>
      )}
      {!step && row.parent && (
        <Link
          to={runPath(run.id)}
          className="timeline-open"
          aria-label={`Open the run of ${name}`}
          title="Open this run on its own page"
          tabIndex={-1}
          onClick={(event) => event.stopPropagation()}
        >
          <ArrowUpRight />
        </Link>
      )}
    </>
  );
}

export function Bar({ row, span }: { row: Row; span: { start: number; end: number } }) {
  const share = (seconds: number) => `${(100 * seconds) / (span.end - span.start)}%`;
  const place = {
    left: share(row.start - span.start),
    width: share((row.end ?? span.end) - row.start),
  };
  const settled = row.step?.task ? "warn" : "accent";
  const tone = row.state === "completed" ? settled : STATES[row.state].tone;
  return (
    <span className="timeline-track">
      <span
        className={cx("timeline-bar", tone, row.children.length > 0 && "holds")}
        style={place}
      />
    </span>
  );
}
