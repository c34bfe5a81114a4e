// An entry of depute.yaml as a form holds it, and the way back.
import type { Data } from "../lib/data";
import { parseObject } from "../lib/json";

/** `stored` is the masked value, which is sent back unless something has been typed over it. */
export type Secret = { stored?: string; typed: string };

export type Form = {
  texts: Record<string, string>;
  key: Secret;
  headers: (Secret & { name: string })[];
  price: { input: string; output: string };
};

export function toForm({ api_key, headers, price, options, ...rest }: Data): Form {
  const { input = "", output = "" } = (price ?? {}) as Data;
  const texts = Object.fromEntries(
    Object.entries(rest).map(([key, value]) => [key, String(value ?? "")]),
  );
  return {
    texts: { ...texts, options: options ? JSON.stringify(options) : "" },
    key: { stored: api_key ? String(api_key) : undefined, typed: "" },
    headers: Object.entries(headers ?? {}).map(([name, value]) => ({
      name,
      stored: String(value),
      typed: "",
    })),
    price: { input: String(input), output: String(output) },
  };
}

/** The entry for depute.yaml. An empty field is left out. */
export function toFields({ texts, key, headers, price }: Form, keys: string[]): Data {
  const secret = ({ stored, typed }: Secret) => typed || (stored ?? "");
  const number = (text = "") =>
    text.trim() && Number.isFinite(Number(text)) ? Number(text) : text;
  const named = headers.filter((header) => header.name.trim() || header.typed);
  const options = keys.includes("options") && texts.options?.trim() && parseObject(texts.options);
  if (options === undefined && texts.options)
    throw new Error('Write Options as a JSON object, such as {"top_p": 0.9}.');
  const special: Data = {
    api_key: secret(key),
    headers: named.length ? Object.fromEntries(named.map((h) => [h.name.trim(), secret(h)])) : "",
    price:
      price.input || price.output
        ? { input: number(price.input), output: number(price.output) }
        : "",
    timeout: number(texts.timeout),
    options: options || "",
  };
  const entries = keys.map((name) => [name, special[name] ?? texts[name]?.trim() ?? ""]);
  return Object.fromEntries(entries.filter(([, value]) => value !== ""));
}
