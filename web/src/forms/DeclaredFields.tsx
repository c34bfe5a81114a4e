import { asText } from "../lib/data";
import { Field, Input, Options, Select, Textarea } from "../ui";
import {
  choicesOf,
  isRequired,
  takesJson,
  type Declared,
  type Fields,
  type Typed,
} from "./declared";

type Props = { fields: Fields; typed: Typed; errors: Typed; onChange: (typed: Typed) => void };

export function DeclaredFields({ fields, typed, errors, onChange }: Props) {
  return Object.entries(fields).map(([name, field]) => (
    <Field
      key={name}
      label={name}
      hint={field.description}
      error={errors[name]}
      aside={!isRequired(field) && <span className="muted small">optional</span>}
    >
      <Control
        field={field}
        text={typed[name] ?? ""}
        onChange={(text) => onChange({ ...typed, [name]: text })}
      />
    </Field>
  ));
}

type ControlProps = { field: Declared; text: string; onChange: (text: string) => void };

function Control({ field, text, onChange }: ControlProps) {
  const bound = {
    value: text,
    onChange: (event: { target: { value: string } }) => onChange(event.target.value),
    "aria-required": isRequired(field),
  };
  const fallback = asText(field.default);
  const choices = choicesOf(field);
  if (choices) {
    return (
      <Select {...bound}>
        <option value="">{fallback ? `Default (${fallback})` : "Choose…"}</option>
        <Options of={choices} />
      </Select>
    );
  }
  if (takesJson(field))
    return <Textarea className="mono" placeholder={fallback || "JSON"} {...bound} />;
  if (field.type === "number" || field.type === "integer") {
    return (
      <Input
        type="number"
        step={field.type === "integer" ? 1 : "any"}
        placeholder={fallback}
        {...bound}
      />
    );
  }
  return <Textarea rows={1} placeholder={fallback} {...bound} />;
}
