import { Button } from "../ui";
import { NameField } from "./Declarations";
import { problemsAbout, useField, useForm, worded } from "./form";
import { Item, Section } from "./parts";
import { useRows } from "./rows";
import { TemplateField } from "./TemplateField";
import { ValueField } from "./ValueField";

export function Variables({ name }: { name: string }) {
  const { value, set } = useField(name);
  const { problems } = useForm();
  const { rows, add } = useRows(value, set);
  return (
    <Section title="Variables">
      {rows.map((row, n) => {
        const field = {
          label: "Value",
          error: worded(problemsAbout(problems, name, row.name)),
          onChange: row.change,
        };
        return (
          <Item key={row.uid} title={`Variable #${n + 1}`} onRemove={row.remove}>
            <NameField row={row} label="Name" />
            {typeof row.value === "string" ? (
              <TemplateField {...field} value={row.value} />
            ) : (
              <ValueField {...field} value={row.value} />
            )}
          </Item>
        );
      })}
      <Button className="add" onClick={() => add(["", ""])}>
        + Add variable
      </Button>
    </Section>
  );
}
