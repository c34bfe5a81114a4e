import { asText } from "../lib/data";
import { useField, useForm } from "./form";
import { Counter } from "./parts";
import { SchemaField } from "./SchemaField";

const VAGUE =
  /^(run_?agent|agent|action|tool|workflow|run|call|help(er)?|do_?it|function|http|sql|python)[_-]?\d*$/i;

export function ToolName({ label, placeholder }: { label: string; placeholder?: string }) {
  const { text, shape } = useField("name");
  const { inspection } = useForm();
  const name = text || asText(shape.default ?? inspection?.tools[0]?.name);
  const hint =
    inspection?.model_fills === false
      ? "What runs and approvals call it, such as grant_access."
      : VAGUE.test(name)
        ? "This name is vague. Models choose better with one that says the job, such as request_refund."
        : undefined;
  return (
    <SchemaField name="name" {...{ label, placeholder, hint }} aside={<Counter name="name" />} />
  );
}
