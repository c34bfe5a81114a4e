// An account number may be too long for a double. It is read, shown and sent with every digit.
import { isData, type Data } from "./data";

/** JSON.parse, but a whole number too long for a double keeps its digits, as a bigint. */
export function parseExactly(text: string): unknown {
  if (!/(^|[:,[])\s*-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value: unknown, context?: { source?: string }) => {
    const digits = context?.source ?? "";
    return /^-?\d+$/.test(digits) && !Number.isSafeInteger(value) ? BigInt(digits) : value;
  });
}

/** The body of a call made with `parseAs: "text"`. */
export async function exactly<T>(call: Promise<{ data?: string }>): Promise<T> {
  return parseExactly((await call).data ?? "") as T;
}

// JSON.stringify would throw on a bigint. A browser that gives `source` above has rawJSON too.
Object.defineProperty(BigInt.prototype, "toJSON", {
  configurable: true,
  value(this: bigint) {
    return (JSON as JSON & { rawJSON(text: string): unknown }).rawJSON(String(this));
  },
});

/** What was typed into a JSON box, if that is an object. An empty box is an empty one. */
export function parseObject(text: string): Data | undefined {
  try {
    const value: unknown = parseExactly(text.trim() || "{}");
    return isData(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
