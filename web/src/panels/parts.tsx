// Pieces that several forms are made of.
import { ChevronRight, Trash2 } from "lucide-react";
import { useId, useState, type ReactNode } from "react";
import { Button, cx } from "../ui";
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
