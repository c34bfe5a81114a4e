import { useState } from "react";
import type { Schemas } from "../api/client";
import { useWorkflows, type WorkflowInfo } from "../api/queries";
import { useEditor } from "../editor/context";
import type { Card } from "../graph/model";
import { Button, Field, Note, Select, TextButton } from "../ui";
import { NewWorkflow } from "../workflows/NewWorkflow";
import { useField, useForm } from "./form";

type Picked = Schemas["WorkflowInfo"];

type TargetProps = {
  label: string;
  none: string;
  agentsOnly?: boolean;
  /** Fields that start from the target, and follow it until they are changed. */
  suggests: ("name" | "description")[];
};

function suggestionsFor({ id, description }: Picked, { kind }: Card) {
  const name = id
    .replace(/\W+/g, "_")
    .replace(/^(?=\d)/, "_")
    .slice(0, kind?.limits.name);
  return { name, description: description || undefined };
}

export function Target({ label, none, agentsOnly, suggests }: TargetProps) {
  const own = useEditor().draft.id;
  const { card, set } = useForm();
  const { text, error } = useField("workflow");
  const all = useWorkflows().data;
  const [creating, setCreating] = useState(false);
  const choices =
    all?.filter(({ id, has_agent }) => id !== own && (has_agent || !agentsOnly)) ?? [];
  const find = (id: string) => choices.find((choice) => choice.id === id);
  const twin = ({ id, name }: WorkflowInfo) =>
    choices.some((other) => other.name === name && other.id !== id);
  function pick(target: Picked) {
    const before = find(text);
    const [next, old] = [suggestionsFor(target, card), before && suggestionsFor(before, card)];
    const untouched = suggests.filter(
      (key) => !card.fields[key] || card.fields[key] === old?.[key],
    );
    set({
      workflow: target.id,
      version: undefined,
      ...Object.fromEntries(untouched.map((key) => [key, next[key]])),
    });
  }
  const another = <TextButton onClick={() => setCreating(true)}>New workflow</TextButton>;
  return (
    <div className="stack tight">
      <Field label={label} error={error} aside={another}>
        <Select value={text} onChange={({ target }) => pick(find(target.value)!)}>
          {!find(text) && (
            <option value={text} disabled>
              {text || "Choose…"}
            </option>
          )}
          {choices.map((choice) => (
            <option
              key={choice.id}
              value={choice.id}
            >{`${choice.name} (${choice.status})${twin(choice) ? ` · ${choice.id}` : ""}`}</option>
          ))}
        </Select>
      </Field>
      {all && !choices.length && <Note>{none}</Note>}
      {find(text) && <TargetNote target={find(text)!} />}
      {creating && <NewWorkflow onMade={pick} onClose={() => setCreating(false)} />}
    </div>
  );
}

/** One note: the validator's warnings about the target, or else what the agent will get. */
function TargetNote({ target }: { target: WorkflowInfo }) {
  const { card, problems, inspection, set } = useForm();
  const warnings = problems.filter(
    ({ field, severity }) => severity === "warning" && (field === "workflow" || field === "mode"),
  );
  if (warnings.length) {
    return (
      <Note tone="warn">
        {warnings.map(({ message }) => message).join("\n")}
        {warnings.some(({ field }) => field === "mode") && (
          <Button small onClick={() => set({ mode: "wait" })}>
            Change mode to wait
          </Button>
        )}
      </Note>
    );
  }
  const { mode, direct, trace } = card.fields;
  const extra =
    trace === "full" ? ", with every step" : trace === "summary" ? ", with the tools it used" : "";
  if (mode === "async")
    return <Note>The agent gets a job id at once, and the outcome of {target.name} later.</Note>;
  if (inspection?.model_fills === false)
    return <Note>Later steps get the reply and the variables of {target.name}.</Note>;
  if (direct)
    return <Note>The agent gives the reply of {target.name} as its own, word for word.</Note>;
  return (
    <Note>
      The agent gets the reply of {target.name} as this tool's result{extra}.
    </Note>
  );
}
