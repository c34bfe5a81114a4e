// What the editor shows when the file and the canvas cannot be kept in step.
import { FileWarning } from "lucide-react";
import { refreshWorkflows } from "../api/queries";
import { Button, cx, Note } from "../ui";
import { useDraft, useEditor } from "./context";

const LINES_AROUND = 5;

export function SaveTrouble({ readError }: { readError: Error | null }) {
  const { draft } = useEditor();
  const fault = useDraft((state) => state.fault);
  if (!fault && !readError) return null;
  const discard = () => draft.discard().then(refreshWorkflows);
  const clashes =
    fault?.status === 409 && fault.problems.map(({ message, line }) => `${message} (line ${line})`);
  return (
    <div className="save-trouble" role="alert">
      <Note tone="warn">
        <div className="row">
          <p className="grow">
            {clashes
              ? `The file was changed elsewhere, in the same place as your edit: ${clashes.join(", ")}. Nothing has been overwritten.`
              : !fault
                ? readError?.message
                : fault.status === 0
                  ? "The connection is lost. Your edits are kept in this tab, and will be saved when Depute is back."
                  : `Your edits are kept in this tab, but are not saved. ${fault.message.split("\n")[0]!.replace(/:$/, ".")}`}
          </p>
          {clashes && (
            <>
              <Button small onClick={() => draft.settle("mine")}>
                Keep mine
              </Button>
              <Button small onClick={() => draft.settle("file")}>
                Use the file's
              </Button>
            </>
          )}
          {!clashes && !!fault?.status && (
            <Button small onClick={discard}>
              Discard my edits
            </Button>
          )}
        </div>
      </Note>
    </div>
  );
}

export function BrokenFile() {
  const { problems, text } = useDraft((state) => state.served!);
  const lines = text ? text.split("\n") : [];
  return (
    <div className="page grow">
      <div className="page-inner broken">
        <h2 className="row">
          <FileWarning /> This file cannot be read
        </h2>
        <p className="muted">
          Fix it in a text editor, and the canvas comes back by itself. Until then Depute leaves the
          file as it is.
        </p>
        {problems.map(({ file, line = 1, message }, n) => (
          <section key={n} className="stack tight">
            <Note tone="danger">{`${file}, line ${line}: ${message}`}</Note>
            <pre className="card" hidden={!text}>
              {lines.map(
                (content, index) =>
                  Math.abs(index + 1 - line) <= LINES_AROUND && (
                    <div key={index} className={cx(index + 1 === line && "at-fault")}>
                      <span>{index + 1}</span>
                      {content.slice(0, 300)}
                    </div>
                  ),
              )}
            </pre>
          </section>
        ))}
      </div>
    </div>
  );
}
