// Fields that hold several things: declared inputs or outputs, variables and branches.
import { ArrowUp } from "lucide-react";
import type { Problem } from "../api/client";
import { freeId, setIn } from "../editor/edits";
import { asData, asList, asText } from "../graph/model";
import type { Data } from "../graph/types";
import { Button, Checkbox, Field, IconButton, Input, Select } from "../ui";
import { problemsAbout, useField, useForm, worded, type Shape } from "./form";
import { Item, ParsedField, Section, type Notation } from "./parts";
import { useRows, type Row } from "./rows";
import { TemplateField } from "./TemplateField";
import { blankOf, ValueField } from "./ValueField";

const TYPES = ["string", "number", "integer", "boolean", "array", "object"];

export const WORDS: Notation = {
  show: (value) => asList(value).map(asText).join(", "),
  read(text) {
    const words = text
      .split(",")
      .map((word) => word.trim())
      .filter(Boolean);
    return words.length ? words : undefined;
  },
  fault: "",
};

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

export function Branches({ name }: { name: string }) {
  const { value, set } = useField(name);
  const { problems } = useForm();
  const branches = asList(value).map(asData);
  const add = () =>
    set([
      ...branches,
      {
        name: freeId(
          "branch",
          branches.map((branch) => asText(branch.name)),
        ),
      },
    ]);
  return (
    <Section
      title="Branches"
      hint="Link each one from its + on the card. With none true, the flow takes Else."
    >
      {branches.map((branch, n) => {
        const raise = () => set(branches.toSpliced(n - 1, 2, branch, branches[n - 1]!));
        const faults = problemsAbout(problems, name, n);
        const about = (key: string) => {
          const found = faults.filter(({ message }) => message.includes(`.${key}"`));
          return found.length && !branch[key] ? "Required." : worded(found);
        };
        return (
          <Item
            key={n}
            title={`Branch #${n + 1}`}
            onRemove={() => set(branches.toSpliced(n, 1))}
            tools={n > 0 && <IconButton small icon={ArrowUp} label="Move up" onClick={raise} />}
          >
            <Field
              label="Name"
              error={about("name") || worded(problemsAbout(problems, name, asText(branch.name)))}
            >
              <Input
                className="mono"
                value={asText(branch.name)}
                onChange={({ target }) => set(setIn(branches, [n, "name"], target.value))}
              />
            </Field>
            <TemplateField
              label="If"
              placeholder="{{ input.amount < 500 }}"
              error={about("if")}
              value={asText(branch.if)}
              onChange={(text) => set(setIn(branches, [n, "if"], text))}
            />
          </Item>
        );
      })}
      <Button className="add" onClick={add}>
        + Add branch
      </Button>
    </Section>
  );
}
