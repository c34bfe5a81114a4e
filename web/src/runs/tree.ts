/** A run and all below it, as rows for the timeline and as a path for the graph. */
import type { Schemas } from "../api/client";
import type { NodeRun, RunOverlay } from "../graph/types";
import { duration, type Usage } from "./format";

export type Step = Schemas["Step"] & {
  key: string;
  node: string;
  kind: string;
  started_at: number;
};
export type Run = Omit<Required<Schemas["Run"]>, "steps"> & { steps: Step[] };
/** By id. It holds the jobs that were started too. */
export type Runs = Record<string, Run>;
export type State = Run["status"];

export type Row = {
  id: string;
  level: number;
  parent?: Row;
  children: Row[];
  run: Run;
  /** Left out on the row that heads a run. */
  step?: Step;
  state: State;
  start: number;
  end?: number;
  usage?: Usage;
};

/** A child's id is `root-hash`. A job is a root itself. */
export function rootOf(id: string): string {
  return id.split("-")[0]!;
}

export function isJob(run: Pick<Run, "id" | "parent">): boolean {
  return run.parent !== null && rootOf(run.id) === run.id;
}

export function isOver(run: Pick<Run, "status">): boolean {
  return run.status !== "running" && run.status !== "waiting";
}

export function stateOf(step: Step, run: Run): State {
  if (step.ok !== undefined) {
    return step.ok ? "completed" : step.reason === "cancelled" ? "cancelled" : "failed";
  }
  if (isOver(run)) return "cancelled";
  return step.task ? "waiting" : run.status;
}

export function buildRows(runs: Runs, run: Run, parent?: Row): Row {
  const head: Row = {
    id: run.id,
    level: parent ? parent.level + 1 : 0,
    parent,
    children: [],
    run,
    state: run.status,
    start: run.started_at,
    end: run.ended_at ?? undefined,
    usage: run.usage,
  };
  const byKey = new Map<string, Row>();
  for (const step of run.steps) {
    if (step.kind === "trigger") continue;
    const holder = holderOf(step.key, byKey) ?? head;
    const row: Row = {
      id: `${run.id}/${step.key}`,
      level: holder.level + 1,
      parent: holder,
      children: [],
      run,
      step,
      state: stateOf(step, run),
      start: step.started_at,
      end: step.latency_ms === undefined ? head.end : step.started_at + step.latency_ms / 1000,
    };
    byKey.set(step.key, row);
    holder.children.push(row);
    const child = step.child_run ? runs[step.child_run] : undefined;
    if (child) row.children.push(buildRows(runs, child, row));
    // A job has a budget of its own, so its parent's totals leave it out.
    const used = child && !isJob(child) ? child.usage : step.usage;
    for (let above = row; used && above !== head; above = above.parent!) {
      above.usage = sum(above.usage, used);
    }
  }
  return head;
}

/** A step inside another extends that one's key with "/…". */
function holderOf(key: string, byKey: Map<string, Row>): Row | undefined {
  for (let cut = key.lastIndexOf("/"); cut > 0; cut = key.lastIndexOf("/", cut - 1)) {
    const found = byKey.get(key.slice(0, cut));
    if (found) return found;
  }
}

function sum(a: Usage | undefined, b: Usage): Usage {
  if (!a) return b;
  return {
    model_calls: a.model_calls + b.model_calls,
    input_tokens: a.input_tokens + b.input_tokens,
    output_tokens: a.output_tokens + b.output_tokens,
    cost: a.cost === null && b.cost === null ? null : (a.cost ?? 0) + (b.cost ?? 0),
  };
}

export function flatten(row: Row, closed?: ReadonlySet<string>, rows: Row[] = []): Row[] {
  rows.push(row);
  if (!closed?.has(row.id)) for (const child of row.children) flatten(child, closed, rows);
  return rows;
}

export function latestVisit(rows: Row[], run: Run, node: string) {
  return rows.findLast(
    (row) => row.run === run && row.step?.node === node && row.parent?.step?.node !== node,
  );
}

export function timeOf(run: Run): string {
  return elapsed({ start: run.started_at, end: run.ended_at ?? undefined });
}

export function elapsed(row: Pick<Row, "start" | "end">): string {
  return row.end === undefined ? "" : duration((row.end - row.start) * 1000);
}

const NODE_STATUS: Record<State, NodeRun["status"]> = {
  running: "running",
  waiting: "waiting",
  completed: "done",
  failed: "failed",
  cancelled: "failed",
};

export function overlayOf(run: Run, runs: Runs): RunOverlay {
  const nodes = new Map<string, NodeRun>();
  const agents = new Set(run.steps.filter((s) => s.kind === "agent").map((s) => s.node));
  // Model calls, tasks and an agent's own tools are parts of a node's visit.
  const visits = run.steps.filter((s) => !s.task && (s.kind === "agent" || !agents.has(s.node)));
  for (const step of visits) {
    const child = step.child_run ? runs[step.child_run] : undefined;
    const status = NODE_STATUS[stateOf(step, run)];
    nodes.set(step.node, { status, branch: step.branch, detail: detailOf(step, child) });
  }
  return { run: run.id, nodes: Object.fromEntries(nodes), path: visits.map((step) => step.node) };
}

function detailOf(step: Step, child: Run | undefined): string | undefined {
  if (child && !isOver(child)) return `at ${child.steps.at(-1)?.node ?? "the start"}`;
  return step.latency_ms && step.latency_ms >= 1 ? duration(step.latency_ms) : undefined;
}

/** The steps at which this run, or one below it, waits for a person. */
export function openTasks(run: Run, runs: Runs): Step[] {
  return run.steps.flatMap((step) => {
    const child = step.child_run ? runs[step.child_run] : undefined;
    if (child) return openTasks(child, runs);
    return step.task && step.ok === undefined && !isOver(run) ? [step] : [];
  });
}
