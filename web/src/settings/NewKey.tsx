import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { api, data, type Schemas } from "../api/client";
import { useWorkflows } from "../api/queries";
import { parseObject } from "../lib/json";
import { commaList } from "../lib/words";
import {
  Actions,
  Button,
  Checkbox,
  Dialog,
  ErrorNote,
  Field,
  Input,
  Options,
  Select,
  Textarea,
} from "../ui";

type Role = Schemas["Key"]["role"];

export const ROLES: Record<Role, { label: string; may: string }> = {
  caller: {
    label: "Caller",
    may: "For a back end. Starts published workflows, and sees only their replies.",
  },
  operator: { label: "Operator", may: "Answers tasks in the inbox." },
  builder: { label: "Builder", may: "Edits, publishes and runs workflows, and reads every run." },
  admin: { label: "Admin", may: "Everything, with settings and keys." },
};

function context(text: string) {
  const ctx = text ? parseObject(text) : null;
  if (ctx !== undefined) return ctx;
  throw new Error('The fixed ctx must be a JSON object, such as {"customer": {"id": "c1"}}.');
}

type Props = { onClose: () => void; onMade: (issued: Schemas["IssuedKey"]) => void };

export function NewKey({ onClose, onMade }: Props) {
  const [role, setRole] = useState<Role>("caller");
  const workflows = useWorkflows().data?.filter((workflow) => !workflow.internal) ?? [];
  const create = useMutation({
    mutationFn: async (form: FormData) => {
      const text = (name: string) => String(form.get(name) ?? "").trim();
      const body = {
        role,
        name: text("name"),
        workflows: form.getAll("workflow").map(String),
        ctx: context(text("ctx")),
        teams: commaList(text("teams")),
      };
      return data(api.POST("/api/keys", { body }));
    },
    onSuccess: onMade,
  });
  return (
    <Dialog title="Add a key" onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => (
          event.preventDefault(),
          create.mutate(new FormData(event.currentTarget))
        )}
      >
        <Field label="Name" hint="Who or what will hold it.">
          <Input name="name" required autoFocus maxLength={200} />
        </Field>
        <Field label="Role" hint={ROLES[role].may}>
          <Select value={role} onChange={(event) => setRole(event.target.value as Role)}>
            <Options of={Object.entries(ROLES).map(([role, { label }]) => [role, label])} />
          </Select>
        </Field>
        {role === "operator" && (
          <Field label="Teams" hint="Separated by commas. With none, it sees every task.">
            <Input name="teams" />
          </Field>
        )}
        {role === "caller" && (
          <>
            <div className="stack tight" role="group" aria-label="Workflows">
              <span className="settings-label">Workflows</span>
              {workflows.map(({ id, name }) => (
                <Checkbox key={id} name="workflow" value={id} label={name} />
              ))}
              <p className="field-hint">With none ticked, it may start any that is not internal.</p>
            </div>
            <Field label="Fixed ctx" hint="JSON. With none, the caller states its own.">
              <Textarea name="ctx" className="mono" spellCheck={false} />
            </Field>
          </>
        )}
        <ErrorNote error={create.error} />
        <Actions onCancel={onClose}>
          <Button type="submit" variant="primary" disabled={create.isPending}>
            Create key
          </Button>
        </Actions>
      </form>
    </Dialog>
  );
}
