import { Braces } from "lucide-react";
import { useRef, type ComponentProps } from "react";
import { useEditor } from "../editor/context";
import type { Editor } from "../editor/editor";
import { member } from "../editor/edits";
import { callsWorkflow, type Card } from "../graph/model";
import { asData } from "../lib/data";
import { Button, cx, Field, Menu, MenuItem, Textarea } from "../ui";
import { useForm, type NodeForm } from "./form";

type Props = Omit<ComponentProps<typeof Field>, "children" | "aside"> & {
  value: string;
  placeholder?: string;
  /** Sentences, not an expression. */
  prose?: boolean;
  rows?: number;
  onChange: (text: string) => void;
};

export function TemplateField({ value, placeholder, prose, rows = 1, onChange, ...field }: Props) {
  const box = useRef<HTMLTextAreaElement>(null);
  function insert(name: string) {
    const { selectionStart: start, selectionEnd: end } = box.current!;
    const before = value.slice(0, start);
    const text = before.lastIndexOf("{{") > before.lastIndexOf("}}") ? name : `{{ ${name} }}`;
    onChange(before + text + value.slice(end));
    setTimeout(() => {
      box.current?.focus();
      box.current?.setSelectionRange(start + text.length, start + text.length);
    }, 30);
  }
  const picker = (
    <Menu
      trigger={
        <Button small variant="ghost" className="quiet" icon={Braces}>
          Insert variable
        </Button>
      }
    >
      <Variables onPick={insert} />
    </Menu>
  );
  return (
    <Field {...field} aside={picker}>
      <Textarea
        ref={box}
        rows={rows}
        className={cx(!prose && "mono")}
        spellCheck={Boolean(prose)}
        value={value}
        placeholder={placeholder}
        onChange={({ target }) => onChange(target.value)}
      />
    </Field>
  );
}

function Variables({ onPick }: { onPick: (name: string) => void }) {
  return [...variablesOf(useEditor(), useForm())].map(([name, meaning]) => (
    <MenuItem key={name} onSelect={() => onPick(name)}>
      <span className="mono grow">{name}</span>
      <span className="muted small">{meaning}</span>
    </MenuItem>
  ));
}

/** What a template here is likely to want. The caller decides `ctx`, so those are ones in use. */
function variablesOf({ data, graph }: Editor, { card, inspection }: NodeForm) {
  const cards = [...graph.cards.values()];
  const keys = (value: unknown) => Object.keys(asData(value));
  const used = JSON.stringify(data.nodes).match(/\bctx(\.\w+)+/g) ?? ["ctx.customer.id"];
  const steps = cards.filter(
    ({ id, kind }) =>
      id !== card.id && (kind?.role === "step" || kind?.role === "tool") && kind.ports.length,
  );
  const named = (names: string[], meaning: string) => names.map((name) => [name, meaning] as const);
  return new Map([
    ...named(["message"], "what the user wrote"),
    ...named(
      data.inputs ? keys(data.inputs).map((name) => member("input", name)) : ["input"],
      "input",
    ),
    ...named(used, "the caller's context"),
    ...named(
      cards
        .flatMap(({ fields }) => [...keys(fields.vars), ...keys(fields.outputs)])
        .map((name) => member("vars", name)),
      "variable",
    ),
    ...named(inspection?.in_chain ? ["chain"] : [], "the chain so far"),
    ...named(steps.map(resultOf), "a step's result"),
    ...named(["run.id", "run.conversation"], "this run"),
  ]);
}

function resultOf({ id, kind }: Card) {
  return member("steps", id) + (callsWorkflow(kind) || kind?.type === "agent" ? ".reply" : "");
}
