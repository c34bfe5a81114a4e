/** Small pieces that the run view, the chat and the inbox all show. */
import "./marks.css";
import {
  ArrowUpRight,
  Ban,
  CircleCheck,
  CircleX,
  Hourglass,
  LoaderCircle,
  type LucideIcon,
} from "lucide-react";
import { useEffect, useState } from "react";
import { Link } from "react-router";
import { useMayOpen } from "../api/me";
import { Badge, cx, type Tone } from "../ui";
import { relative } from "./format";
import type { State, Step } from "./tree";
import { Value } from "./Value";

export const STATES: Record<State, { label: string; tone: Tone; icon: LucideIcon }> = {
  running: { label: "Running", tone: "accent", icon: LoaderCircle },
  waiting: { label: "Waiting", tone: "warn", icon: Hourglass },
  completed: { label: "Completed", tone: "ok", icon: CircleCheck },
  failed: { label: "Failed", tone: "danger", icon: CircleX },
  cancelled: { label: "Cancelled", tone: "neutral", icon: Ban },
};

export function StateIcon({ state }: { state: State }) {
  const { label, tone, icon: Icon } = STATES[state];
  const names = cx("state-icon", tone, state === "running" && "spin");
  return <Icon className={names} role="img" aria-label={label} />;
}

export function StateBadge({ state }: { state: State }) {
  const { label, tone, icon: Icon } = STATES[state];
  return (
    <Badge tone={tone}>
      <Icon className={cx(state === "running" && "spin")} />
      {label}
    </Badge>
  );
}

export function BranchPill({ branch }: { branch: string }) {
  return (
    <span className="branch-pill truncate" title={branch}>
      → {branch}
    </span>
  );
}

/** The time in seconds, read again every `ms` unless that is false. */
export function useNow(ms: number | false): number {
  const [now, setNow] = useState(() => Date.now() / 1000);
  useEffect(() => {
    if (ms === false) return;
    const timer = setInterval(() => setNow(Date.now() / 1000), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return now;
}

export function When({ at }: { at: number }) {
  const now = useNow(5000);
  const date = new Date(at * 1000);
  return (
    <time dateTime={date.toISOString()} title={date.toLocaleString()}>
      {relative(at, now)}
    </time>
  );
}

/** A tool's payload. Where a model called the tool, the fields that it did not fill are marked. */
export function Payload({ step }: { step: Step }) {
  const mark = (
    <span className="badge neutral" title="Set by the workflow. The model never sees this field.">
      hidden
    </span>
  );
  const hidden = step.key.includes("/") ? (step.hidden ?? []) : [];
  return <Value value={step.input} marks={Object.fromEntries(hidden.map((key) => [key, mark]))} />;
}

export function Onward({ to, children }: { to: string; children: string }) {
  if (!useMayOpen()(to)) return null;
  return (
    <Link to={to} className="button small">
      {children}
      <ArrowUpRight />
    </Link>
  );
}
