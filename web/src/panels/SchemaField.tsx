// One field of a node, with the control that its JSON Schema calls for.
import type { ReactNode } from "react";
import { Link } from "react-router";
import { asData, asText } from "../lib/data";
import { labelOf } from "../lib/words";
import { Checkbox, cx, Field, Input, Options, Select, Textarea } from "../ui";
import { Branches } from "./Branches";
import { Declarations } from "./Declarations";
import { useField, useForm } from "./form";
import { JSON_VALUE, NUMBER, ParsedField, WORDS } from "./ParsedField";
import { Section } from "./parts";
import { TemplateField } from "./TemplateField";
import { Variables } from "./Variables";

const LABELS: Record<string, string> = {
  use: "Model",
  ask: "May ask the user",
  write: "May change data",
  when: "When to ask",
  reason: "Exit reason",
};
const LINES: Record<string, number> = {
  instructions: 6,
  query: 4,
  description: 2,
  persona: 3,
  when: 2,
  note: 3,
  reply: 3,
  prompt: 2,
};

type Props = {
  name: string;
  label?: string;
  hint?: ReactNode;
  aside?: ReactNode;
  placeholder?: string;
  /** Words for an enum's values. */
  words?: Record<string, string>;
};

export function SchemaField({ name, words, placeholder, ...given }: Props) {
  const { shape, value, text, hint, error, set } = useField(name);
  const { card, inspection, problems } = useForm();
  const label = given.label ?? LABELS[name] ?? labelOf(name);
  const field = { label, hint: given.hint ?? hint, error, aside: given.aside };
  const fallback = placeholder ?? asText(shape.default);

  if (name === "vars") return <Variables name={name} />;
  if (name === "branches") return <Branches name={name} />;
  if (asText(asData(shape.additionalProperties).$ref).endsWith("/Declared")) {
    return (
      <Section title={label} hint={hint}>
        <Declarations noun="Output" field={name} value={value} problems={problems} onChange={set} />
      </Section>
    );
  }
  const named = inspection?.choices[name];
  // A list from the start, or it would replace a text box under the cursor when its names arrive.
  const pending = card.kind?.naming.includes(name) ? [] : undefined;
  const choices = shape.enum?.map(asText) ?? named ?? pending;
  if (choices) {
    const chosen = text || asText(shape.default);
    return (
      <Field {...field} {...(named?.length === 0 && { error: <NoChoices name={name} /> })}>
        <Select value={chosen} onChange={({ target }) => set(target.value)}>
          {!choices.includes(chosen) && <option value={chosen}>{chosen || "Choose…"}</option>}
          <Options of={choices.map((choice) => [choice, words?.[choice] ?? choice])} />
        </Select>
      </Field>
    );
  }
  switch (shape.type) {
    case "boolean":
      return (
        <div className="field">
          <Checkbox
            label={label}
            checked={(value ?? shape.default) === true}
            onChange={({ target }) => set(target.checked)}
          />
          <p className={error ? "field-error" : "field-hint"}>{error || field.hint}</p>
        </div>
      );
    case "integer":
    case "number":
      return (
        <ParsedField
          {...field}
          notation={NUMBER}
          value={value}
          placeholder={fallback}
          onChange={set}
        />
      );
    case "array":
      return (
        <ParsedField
          {...field}
          notation={WORDS}
          value={value}
          placeholder="Names, with commas between"
          onChange={set}
        />
      );
    case "string":
      break;
    default:
      return <ParsedField {...field} notation={JSON_VALUE} value={value} onChange={set} />;
  }
  if (shape.format)
    return (
      <TemplateField
        {...field}
        prose={shape.format === "template"}
        rows={LINES[name]}
        value={text}
        onChange={set}
      />
    );
  // The default is kept while it is typed, or the box would empty itself under the cursor.
  return <Text field={field} name={name} placeholder={fallback} />;
}

function Text({
  field,
  name,
  placeholder,
}: {
  field: { label: string };
  name: string;
  placeholder: string;
}) {
  const { card, set } = useForm();
  const code = ["query", "path", "name"].includes(name);
  const control = {
    className: cx(code && "mono"),
    spellCheck: !code,
    placeholder,
    value: asText(card.fields[name]),
    onChange: ({ target }: { target: { value: string } }) =>
      set({ [name]: target.value || undefined }),
  };
  return (
    <Field {...field}>
      {LINES[name] ? <Textarea rows={LINES[name]} {...control} /> : <Input {...control} />}
    </Field>
  );
}

function NoChoices({ name }: { name: string }) {
  if (name === "function")
    return "There are none yet. Mark a function in tools.py with @depute.tool.";
  return (
    <>
      There is none that fits. <Link to="/settings">Add one in Settings.</Link>
    </>
  );
}
