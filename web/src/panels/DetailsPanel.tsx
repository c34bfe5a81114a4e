import { useDraft, useEditor } from "../editor/context";
import { asText, setIn } from "../lib/data";
import { Checkbox, Field, Input, Note, Textarea } from "../ui";
import { Declarations } from "./Declarations";
import { Section } from "./parts";

function useHeader() {
  const { draft } = useEditor();
  const data = useDraft((state) => state.data);
  const problems = useDraft((state) => state.served!.problems).filter(({ node }) => !node);
  // A new key goes above the nodes, where a reader of the file looks for it.
  const set = (key: string, value: unknown) =>
    draft.edit(({ nodes, layout, ...header }) => {
      const changed = { ...setIn(header, [key], value || undefined), nodes };
      return layout === undefined ? changed : { ...changed, layout };
    }, key);
  return { data, problems, set };
}

export function DetailsPanel() {
  const { data, problems, set } = useHeader();
  const text = (key: string) => ({
    value: asText(data[key]),
    onChange: ({ target }: { target: { value: string } }) => set(key, target.value),
  });
  return (
    <div className="panel-body stack">
      {problems.map(
        ({ field, message }, n) =>
          field !== "inputs" && (
            <Note key={n} tone="danger">
              {message}
            </Note>
          ),
      )}
      <Field label="Name">
        <Input {...text("name")} />
      </Field>
      <Field label="Description" hint="Run AI Agent gives this to the calling model.">
        <Textarea {...text("description")} />
      </Field>
      <div className="field">
        <Checkbox
          label="Internal"
          checked={data.internal === true}
          onChange={({ target }) => set("internal", target.checked)}
        />
        <p className="field-hint">Only other workflows may call it.</p>
      </div>
      <Field label="Holding message" hint="The reply while a run waits for a person.">
        <Textarea {...text("holding")} />
      </Field>
      <WorkflowInputs />
    </div>
  );
}

export function WorkflowInputs() {
  const { data, problems, set } = useHeader();
  return (
    <Section
      title="Inputs"
      hint="What callers must give this workflow. With none declared, it takes any input."
    >
      <Declarations
        noun="Input"
        field="inputs"
        value={data.inputs}
        problems={problems}
        onChange={(inputs) => set("inputs", inputs)}
      />
    </Section>
  );
}
