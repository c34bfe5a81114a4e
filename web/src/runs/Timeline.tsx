import {
  ArrowUpRight,
  Bot,
  ChevronRight,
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
import {
  useEffect,
  useMemo,
  useRef,
  useState,
  type CSSProperties,
  type KeyboardEvent,
} from "react";
import { Link, useNavigate } from "react-router";
import { Badge, cx } from "../ui";
import { cost, runPath, tokens, versionName } from "./format";
import { BranchPill, StateIcon, STATES, useNow } from "./marks";
import { useWorkflowName } from "./queries";
import { elapsed, flatten, isJob, type Row, type Step } from "./tree";
import { excerpt } from "./values";

const ROW_HEIGHT = 30;
const PAGE = 10; // only a window's worth of rows is drawn, with a page to spare at each end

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

type Props = { head: Row; selected: Row; onSelect: (row: Row) => void };

export function Timeline({ head, selected, onSelect }: Props) {
  const [closed, setClosed] = useState<ReadonlySet<string>>(new Set());
  const [page, setPage] = useState(0);
  const scroller = useRef<HTMLDivElement>(null);
  const navigate = useNavigate();
  const workflowName = useWorkflowName();
  const rows = useMemo(() => flatten(head, closed), [head, closed]);
  const live = rows.some((row) => row.state === "running");
  const now = useNow(live && 200);
  const last = rows.reduce((latest, row) => Math.max(latest, row.end ?? row.start), live ? now : 0);
  // A wait has no end yet, so it gets some room to stretch into.
  const room = rows.some((row) => row.state === "waiting") ? 1.5 : 1;
  const span = { start: head.start, end: head.start + Math.max(last - head.start, 0.001) * room };
  const priced = rows.some((row) => row.usage?.cost != null);
  const index = rows.indexOf(selected);

  useEffect(() => {
    const box = scroller.current;
    if (!box || index < 0) return;
    const top = index * ROW_HEIGHT;
    box.scrollTop = Math.max(Math.min(box.scrollTop, top), top + ROW_HEIGHT - box.clientHeight);
  }, [index]);

  function toggle(row: Row) {
    const next = new Set(closed);
    if (!next.delete(row.id)) next.add(row.id);
    setClosed(next);
  }

  function onKeyDown(event: KeyboardEvent) {
    const go = (row: Row | undefined) => row && onSelect(row);
    const isOpen = selected.children.length > 0 && !closed.has(selected.id);
    const child = selected.step ? selected.step.child_run : selected.run.id;
    const action = {
      ArrowDown: () => go(rows[index + 1]),
      ArrowUp: () => go(rows[index - 1]),
      Home: () => go(rows[0]),
      End: () => go(rows.at(-1)),
      ArrowLeft: () => (isOpen ? toggle(selected) : go(selected.parent)),
      ArrowRight: () => (closed.has(selected.id) ? toggle(selected) : go(selected.children[0])),
      Enter: () => child && child !== head.id && navigate(runPath(child)),
    }[event.key];
    if (!action || event.altKey || event.metaKey) return;
    event.preventDefault();
    void action();
  }

  const count = Math.ceil(Math.max(innerHeight, screen.height) / ROW_HEIGHT) + 3 * PAGE;
  const first = Math.max(0, Math.min((page - 1) * PAGE, rows.length - count));
  const drawn = rows.slice(first, first + count);
  return (
    <div className={cx("card timeline", priced && "priced")}>
      <div className="timeline-head caption" aria-hidden>
        <span>Step</span>
        <span className="figure">Tokens</span>
        {priced && <span className="figure">Cost</span>}
        <span className="figure">Time</span>
      </div>
      <div
        ref={scroller}
        className="timeline-rows"
        role="tree"
        aria-label="Timeline"
        aria-activedescendant={drawn.includes(selected) ? `row-${index}` : undefined}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onScroll={(event) => setPage(Math.floor(event.currentTarget.scrollTop / ROW_HEIGHT / PAGE))}
      >
        <div style={{ height: rows.length * ROW_HEIGHT, paddingTop: first * ROW_HEIGHT }}>
          {drawn.map((row, n) => (
            <div
              key={row.id}
              id={`row-${first + n}`}
              className={cx("timeline-row", !row.step && "heads-run")}
              style={{ "--level": row.level, height: ROW_HEIGHT } as CSSProperties}
              role="treeitem"
              aria-level={row.level + 1}
              aria-selected={row === selected}
              aria-expanded={row.children.length ? !closed.has(row.id) : undefined}
              onClick={() => onSelect(row)}
            >
              <span className="timeline-label">
                <span className="timeline-fold" onClick={() => toggle(row)}>
                  {row.children.length > 0 && <ChevronRight />}
                </span>
                <Label
                  row={row}
                  name={row.step ? nameOf(row.step) : workflowName(row.run.workflow)}
                />
              </span>
              <span className="figure">{tokens(row.usage)}</span>
              {priced && <span className="figure">{cost(row.usage)}</span>}
              <span className="figure">{elapsed(row)}</span>
              <Bar row={row} span={span} />
            </div>
          ))}
        </div>
      </div>
    </div>
  );
}

function Label({ row, name }: { row: Row; name: string }) {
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

function Bar({ row, span }: { row: Row; span: { start: number; end: number } }) {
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
