// Pieces that several forms are made of.
import { ChevronRight, Trash2 } from "lucide-react";
import { useId, useState, type ComponentProps, type ReactNode } from "react";
import { parseExactly } from "../api/json";
import { Button, cx, Field, Input } from "../ui";
import { useField, useForm } from "./form";

export function Section({
  title,
  hint,
  children,
}: {
  title: string;
  hint?: string;
  children: ReactNode;
}) {
  const id = useId();
  return (
    <section className="panel-section stack tight" aria-labelledby={id}>
      <div>
        <h3 id={id}>{title}</h3>
        {hint && <p className="field-hint">{hint}</p>}
      </div>
      {children}
    </section>
  );
}

/** `forced` opens it, as when a field inside has a problem. It never closes by itself. */
export function Folded({
  title,
  forced,
  children,
}: {
  title: string;
  forced?: boolean;
  children: ReactNode;
}) {
  const [open, setOpen] = useState(false);
  const [seen, setSeen] = useState<boolean | undefined>(false);
  if (forced !== seen) {
    setSeen(forced);
    if (forced) setOpen(true);
  }
  return (
    <section className="panel-section stack">
      <button type="button" className="fold" aria-expanded={open} onClick={() => setOpen(!open)}>
        <ChevronRight />
        {title}
      </button>
      {open && children}
    </section>
  );
}

type ItemProps = {
  title: string;
  marked?: boolean;
  tools?: ReactNode;
  onRemove: () => void;
  children: ReactNode;
};

export function Item({ title, marked, tools, onRemove, children }: ItemProps) {
  return (
    <div className={cx("item stack tight", marked && "marked")} role="group" aria-label={title}>
      <div className="item-head">
        <h4 className="grow">{title}</h4>
        {tools}
        <Button small variant="ghost" icon={Trash2} onClick={onRemove}>
          Remove
        </Button>
      </div>
      {children}
    </div>
  );
}

export function Counter({ name }: { name: string }) {
  const limit = useForm().card.kind?.limits[name];
  const length = [...useField(name).text].length;
  if (!limit) return null;
  return (
    <span className={cx("counter", length > limit && "over")}>
      {length}/{limit}
    </span>
  );
}

type ChoiceProps<T> = {
  label: string;
  options: Record<string, string>;
  value: T;
  onChange: (value: T) => void;
};

export function Segmented<T extends string>({ label, options, value, onChange }: ChoiceProps<T>) {
  const name = useId();
  return (
    <div className="segmented" role="radiogroup" aria-label={label}>
      {Object.entries(options).map(([option, text]) => (
        <label key={option}>
          <input
            type="radio"
            name={name}
            checked={option === value}
            onChange={() => onChange(option as T)}
          />
          {text}
        </label>
      ))}
    </div>
  );
}

export type Notation = {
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
