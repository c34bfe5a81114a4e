// The two ways to give an agent another workflow: the Action panel and the Run AI Agent panel.
import { Button, Note } from "../ui";
import { Approval } from "./Approval";
import { useField, useForm, type Shape } from "./form";
import { InputMapper } from "./InputMapper";
import { Counter, Section } from "./parts";
import { SchemaField } from "./SchemaField";
import { Advanced } from "./Advanced";
import { Target } from "./Target";
import { ToolName } from "./ToolName";
import { Parameters, ToolPreview } from "./ToolPreview";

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
  return (
    <>
      <Target
        label="Target Workflow"
        suggests={["name", "description"]}
        none="There is no other workflow yet. Make the one that this agent should call."
      />
      <ToolName label="Tool Name" />
      <Description />
      <InputMapper />
      <ToolPreview />
      <Approval />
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

export function RunAgentForm() {
  return (
    <>
      <Target
        label="AI Agent ID"
        agentsOnly
        suggests={["name"]}
        none="No other workflow has an agent yet. Make one, and give it an AI Agent."
      />
      <ToolName label="Function Name" />
      <Sharing />
      <Mode />
      <Derived />
      <InputMapper />
      <ToolPreview />
      <Approval />
      <Advanced except={SHOWN} first={["description", "max_depth", "version", "direct"]}>
        <Description hint="Tells the model when to use it. The default is the target's own description." />
        <SchemaField name="max_depth" />
        <Pinning />
      </Advanced>
    </>
  );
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
  const { card, inspection, set } = useForm();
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
          The target declares no inputs.
          {card.fields.context !== "history" && (
            <>
              {" Declare some in its Details, or it will not know what the user wants."}
              <Button small onClick={() => set({ context: "history" })}>
                Pass the conversation instead
              </Button>
            </>
          )}
        </Note>
      )}
    </Section>
  );
}
