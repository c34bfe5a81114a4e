import { api, data, type Schemas } from "../api/client";
import { refreshWorkflows } from "../api/queries";
import { NameDialog } from "./NameDialog";

export function NewWorkflow({
  onMade,
  onClose,
}: {
  onMade: (info: Schemas["WorkflowInfo"]) => void;
  onClose: () => void;
}) {
  async function create(name: string) {
    const { info } = await data(api.POST("/api/workflows", { body: { name } }));
    await refreshWorkflows();
    onMade(info);
  }
  const hint = "Its id, and the name of its file, are made from this.";
  return (
    <NameDialog
      title="New workflow"
      verb="Create"
      hint={hint}
      onSubmit={create}
      onClose={onClose}
    />
  );
}
