import { parseExactly } from "../lib/json";

/** Forms for declared fields: a workflow's inputs, and a handoff's outputs. */

export type Declared = {
  type?: string;
  description?: string;
  enum?: unknown[];
  default?: unknown;
  required?: boolean;
  items?: unknown;
  properties?: unknown;
};
export type Fields = Record<string, Declared>;
/** What was typed or chosen, by field. A choice is held as JSON. */
export type Typed = Record<string, string>;

export function isRequired(field: Declared): boolean {
  return field.required !== false && !("default" in field);
}

export function choicesOf(field: Declared): [json: string, label: string][] | undefined {
  if (field.enum?.length)
    return field.enum.map((choice) => [JSON.stringify(choice), String(choice)]);
  if (field.type === "boolean")
    return [
      ["true", "Yes"],
      ["false", "No"],
    ];
}

export function takesJson(field: Declared): boolean {
  return (
    field.type === "array" || field.type === "object" || Boolean(field.items ?? field.properties)
  );
}

/** Numbers stay text here: the server converts them, with every digit. */
export function readFields(fields: Fields, typed: Typed) {
  const values: Record<string, unknown> = {};
  const errors: Typed = {};
  for (const [name, field] of Object.entries(fields)) {
    const text = typed[name] ?? "";
    if (!text.trim()) {
      if (isRequired(field)) errors[name] = "Fill this in.";
      continue;
    }
    try {
      values[name] = choicesOf(field) || takesJson(field) ? parseExactly(text) : text;
    } catch {
      errors[name] = 'Write this as JSON, such as ["a", "b"] or {"a": 1}.';
    }
  }
  return { values, errors, ok: Object.keys(errors).length === 0 };
}
