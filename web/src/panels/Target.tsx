import { useState } from "react";
import { useWorkflows, type WorkflowInfo } from "../api/queries";
import { useEditor } from "../editor/context";
import { Button, Field, Note, Select } from "../ui";
import { NewWorkflow } from "../workflows/NewWorkflow";
import { useField, useForm } from "./form";

type TargetProps = {
  label: string;
  none: string;
  agentsOnly?: boolean;
  onPick: (target: WorkflowInfo, before?: WorkflowInfo) => void;
};

export function Target({ label, none, agentsOnly, onPick }: TargetProps) {
  const own = useEditor().draft.id;
  const { text, error, set } = useField("workflow");
  const all = useWorkflows().data;
  const [creating, setCreating] = useState(false);
  const choices =
    all?.filter(({ id, has_agent }) => id !== own && (has_agent || !agentsOnly)) ?? [];
  const find = (id: string) => choices.find((choice) => choice.id === id);
  const twin = ({ id, name }: WorkflowInfo) =>
    choices.some((other) => other.name === name && other.id !== id);
  return (
    <div className="stack tight">
      <Field label={label} error={error}>
        <Select value={text} onChange={({ target }) => onPick(find(target.value)!, find(text))}>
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
      {all && !choices.length && (
        <Note>
          {none}
          <Button small onClick={() => setCreating(true)}>
            New workflow
          </Button>
        </Note>
      )}
      {find(text) && <TargetNote target={find(text)!} />}
      {creating && <NewWorkflow onMade={set} onClose={() => setCreating(false)} />}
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
        {warnings.map(({ message }) => message).join(" ")}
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
