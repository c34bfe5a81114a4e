import { useState, type ReactNode } from "react";
import { asText } from "../lib/data";
import { Field, Options, Select, Textarea } from "../ui";
import { essence, type Shape } from "./form";
import { JSON_VALUE, NUMBER, ParsedField } from "./ParsedField";

const TYPES = { string: "Text", number: "Number", boolean: "True or false", json: "JSON" };
type Type = keyof typeof TYPES;

function typeOf(value: unknown): Type {
  if (typeof value === "bigint") return "number";
  return (typeof value) in TYPES ? (typeof value as Type) : "json";
}

/** A value of the declared type, to start from. */
export function blankOf(declared: Shape = {}): unknown {
  const shape = essence(declared);
  const blanks: Record<string, unknown> = {
    number: 0,
    integer: 0,
    boolean: false,
    array: [],
    object: {},
  };
  return shape.default ?? shape.enum?.[0] ?? blanks[shape.type ?? ""] ?? "";
}

function asNumber(value: unknown) {
  try {
    return NUMBER.read(asText(value)) ?? 0;
  } catch {
    return 0;
  }
}

function converted(value: unknown, type: Type) {
  if (type === "string") return asText(value);
  if (type === "number") return asNumber(value);
  return type === "boolean" ? value === true || value === "true" : value;
}

type Props = {
  label: string;
  value: unknown;
  shape?: Shape;
  error?: string;
  onChange: (value: unknown) => void;
};

/** Any JSON value. Its type is chosen and never guessed, so the text "007" stays text. */
export function ValueField({ label, value, shape, error, onChange }: Props) {
  const [asJson, setAsJson] = useState(false);
  const type = asJson ? "json" : typeOf(value);
  const choices = shape?.enum ?? (type === "boolean" ? [true, false] : undefined);
  const aside: ReactNode = !shape?.enum && (
    <select
      className="quiet-select"
      aria-label="Type of value"
      value={type}
      onChange={({ target }) => (
        setAsJson(target.value === "json"),
        onChange(converted(value, target.value as Type))
      )}
    >
      <Options of={Object.entries(TYPES)} />
    </select>
  );
  const field = { label, error, aside };
  if (choices) {
    const all = choices.includes(value) ? choices : [value, ...choices];
    return (
      <Field {...field}>
        <Select
          value={all.indexOf(value)}
          onChange={({ target }) => onChange(all[target.selectedIndex])}
        >
          <Options of={all.map((choice, n) => [n, asText(choice)])} />
        </Select>
      </Field>
    );
  }
  if (type === "string") {
    return (
      <Field {...field}>
        <Textarea
          rows={1}
          value={asText(value)}
          onChange={({ target }) => onChange(target.value)}
        />
      </Field>
    );
  }
  const notation = type === "number" ? NUMBER : JSON_VALUE;
  return (
    <ParsedField
      {...field}
      notation={notation}
      value={value}
      onChange={(read) => read !== undefined && onChange(read)}
    />
  );
}
