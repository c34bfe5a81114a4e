import { FlaskConical } from "lucide-react";
import { useState } from "react";
import { api, data } from "../api/client";
import { Button, toast } from "../ui";
import { NameDialog } from "../workflows/NameDialog";
import type { Run } from "./tree";

export function SaveAsTest({ run }: { run: Run }) {
  const [naming, setNaming] = useState(false);

  async function save(name: string) {
    const params = { path: { id: run.id } };
    const { file } = await data(api.POST("/api/runs/{id}/test", { params, body: { name } }));
    toast(`Saved as ${file}. Run it with "depute test".`);
  }

  return (
    <>
      <Button icon={FlaskConical} onClick={() => setNaming(true)}>
        Save as test
      </Button>
      {naming && (
        <NameDialog
          title="Save as test"
          verb="Save"
          hint="The file in tests/ will hold this conversation's messages, ctx and tool results. Look for personal data before you commit it."
          initial={[...run.message].slice(0, 60).join("")}
          onSubmit={save}
          onClose={() => setNaming(false)}
        />
      )}
    </>
  );
}
