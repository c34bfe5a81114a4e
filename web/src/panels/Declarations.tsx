// A workflow's declared inputs, or a node's declared outputs.
import type { Problem } from "../api/client";
import { asData, asText, setIn, type Data } from "../lib/data";
import { Button, Checkbox, Field, Input, Select } from "../ui";
import { problemsAbout, worded, type Shape } from "./form";
import { ParsedField, WORDS } from "./ParsedField";
import { Item } from "./parts";
import { useRows, type Row } from "./rows";
import { blankOf, ValueField } from "./ValueField";

const TYPES = ["string", "number", "integer", "boolean", "array", "object"];

export function NameField({ row, label, list }: { row: Row; label: string; list?: string }) {
  return (
    <Field label={label} error={row.error}>
      <Input
        className="mono"
        list={list}
        autoFocus={!row.name}
        spellCheck={false}
        value={row.name}
        onChange={({ target }) => row.rename(target.value)}
      />
    </Field>
  );
}

export function TypeField({
  value,
  unset,
  label = "Type",
  onChange,
}: {
  value: unknown;
  unset: string;
  label?: string;
  onChange: (type?: string) => void;
}) {
  return (
    <Field label={label}>
      <Select
        value={asText(value) === unset ? "" : asText(value)}
        onChange={({ target }) => onChange(target.value || undefined)}
      >
        <option value="">{unset}</option>
        {TYPES.filter((type) => type !== unset).map((type) => (
          <option key={type}>{type}</option>
        ))}
      </Select>
    </Field>
  );
}

type DeclaredProps = {
  noun: string;
  field: string;
  value: unknown;
  problems: Problem[];
  onChange: (value: Data | undefined) => void;
};

export function Declarations({ noun, field, value, problems, onChange }: DeclaredProps) {
  const { rows, add } = useRows(value, onChange);
  return (
    <>
      {rows.map((row, n) => (
        <Item key={row.uid} title={`${noun} #${n + 1}`} onRemove={row.remove}>
          <Declaration row={row} />
          {problemsAbout(problems, field, row.name).map((problem, n) => (
            <p key={n} className="field-error">
              {worded([problem])}
            </p>
          ))}
        </Item>
      ))}
      <Button className="add" onClick={() => add(["", { type: "string" }])}>
        + Add {noun.toLowerCase()}
      </Button>
    </>
  );
}

function Declaration({ row }: { row: Row }) {
  const declared = asData(row.value);
  const set =
    (...path: string[]) =>
    (value: unknown) =>
      row.change(setIn(declared, path, value));
  const optional = declared.required === false || "default" in declared;
  const { required: _, default: __, ...always } = declared;
  return (
    <>
      <div className="pair">
        <NameField row={row} label="Name" />
        <TypeField value={declared.type} unset="any" onChange={set("type")} />
      </div>
      <Field label="Description">
        <Input
          value={asText(declared.description)}
          onChange={({ target }) => set("description")(target.value || undefined)}
        />
      </Field>
      {declared.type === "array" && (
        <TypeField
          label="Type of each item"
          value={asData(declared.items).type}
          unset="any"
          onChange={set("items", "type")}
        />
      )}
      {declared.type === "object" && (
        <Declarations
          noun="Property"
          field=""
          value={declared.properties}
          problems={[]}
          onChange={set("properties")}
        />
      )}
      {(declared.type === "string" || "enum" in declared) && (
        <ParsedField
          label="Choices"
          placeholder="Any text, or list them with commas"
          notation={WORDS}
          value={declared.enum}
          onChange={set("enum")}
        />
      )}
      <div className="row checks">
        <Checkbox
          label="Required"
          checked={!optional}
          onChange={() => row.change(optional ? always : { ...always, required: false })}
        />
        {optional && (
          <Checkbox
            label="Has a default"
            checked={"default" in declared}
            onChange={({ target }) =>
              row.change({
                ...always,
                ...(target.checked ? { default: blankOf(always as Shape) } : { required: false }),
              })
            }
          />
        )}
      </div>
      {"default" in declared && (
        <ValueField
          label="Default"
          value={declared.default}
          shape={declared as Shape}
          onChange={set("default")}
        />
      )}
    </>
  );
}
