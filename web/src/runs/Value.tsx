import "./value.css";
import { useState, type ReactNode } from "react";
import { plural } from "../lib/words";
import { cx, TextButton } from "../ui";
import { columnsOf, isObject, unwrap } from "./values";

const ITEMS_SHOWN = 20;
const CHARACTERS_SHOWN = 1500;
const LEVELS_OPEN = 5;

type Props = {
  value: unknown;
  /** Everything, with nothing folded or decoded: what a person approves is what they saw. */
  whole?: boolean;
  /** A mark to put after the top-level keys that have one. */
  marks?: Record<string, ReactNode>;
  depth?: number;
};

/** Any JSON value as something to read: records as fields, rows as a table, text as text. */
export function Value({ value: given, whole = false, marks, depth = 0 }: Props) {
  const [expanded, setExpanded] = useState(false);
  const value = whole ? given : unwrap(given);
  const more = (label: string) => (
    <TextButton onClick={() => setExpanded(true)}>{label}</TextButton>
  );

  if (typeof value === "string" && value) {
    const cut = !whole && !expanded && value.length > CHARACTERS_SHOWN;
    return (
      <span className="value-text">
        {cut ? `${value.slice(0, CHARACTERS_SHOWN)}… ` : value}
        {cut && more(`Show all ${plural(value.length, "character")}`)}
      </span>
    );
  }
  if (value === "") return <span className="value-none">empty text</span>;
  if (!isObject(value)) return <span className="value-literal">{String(value ?? null)}</span>;

  const entries = Object.entries(value);
  const isList = Array.isArray(value);
  if (!entries.length)
    return <span className="value-none">{isList ? "no items" : "no fields"}</span>;

  const limit = whole || expanded ? Infinity : depth < LEVELS_OPEN ? ITEMS_SHOWN : 0;
  const shown = entries.slice(0, limit);
  const below = { whole, depth: expanded ? 1 : depth + 1 };
  const columns = limit > 0 && !whole && columnsOf(value);
  if (isList && entries.length === 1 && isObject(value[0]) && !whole && limit > 0) {
    return <Value value={value[0]} {...below} />;
  }
  return (
    <div className="value">
      {columns ? (
        <Table columns={columns} rows={shown.map(([, row]) => row as Record<string, unknown>)} />
      ) : (
        <dl className={cx("value-fields", isList && "list")}>
          {shown.map(([key, item]) => (
            <div key={key} className={cx(!isList && isNested(item, whole) && "nested")}>
              <dt>{isList ? Number(key) + 1 : key}</dt>
              <dd>
                <Value value={item} {...below} />
                {marks && Object.hasOwn(marks, key) && marks[key]}
              </dd>
            </div>
          ))}
        </dl>
      )}
      {shown.length < entries.length &&
        more(`Show all ${plural(entries.length, isList ? "item" : "field")}`)}
    </div>
  );
}

function isNested(value: unknown, whole: boolean) {
  const inner = whole ? value : unwrap(value);
  return isObject(inner) && Object.keys(inner).length > 0;
}

function Table({ columns, rows }: { columns: string[]; rows: Record<string, unknown>[] }) {
  return (
    <div className="value-table" role="group" aria-label="Rows" tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column}>{column}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, n) => (
            <tr key={n}>
              {columns.map((column) => (
                <td key={column}>
                  <Value value={row[column]} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Labelled({ label, children }: { label: string; children: ReactNode }) {
  return (
    <div className="value-block">
      <div className="caption" aria-hidden>
        {label}
      </div>
      <div className="value-box" role="group" aria-label={label}>
        {children}
      </div>
    </div>
  );
}
