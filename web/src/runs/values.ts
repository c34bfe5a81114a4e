import { isData } from "../lib/data";
import { parseExactly } from "../lib/json";

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

/** Text that holds a JSON object or list, however often it was encoded, as that structure. */
export function unwrap(value: unknown): unknown {
  let inner = value;
  while (typeof inner === "string" && /^\s*[[{"]/.test(inner)) {
    try {
      inner = parseExactly(inner);
    } catch {
      break;
    }
  }
  return isObject(inner) ? inner : value;
}

const EXCERPT = 140;

/** The start of a value on one line, as in `customer.id: c1, total: 4`. */
export function excerpt(value: unknown, path: string[] = []): string {
  const inner = unwrap(value);
  if (!isObject(inner) || path.length > 2) {
    const text = isObject(inner) ? "…" : String(inner).slice(0, EXCERPT).replace(/\s+/g, " ");
    return path.length ? `${path.join(".")}: ${text}` : text;
  }
  const parts = Object.entries(inner)
    .slice(0, 6)
    .map(([key, item]) => excerpt(item, [...path, key]));
  return parts.filter(Boolean).join(", ").slice(0, EXCERPT);
}

/** The shared keys of a list of flat records, which read best as a table. */
export function columnsOf(value: unknown): string[] | undefined {
  if (!Array.isArray(value) || value.length < 2 || !isObject(value[0])) return;
  const keys = Object.keys(value[0]);
  const fits = (row: unknown) =>
    isData(row) &&
    Object.keys(row).length === keys.length &&
    keys.every((key) => Object.hasOwn(row, key) && !isObject(unwrap(row[key])));
  return keys.length && value.every(fits) ? keys : undefined;
}
