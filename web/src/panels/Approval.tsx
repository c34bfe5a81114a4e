import { Field, Select } from "../ui";
import { useField, useForm } from "./form";
import { TemplateField } from "./TemplateField";

const APPROVALS = { never: false, always: true, sometimes: "{{ payload.amount > 100 }}" };

export function Approval() {
  const { card, set } = useForm();
  const { error } = useField("approval");
  const value = card.fields.approval;
  const chosen = typeof value === "string" ? "sometimes" : value ? "always" : "never";
  return (
    <>
      <Field label="Approval" hint="A person must agree before the tool runs.">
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
    </>
  );
}
