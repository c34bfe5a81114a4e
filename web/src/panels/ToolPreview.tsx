import { useState } from "react";
import { asData, asText } from "../lib/data";
import { Note } from "../ui";
import { essence, useForm, type Shape } from "./form";
import { Section, Segmented } from "./parts";

/** The tool as the server builds it for the model. */
export function ToolPreview() {
  const { inspection, problems } = useForm();
  const [form, setForm] = useState("plain");
  if (inspection?.fault)
    return <Note tone="warn">Its tools cannot be listed. {inspection.fault}</Note>;
  if (!inspection?.model_fills || (!inspection.tools.length && !problems.length)) return null;
  return (
    <Section title="What the model sees">
      {!inspection.tools.length && <Note>The tool shows here once its fields are complete.</Note>}
      {inspection.tools.map((tool, n) =>
        form === "json" ? (
          <pre key={n} className="code">
            {JSON.stringify(tool, null, 2)}
          </pre>
        ) : (
          <div key={n} className="preview">
            <code>{asText(tool.name)}</code>
            <p>{asText(tool.description)}</p>
            <Parameters shape={asData(tool.parameters)} />
          </div>
        ),
      )}
      {inspection.tools.length > 0 && (
        <Segmented
          label="Form of the preview"
          options={{ plain: "Readable", json: "Exact JSON" }}
          value={form}
          onChange={setForm}
        />
      )}
    </Section>
  );
}

export function Parameters({ shape }: { shape: Shape }) {
  const parameters = Object.entries(shape.properties ?? {});
  if (!parameters.length) return <p className="muted">No parameters.</p>;
  return (
    <ul className="plain-list parameters">
      {parameters.map(([name, parameter]) => (
        <li key={name}>
          <code>{name}</code>{" "}
          <span className="muted">
            {parameter.enum?.map(asText).join(" | ") ?? essence(parameter).type ?? "any"}
            {shape.required?.includes(name) ? "" : ", optional"}
          </span>
          {parameter.description && <p className="muted">{parameter.description}</p>}
        </li>
      ))}
    </ul>
  );
}
