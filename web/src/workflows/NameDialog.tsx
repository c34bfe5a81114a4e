import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import { Actions, Button, Dialog, Field, Input } from "../ui";

type Props = {
  title: string;
  verb: string;
  hint: string;
  initial?: string;
  onSubmit: (name: string) => Promise<unknown>;
  onClose: () => void;
};

export function NameDialog({ title, verb, hint, initial = "", onSubmit, onClose }: Props) {
  const [name, setName] = useState(initial);
  const submit = useMutation({
    mutationFn: () => onSubmit(name.trim() || "Untitled"),
    onSuccess: onClose,
  });
  return (
    <Dialog title={title} onClose={onClose}>
      <form className="stack" onSubmit={(event) => (event.preventDefault(), submit.mutate())}>
        <Field label="Name" hint={hint} error={submit.error?.message}>
          <Input
            autoFocus
            maxLength={200}
            placeholder="Untitled"
            value={name}
            onChange={(event) => setName(event.target.value)}
          />
        </Field>
        <Actions onCancel={onClose}>
          <Button type="submit" variant="primary" disabled={submit.isPending}>
            {verb}
          </Button>
        </Actions>
      </form>
    </Dialog>
  );
}
