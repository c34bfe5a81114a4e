import type { Card } from "../graph/model";
import { Field, Select } from "../ui";
import { useField, useForm } from "./form";
import { SchemaField } from "./SchemaField";
import { TemplateField } from "./TemplateField";

const APPROVALS = { never: false, always: true, sometimes: "{{ payload.amount > 100 }}" };

/** The fields that `Approval` shows for this card. */
export function approvalFields({ fields }: Card) {
  return "approval" in fields ? ["approval", "team", "approval_timeout"] : ["approval"];
}

export function Approval() {
  const { card, set } = useForm();
  const { value, error } = useField("approval");
  const chosen = typeof value === "string" ? "sometimes" : value ? "always" : "never";
  return (
    <div className="panel-section stack">
      <Field
        label="Approval"
        hint="Whether a person must agree, in the Inbox, before the tool runs."
      >
        <Select
          value={chosen}
          onChange={({ target }) =>
            set({ approval: APPROVALS[target.value as typeof chosen] || undefined })
          }
        >
          <option value="never">Never</option>
          <option value="always">Always</option>
          <option value="sometimes">When a test is true</option>
        </Select>
      </Field>
      {typeof value === "string" && (
        <TemplateField
          label="Ask for approval if"
          hint="The call's fields are under payload."
          error={error}
          value={value}
          onChange={(approval) => set({ approval })}
        />
      )}
      {approvalFields(card)
        .slice(1)
        .map((name) => (
          <SchemaField key={name} name={name} />
        ))}
    </div>
  );
}
