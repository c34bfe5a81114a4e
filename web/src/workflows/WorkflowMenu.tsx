import {
  CircleCheck,
  CircleDashed,
  CircleDot,
  Download,
  Ellipsis,
  Pencil,
  Trash2,
} from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import { api, type Schemas } from "../api/client";
import { refreshWorkflows } from "../api/queries";
import { draftOf, forgetDraft } from "../editor/draft";
import { Badge, IconButton, Menu, MenuItem, toast } from "../ui";
import { Confirm } from "../ui/Confirm";
import { NameDialog } from "./NameDialog";
import { exportWorkflow } from "./transfer";

type Props = { info: Schemas["WorkflowInfo"] };

export function StatusBadge({ info: { status, version } }: Props) {
  if (status === "draft") return <Badge icon={CircleDashed}>draft</Badge>;
  if (status === "changed")
    return (
      <Badge tone="warn" icon={CircleDot}>
        changed since v{version}
      </Badge>
    );
  return (
    <Badge tone="ok" icon={CircleCheck}>
      published v{version}
    </Badge>
  );
}

export function WorkflowMenu({ info }: Props) {
  const [dialog, setDialog] = useState<"rename" | "delete">();
  const close = () => setDialog(undefined);
  const hint = `Its id stays "${info.id}", so whatever calls it keeps working.`;
  return (
    <>
      <Menu trigger={<IconButton icon={Ellipsis} label={`More for ${info.name}`} />}>
        <MenuItem icon={Pencil} onSelect={() => setDialog("rename")}>
          Rename
        </MenuItem>
        <MenuItem icon={Download} onSelect={() => exportWorkflow(info.id)}>
          Export
        </MenuItem>
        <MenuItem icon={Trash2} danger onSelect={() => setDialog("delete")}>
          Delete
        </MenuItem>
      </Menu>
      {dialog === "rename" && (
        <NameDialog
          title="Rename workflow"
          verb="Rename"
          hint={hint}
          initial={info.name}
          onSubmit={(name) => rename(info.id, name)}
          onClose={close}
        />
      )}
      {dialog === "delete" && <DeleteDialog info={info} onClose={close} />}
    </>
  );
}

async function rename(id: string, name: string) {
  const draft = draftOf(id);
  await draft.read();
  if (!draft.state.served?.data)
    throw new Error("Its file cannot be read. Open the workflow to see why.");
  draft.edit((data) => ({ ...data, name }));
  await draft.flush();
  await refreshWorkflows();
}

function DeleteDialog({ info: { id, name, version }, onClose }: Props & { onClose: () => void }) {
  const navigate = useNavigate();
  async function remove() {
    await api.DELETE("/api/workflows/{id}", { params: { path: { id } } });
    await navigate("/");
    await forgetDraft(id);
    toast(`Deleted ${name}.`);
    await refreshWorkflows();
  }
  return (
    <Confirm verb="Delete" name={name} act={remove} onClose={onClose}>
      Its file is removed{version ? ", and it is no longer served" : ""}. Its past runs stay. This
      cannot be undone.
    </Confirm>
  );
}
