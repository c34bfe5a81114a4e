import { useMutation } from "@tanstack/react-query";
import { Upload } from "lucide-react";
import { useRef } from "react";
import { Link } from "react-router";
import { ApiError } from "../api/client";
import { workflowPath } from "../api/queries";
import { Button, Dialog, ErrorNote } from "../ui";
import { Problems } from "../ui/Problems";
import { importFile } from "./transfer";

export function ImportButton() {
  const input = useRef<HTMLInputElement>(null);
  const { mutate, reset, data: done, error, isPending } = useMutation({ mutationFn: importFile });
  const problems = done?.problems ?? (error instanceof ApiError ? error.problems : []);
  return (
    <>
      <Button icon={Upload} disabled={isPending} onClick={() => input.current?.click()}>
        Import
      </Button>
      <input
        ref={input}
        type="file"
        hidden
        accept=".yaml,.yml,.json"
        aria-label="File to import"
        onChange={({ target }) => {
          if (target.files?.[0]) mutate(target.files[0]);
          target.value = "";
        }}
      />
      {(done || error) && (
        <Dialog title={done ? "Imported" : "Nothing was imported"} onClose={reset}>
          <ul className="plain-list" hidden={!done}>
            {Object.entries(done?.ids ?? {}).map(([wanted, id]) => (
              <li key={id}>
                <Link to={workflowPath(id)}>{id}</Link>
                {wanted !== id && <span className="muted">, since the id {wanted} was taken</span>}
              </li>
            ))}
          </ul>
          {problems.length ? (
            <Problems problems={problems} onJump={reset} />
          ) : (
            <ErrorNote error={error} />
          )}
          <div className="dialog-actions">
            <Button onClick={reset}>Done</Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
