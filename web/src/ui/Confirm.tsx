import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Button } from "./controls";
import { Actions, Dialog } from "./overlays";
import { Refusal } from "./Problems";

type Props = {
  verb: string;
  name: string;
  /** The dialog shows what this throws, and leaves closing to it. */
  act: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
};

/** Asks before something that cannot be undone. */
export function Confirm({ verb, name, act, onClose, children }: Props) {
  const acting = useMutation({ mutationFn: act });
  return (
    <Dialog title={`${verb} ${name}?`} onClose={onClose}>
      <p>{children}</p>
      <Refusal error={acting.error} />
      <Actions onCancel={onClose}>
        <Button variant="danger" disabled={acting.isPending} onClick={() => acting.mutate()}>
          {verb}
        </Button>
      </Actions>
    </Dialog>
  );
}
