import { ListPlus } from "lucide-react";
import { useId } from "react";
import { useDraft } from "../editor/context";
import { member } from "../editor/edits";
import { sourceOf, SOURCES, type Source } from "../graph/model";
import { asData, asText, setIn } from "../lib/data";
import { plural } from "../lib/words";
import { Button, Checkbox, Field, Note, Textarea } from "../ui";
import { NameField, TypeField } from "./Declarations";
import { essence, problemsAbout, useField, useForm, worded, type Shape } from "./form";
import { Item, Section, Segmented } from "./parts";
import { useRows, type Row } from "./rows";
import { TemplateField } from "./TemplateField";
import { blankOf, ValueField } from "./ValueField";

/** A mapping to start from. A variable takes the workflow's own input of the same name. */
function useBlank() {
  const inputs = asData(useDraft((draft) => draft.data.inputs));
  return (source: Source, name = "", shape: Shape = {}) => {
    const variable = Object.hasOwn(inputs, name) ? `{{ ${member("input", name)} }}` : "";
    return { [source]: { ai: shape.description ?? "", static: blankOf(shape), variable }[source] };
  };
}

export function InputMapper() {
  const { value, set } = useField("inputs");
  const { inspection, problems } = useForm();
  const { rows, add } = useRows(value, set);
  const names = useId();
  const blank = useBlank();
  const source = inspection?.model_fills === false ? "variable" : "ai";
  const unmapped =
    inspection?.declared.filter(({ name }) => !rows.some((row) => row.key === name)) ?? [];
  const placed = rows.flatMap((row) => problemsAbout(problems, "inputs", row.name));
  const others = problems.filter(
    (problem) => problem.field === "inputs" && !placed.includes(problem),
  );
  return (
    <Section
      title="Input Mappings"
      hint={
        source === "ai"
          ? "The model sees the From AI fields. It can neither see nor set the others."
          : "No model fills these in here, so each takes a static value or a variable."
      }
    >
      {rows.map((row, n) => (
        <Mapping key={row.uid} row={row} title={`Input #${n + 1}`} names={names} />
      ))}
      {others.length > 0 && (
        <Note tone="danger">
          {others.map(({ message }) => message.replace(' Map it under "inputs".', "")).join("\n")}
        </Note>
      )}
      {unmapped.length > 0 && !others.length && (
        <p className="field-hint">Not mapped: {unmapped.map(({ name }) => name).join(", ")}</p>
      )}
      <div className="row">
        <Button className="add grow" onClick={() => add(["", blank(source)])}>
          + Add input
        </Button>
        {unmapped.length > 0 && (
          <Button
            icon={ListPlus}

            onClick={() =>
              add(
                ...unmapped.map((input): [string, unknown] => [
                  input.name,
                  blank(source, input.name, input.shape),
                ]),
              )
            }
          >
            Fill in {plural(unmapped.length, "declared input")}
          </Button>
        )}
      </div>
      <datalist id={names}>
        {unmapped.map(({ name }) => (
          <option key={name} value={name} />
        ))}
      </datalist>
    </Section>
  );
}

function Mapping({ row, title, names }: { row: Row; title: string; names: string }) {
  const { inspection, problems } = useForm();
  const blank = useBlank();
  const mapping = asData(row.value);
  const source = sourceOf(mapping);
  const declared = inspection?.declared.find(({ name }) => name === row.key);
  const shape = essence(declared?.shape ?? {});
  const stray = Object.hasOwn(inspection?.strays ?? {}, row.name);
  const likely = stray && inspection?.strays[row.name];
  const error = stray ? undefined : worded(problemsAbout(problems, "inputs", row.name));
  const set = (key: string) => (value: unknown) => row.change(setIn(mapping, [key], value));
  return (
    <Item title={title} marked={stray} onRemove={row.remove}>
      <NameField row={row} label="Field name" list={names} />
      {stray && (
        <Note tone="warn">
          The target has no input of this name.{likely && " It may have been renamed."}
          {likely && (
            <Button small onClick={() => row.rename(likely)}>
              Rename to {likely}
            </Button>
          )}
        </Note>
      )}
      <Segmented
        label="Source"
        options={SOURCES}
        value={source}
        onChange={(next) => row.change(blank(next, row.key, declared?.shape))}
      />
      {source === "ai" && (
        <Field label="Help text for the model" error={error}>
          <Textarea
            rows={1}
            value={asText(mapping.ai)}
            placeholder={shape.description}
            onChange={({ target }) => set("ai")(target.value)}
          />
        </Field>
      )}
      {source === "ai" && !shape.type && !shape.enum && (
        <div className="pair">
          <TypeField value={mapping.type} unset="string" onChange={set("type")} />
          <Checkbox
            label="Required"
            checked={mapping.required !== false}
            onChange={({ target }) => set("required")(target.checked ? undefined : false)}
          />
        </div>
      )}
      {source === "static" && (
        <ValueField
          label="Fixed value"
          value={mapping.static}
          shape={shape}
          error={error}
          onChange={set("static")}
        />
      )}
      {source === "variable" && (
        <TemplateField
          label="Template"
          placeholder="{{ ctx.customer.id }}"
          value={asText(mapping.variable)}
          error={error}
          onChange={set("variable")}
        />
      )}
    </Item>
  );
}
