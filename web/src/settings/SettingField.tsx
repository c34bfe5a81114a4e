import { Plus, X } from "lucide-react";
import type { ComponentProps } from "react";
import { labelOf } from "../lib/words";
import { Button, Field, IconButton, Input, Select, Textarea, TextButton } from "../ui";
import type { Form, Secret } from "./form";
import type { Schema } from "./schema";

const LABELS: Record<string, string> = {
  name: "Model name",
  base_url: "Base URL",
  api_key: "API key",
  url: "URL",
  openapi: "OpenAPI document",
};

type Props = {
  name: string;
  schema: Schema;
  /** The names of the section's other entries. */
  others: string[];
  form: Form;
  onChange: (form: Form) => void;
};

export function SettingField({ name, schema, others, form, onChange }: Props) {
  const { description = "", default: fallback } = schema.properties![name]!;
  const label = LABELS[name] ?? labelOf(name);
  const hint = description
    .split("`")
    .map((part, n) => (n % 2 ? <code key={n}>{part}</code> : part));
  const bound = {
    value: form.texts[name] ?? "",
    onChange: (event: { target: { value: string } }) =>
      onChange({ ...form, texts: { ...form.texts, [name]: event.target.value } }),
  };

  if (name === "headers")
    return <Headers rows={form.headers} onChange={(headers) => onChange({ ...form, headers })} />;
  if (name === "price") {
    return (
      <div className="settings-pair">
        {(["input", "output"] as const).map((side) => (
          <Field key={side} label={`Price of ${side}`} hint="US dollars per million tokens.">
            <Input
              inputMode="decimal"
              value={form.price[side]}
              onChange={(event) =>
                onChange({ ...form, price: { ...form.price, [side]: event.target.value } })
              }
            />
          </Field>
        ))}
      </div>
    );
  }
  if (name === "api_key") {
    const remove = form.key.stored && (
      <TextButton onClick={() => onChange({ ...form, key: { typed: "" } })}>Use no key</TextButton>
    );
    return (
      <Field label={label} hint="A new key goes to .env, and is never shown again." aside={remove}>
        <SecretInput
          secret={form.key}
          onType={(typed) => onChange({ ...form, key: { ...form.key, typed } })}
        />
      </Field>
    );
  }
  return (
    <Field label={label} hint={description && hint}>
      {name === "fallback" ? (
        <Select {...bound}>
          <option value="">None</option>
          {others.map((other) => (
            <option key={other}>{other}</option>
          ))}
        </Select>
      ) : name === "options" ? (
        <Textarea className="mono" spellCheck={false} placeholder="{}" {...bound} />
      ) : (
        <Input
          spellCheck={false}
          required={schema.required?.includes(name)}
          placeholder={String(
            fallback ?? (name === "base_url" ? "https://api.example.com/v1" : ""),
          )}
          {...bound}
        />
      )}
    </Field>
  );
}

type SecretProps = ComponentProps<"input"> & { secret: Secret; onType: (typed: string) => void };

function SecretInput({ secret: { stored, typed }, onType, ...rest }: SecretProps) {
  return (
    <Input
      type="password"
      autoComplete="new-password"
      placeholder={
        stored && (stored.includes("${") ? `Set from ${stored}` : "Set. Type to replace it.")
      }
      value={typed}
      onChange={(event) => onType(event.target.value)}
      {...rest}
    />
  );
}

function Headers({
  rows,
  onChange,
}: {
  rows: Form["headers"];
  onChange: (rows: Form["headers"]) => void;
}) {
  return (
    <div className="field" role="group" aria-label="Headers">
      <span className="settings-label">Headers</span>
      {rows.map((row, n) => (
        <div key={n} className="settings-header">
          <Input
            aria-label={`Name of header ${n + 1}`}
            placeholder="Authorization"
            readOnly={Boolean(row.stored)}
            value={row.name}
            onChange={(event) => onChange(rows.with(n, { ...row, name: event.target.value }))}
          />
          <SecretInput
            aria-label={`Value of header ${n + 1}`}
            secret={row}
            onType={(typed) => onChange(rows.with(n, { ...row, typed }))}
          />
          <IconButton
            icon={X}
            label={`Remove header ${n + 1}`}
            onClick={() => onChange(rows.toSpliced(n, 1))}
          />
        </div>
      ))}
      <div className="row">
        <Button small icon={Plus} onClick={() => onChange([...rows, { name: "", typed: "" }])}>
          Add header
        </Button>
        <span className="field-hint">Each value is kept as a secret.</span>
      </div>
    </div>
  );
}
