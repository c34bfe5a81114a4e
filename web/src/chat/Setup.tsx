import { ChevronRight } from "lucide-react";
import type { Fields, Typed } from "../forms/declared";
import { DeclaredFields } from "../forms/DeclaredFields";
import { skeletonOf } from "../lib/data";
import { parseObject } from "../lib/json";
import { excerpt } from "../runs/values";
import { Field, Textarea, TextButton } from "../ui";
import { changeChat, type Chat } from "./store";
import { type Trial } from "./trial";

/** Until the box is typed in, it holds the ctx of the workflow's first test. */
export function contextText(chat: Chat, trial: Trial): string {
  const example = trial.examples[0]?.ctx;
  return chat.ctx ?? (example ? JSON.stringify(example) : "");
}

type SetupProps = {
  workflow: string;
  chat: Chat;
  trial: Trial;
  errors: Typed;
  open: boolean;
  onToggle: (open: boolean) => void;
};

/** The ctx and the declared inputs that each message is sent with. */
export function Setup({ workflow, chat, trial, errors, open, onToggle }: SetupProps) {
  const text = contextText(chat, trial);
  const ctx = parseObject(text);
  const skeleton = JSON.stringify(skeletonOf(trial.ctx.length ? trial.ctx : ["customer.id"]));
  const setContext = (typed: string) => changeChat(workflow, () => ({ ctx: typed }));
  const reads = trial.ctx.map((path) => `ctx.${path}`).join(", ");
  return (
    <div className="chat-setup">
      <button type="button" className="row" aria-expanded={open} onClick={() => onToggle(!open)}>
        <ChevronRight className="chat-chevron" />
        <strong>{Object.keys(trial.inputs).length ? "Context and inputs" : "Context"}</strong>
        {!open && <span className="truncate muted small">{excerpt(ctx ?? "not valid")}</span>}
      </button>
      <div className="stack" hidden={!open}>
        <Field
          label="ctx"
          hint={
            reads ? `This workflow reads ${reads}.` : "What your app knows about the user, as JSON."
          }
          error={!ctx && 'Write a JSON object, such as {"customer": {"id": "c1"}}.'}
          aside={
            reads &&
            !text && <TextButton onClick={() => setContext(skeleton)}>Add these fields</TextButton>
          }
        >
          <Textarea
            className="mono"
            rows={1}
            spellCheck={false}
            placeholder={skeleton}
            value={text}
            onChange={(event) => setContext(event.target.value)}
          />
        </Field>
        <DeclaredFields
          fields={trial.inputs as Fields}
          typed={chat.typed}
          errors={errors}
          onChange={(typed) => changeChat(workflow, () => ({ typed }))}
        />
      </div>
    </div>
  );
}
