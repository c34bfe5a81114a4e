import { api, data } from "../api/client";
import { refreshWorkflows } from "../api/queries";
import { NameDialog } from "./NameDialog";

export function NewWorkflow({
  onMade,
  onClose,
}: {
  onMade: (id: string) => void;
  onClose: () => void;
}) {
  async function create(name: string) {
    const { info } = await data(api.POST("/api/workflows", { body: { name } }));
    await refreshWorkflows();
    onMade(info.id);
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
