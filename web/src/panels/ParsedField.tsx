import { useState, type ComponentProps } from "react";
import { asList, asText } from "../lib/data";
import { parseExactly } from "../lib/json";
import { commaList } from "../lib/words";
import { Field, Input } from "../ui";

type Notation = {
  show: (value: unknown) => string;
  read: (text: string) => unknown;
  fault: string;
};

export const NUMBER: Notation = {
  show: (value) => String(value ?? ""),
  read(text) {
    if (!text.trim()) return undefined;
    if (/^-?[1-9]\d{15,}$/.test(text.trim())) return parseExactly(text);
    if (!(Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER)) throw new RangeError();
    return Number(text);
  },
  fault: "This is not a number that can be kept exactly, so it is not saved.",
};

export const JSON_VALUE: Notation = {
  show: (value) => JSON.stringify(value) ?? "",
  read: (text) => (text.trim() ? parseExactly(text) : undefined),
  fault: "This is not JSON yet, so it is not saved.",
};

export const WORDS: Notation = {
  show: (value) => asList(value).map(asText).join(", "),
  read(text) {
    const words = commaList(text);
    return words.length ? words : undefined;
  },
  fault: "",
};

type ParsedProps = Omit<ComponentProps<typeof Field>, "children"> & {
  notation: Notation;
  value: unknown;
  placeholder?: string;
  onChange: (value: unknown) => void;
};

/** Shows what is being typed, and passes it on whenever it reads as a value. */
export function ParsedField({ notation, value, placeholder, onChange, ...field }: ParsedProps) {
  const [typed, setTyped] = useState<{ text: string; bad: boolean }>();
  function type(text: string) {
    let read;
    try {
      read = notation.read(text);
    } catch {
      return setTyped({ text, bad: true });
    }
    setTyped({ text, bad: false });
    onChange(read);
  }
  return (
    <Field {...field} error={typed?.bad ? notation.fault : field.error}>
      <Input
        value={typed?.text ?? notation.show(value)}
        placeholder={placeholder}
        inputMode={notation === NUMBER ? "decimal" : undefined}
        onChange={(event) => type(event.target.value)}
        onBlur={() => !typed?.bad && setTyped(undefined)}
      />
    </Field>
  );
}
