import { ChevronRight } from "lucide-react";
import {
  useEffect,
  useMemo,
  useRef,
  useState,
  type CSSProperties,
  type KeyboardEvent,
} from "react";
import { useNavigate } from "react-router";
import { useWorkflowName } from "../api/queries";
import { cx } from "../ui";
import { cost, runPath, tokens } from "./format";
import { useNow } from "./marks";
import { Bar, Label, nameOf } from "./TimelineRow";
import { elapsed, flatten, type Row } from "./tree";

const ROW_HEIGHT = 30;
const PAGE = 10; // only a window's worth of rows is drawn, with a page to spare at each end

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
