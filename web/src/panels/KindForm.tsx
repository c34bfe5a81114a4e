import type { Card } from "../graph/model";
import { Note } from "../ui";
import { Advanced, fieldsOf } from "./Advanced";
import { Approval } from "./Approval";
import { WorkflowInputs } from "./DetailsPanel";
import { useForm } from "./form";
import { InputMapper } from "./InputMapper";
import { SchemaField } from "./SchemaField";
import { ToolName } from "./ToolName";
import { ToolPreview } from "./ToolPreview";

const MANY_TOOLS = 15;

const TOOL_BASICS = ["name", "description", "inputs"];

const RARE = ["approval", "approval_timeout", "repeatable", "max_steps", "ask_timeout"];

/** Any other kind: its own fields first, and then what all tools share. */
export function KindForm() {
  const { card } = useForm();
  const isTool = card.kind?.role === "tool";
  const own = ownFields(card);
  const tools = card.ports.find((port) => port.many)?.targets ?? [];
  return (
    <>
      <p className="muted">{card.kind?.summary.replaceAll("`", "")}</p>
      {tools.length > MANY_TOOLS && (
        <Note tone="warn">
          With {tools.length} tools, a model often picks the wrong one. Move some to another agent,
          and call that.
        </Note>
      )}
      {own.map((name) => (
        <SchemaField key={name} name={name} />
      ))}
      {card.kind?.role === "trigger" && <WorkflowInputs />}
      {isTool && (
        <>
          <ToolName label="Tool Name" placeholder={card.id} />
          <SchemaField name="description" />
          <InputMapper />
          <ToolPreview />
          <Approval />
        </>
      )}
      <Advanced except={isTool ? [...own, ...TOOL_BASICS] : own} />
    </>
  );
}

function ownFields(card: Card) {
  const later = card.kind?.role === "tool" ? [...RARE, ...TOOL_BASICS, "timeout", "team"] : RARE;
  return fieldsOf(card).filter((name) => !later.includes(name));
}
