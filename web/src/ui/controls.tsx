import type { LucideIcon } from "lucide-react";
import {
  createContext,
  use,
  useId,
  type ComponentProps,
  type CSSProperties,
  type ReactNode,
} from "react";

export function cx(...names: (string | false | null | undefined)[]) {
  return names.filter(Boolean).join(" ");
}

type ButtonProps = ComponentProps<"button"> & {
  variant?: "primary" | "ghost" | "danger";
  small?: boolean;
  icon?: LucideIcon;
};

export function Button({ variant, small, icon: Icon, className, children, ...rest }: ButtonProps) {
  return (
    <button type="button" className={cx("button", variant, small && "small", className)} {...rest}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, className, ...rest }: ButtonProps & { label: string }) {
  const names = cx("icon", className);
  return <Button variant="ghost" className={names} aria-label={label} title={label} {...rest} />;
}

/** A lesser action, drawn like a link. */
export function TextButton(props: ComponentProps<"button">) {
  return <button type="button" className="text-button" {...props} />;
}

const FieldContext = createContext({});

type FieldProps = {
  label: string;
  hint?: ReactNode;
  error?: ReactNode;
  /** Shown at the end of the label's line, such as a counter. */
  aside?: ReactNode;
  children: ReactNode;
};

/** Labels and describes the Input, Textarea or Select inside it. */
export function Field({ label, hint, error, aside, children }: FieldProps) {
  const id = useId();
  const note = error || hint;
  const control = {
    id,
    "aria-describedby": note ? `${id}-note` : undefined,
    "aria-invalid": Boolean(error),
  };
  return (
    <div className="field">
      <div className="field-head">
        <label htmlFor={id}>{label}</label>
        {aside}
      </div>
      <FieldContext value={control}>{children}</FieldContext>
      {note && (
        <p id={`${id}-note`} className={error ? "field-error" : "field-hint"}>
          {note}
        </p>
      )}
    </div>
  );
}

export function Input({ className, ...rest }: ComponentProps<"input">) {
  return (
    <input autoComplete="off" className={cx("input", className)} {...use(FieldContext)} {...rest} />
  );
}

/** Grows with its text, from `rows` lines. */
export function Textarea({ className, rows = 2, ...rest }: ComponentProps<"textarea">) {
  const size = { rows, style: { "--rows": rows } as CSSProperties };
  return <textarea className={cx("input", className)} {...size} {...use(FieldContext)} {...rest} />;
}

export function Select({ className, ...rest }: ComponentProps<"select">) {
  return <select className={cx("input", className)} {...use(FieldContext)} {...rest} />;
}

/** A select's options, each a value and its text. */
export function Options({ of }: { of: (readonly [string | number, string])[] }) {
  return of.map(([value, text]) => (
    <option key={value} value={value}>
      {text}
    </option>
  ));
}

export function Checkbox({ label, ...rest }: ComponentProps<"input"> & { label: string }) {
  return (
    <label className="checkbox">
      <input type="checkbox" {...rest} />
      {label}
    </label>
  );
}
