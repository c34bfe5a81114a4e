// The two ways to give an agent another workflow: the Action panel and the Run AI Agent panel.
import type { WorkflowInfo } from "../api/queries";
import type { Card } from "../graph/model";
import { asText } from "../lib/data";
import { Note } from "../ui";
import { useField, useForm, type Shape } from "./form";
import { InputMapper } from "./InputMapper";
import { Counter, Section } from "./parts";
import { SchemaField } from "./SchemaField";
import { Advanced } from "./Advanced";
import { Target } from "./Target";
import { Parameters, ToolPreview } from "./ToolPreview";

const VAGUE =
  /^(run_?agent|agent|action|tool|workflow|run|call|help(er)?|do_?it|function)[_-]?\d*$/i;
const CONTEXTS = { none: "None", history: "Pass conversation history" };
const TRACES = { final: "Final Output Only", summary: "Summary", full: "Full Trace" };
const MODES = {
  sync: "sync: answer within this turn",
  wait: "wait: may wait for a person",
  async: "async: run in the background",
};
const MODE_HINTS: Record<string, string> = {
  sync: "Nothing below this call can wait for a person.",
  wait: "The agent waits with it, for days if need be, and across restarts.",
  async: "The agent gets a job id at once, and the outcome in a later turn.",
};
const TRACE_HINTS: Record<string, string> = {
  final: "The calling model gets the answer alone.",
  summary: "The calling model gets the answer, and the names of the tools used.",
  full: "The calling model gets every step, which costs tokens. Turn it down before you publish.",
};
const SHOWN = [
  "workflow",
  "name",
  "description",
  "inputs",
  "mode",
  "max_depth",
  "context",
  "max_messages",
  "trace",
  "version",
  "direct",
];

export function ActionForm() {
  const { card, set } = useForm();
  // A name and a description to start from, which follow the target until they are changed.
  function pick(target: WorkflowInfo, before?: WorkflowInfo) {
    const [next, old] = [suggestionsFor(target, card), before && suggestionsFor(before, card)];
    const untouched = (["name", "description"] as const).filter(
      (key) => !card.fields[key] || card.fields[key] === old?.[key],
    );
    set({
      workflow: target.id,
      version: undefined,
      ...Object.fromEntries(untouched.map((key) => [key, next[key]])),
    });
  }
  return (
    <>
      <Target
        label="Target Workflow"
        onPick={pick}
        none="There is no other workflow yet. Make the one that this agent should call."
      />
      <ToolName label="Tool Name" />
      <Description />
      <InputMapper />
      <ToolPreview />
      <Advanced
        except={SHOWN}
        first={["mode", "max_depth", "context", "max_messages", "trace", "version", "direct"]}
      >
        <Mode />
        <SchemaField name="max_depth" />
        <Sharing />
        <Pinning />
      </Advanced>
    </>
  );
}

function suggestionsFor({ id, description }: WorkflowInfo, { kind }: Card) {
  const name = id
    .replace(/\W+/g, "_")
    .replace(/^(?=\d)/, "_")
    .slice(0, kind?.limits.name);
  return { name, description: description || undefined };
}

export function RunAgentForm() {
  const { set } = useForm();
  return (
    <>
      <Target
        label="AI Agent ID"
        agentsOnly
        onPick={({ id }) => set({ workflow: id, version: undefined })}
        none="No other workflow has an agent yet. Make one, and give it an AI Agent."
      />
      <ToolName label="Function Name" />
      <Sharing />
      <Mode />
      <Derived />
      <InputMapper />
      <ToolPreview />
      <Advanced except={SHOWN} first={["description", "max_depth", "version", "direct"]}>
        <Description hint="Tells the model when to use it. The default is the target's own description." />
        <SchemaField name="max_depth" />
        <Pinning />
      </Advanced>
    </>
  );
}

function ToolName({ label }: { label: string }) {
  const { text, shape } = useField("name");
  const hint = VAGUE.test(text || asText(shape.default))
    ? "This name is vague. Models choose better with one that says the job, such as request_refund."
    : undefined;
  return <SchemaField name="name" label={label} hint={hint} aside={<Counter name="name" />} />;
}

function Description({ hint = "Tells the model when to use it." }) {
  return <SchemaField name="description" hint={hint} aside={<Counter name="description" />} />;
}

function Mode() {
  return (
    <SchemaField name="mode" words={MODES} hint={MODE_HINTS[useField("mode").text || "sync"]} />
  );
}

function Sharing() {
  const history = useField("context").text === "history";
  const trace = useField("trace").text || "final";
  const hint = history
    ? "The child also gets the latest user and assistant messages."
    : "The child gets its inputs, and none of the conversation.";
  return (
    <>
      <SchemaField name="context" label="Context Propagation" words={CONTEXTS} hint={hint} />
      {history && (
        <SchemaField
          name="max_messages"
          label="Max Messages to Pass"
          hint="Each one costs tokens on every model call that the child makes."
        />
      )}
      <SchemaField
        name="trace"
        label="Trace Visibility Level"
        words={TRACES}
        hint={TRACE_HINTS[trace]}
      />
    </>
  );
}

function Pinning() {
  return (
    <>
      <SchemaField name="version" placeholder="Latest" />
      <SchemaField name="direct" />
    </>
  );
}

function Derived() {
  const { card, inspection } = useForm();
  if (!card.fields.workflow || !inspection) return null;
  const { declared } = inspection;
  const shape: Shape = {
    properties: Object.fromEntries(declared.map(({ name, shape }) => [name, shape])),
    required: declared.filter(({ required }) => required).map(({ name }) => name),
  };
  return (
    <Section
      title="Derived parameters"
      hint="From the target's declared inputs. The model fills those that are not mapped below."
    >
      {declared.length ? (
        <div className="preview">
          <Parameters shape={shape} />
        </div>
      ) : (
        <Note>
          The target declares no inputs. Declare some in its Details, or pass it the conversation
          history.
        </Note>
      )}
    </Section>
  );
}
