import "./workflows.css";
import { Bot, CornerDownRight, FileWarning, Lock, Plus, Workflow } from "lucide-react";
import { useMemo, useState } from "react";
import { Link, useNavigate } from "react-router";
import { useWorkflowName, useWorkflows, workflowPath, type WorkflowInfo } from "../api/queries";
import { byWords, useCommands } from "../shell/commands";
import { Badge, Button, Empty, ErrorNote, Input, Loading, Page } from "../ui";
import { ImportButton } from "./ImportButton";
import { NewWorkflow } from "./NewWorkflow";
import { StatusBadge, WorkflowMenu } from "./WorkflowMenu";

const WORTH_SEARCHING = 6;

export function WorkflowsPage() {
  const { data: workflows, error } = useWorkflows();
  const workflowName = useWorkflowName();
  const [creating, setCreating] = useState(false);
  const [search, setSearch] = useState("");
  const navigate = useNavigate();
  useCommands(
    useMemo(
      () => [{ group: "Actions", label: "New workflow", keys: "N", run: () => setCreating(true) }],
      [],
    ),
  );
  const found = workflows?.filter(({ id, name, description }) =>
    byWords(name, search, [id, description]),
  );
  const actions = (
    <>
      {((workflows?.length ?? 0) >= WORTH_SEARCHING || search) && (
        <Input
          type="search"
          className="workflow-search"
          aria-label="Search workflows"
          placeholder="Search"
          value={search}
          onChange={(event) => setSearch(event.target.value)}
        />
      )}
      <ImportButton />
      <Button variant="primary" icon={Plus} onClick={() => setCreating(true)}>
        New workflow
      </Button>
    </>
  );
  return (
    <Page
      title="Workflows"
      lead="Any workflow can be given to an agent as a tool."
      actions={actions}
    >
      <ErrorNote error={error} />
      {!workflows && !error && <Loading />}
      {workflows?.length === 0 && (
        <div className="card">
          <Empty
            icon={Workflow}
            title="No workflows yet"
            actions={<Button onClick={() => setCreating(true)}>Create the first one</Button>}
          >
            Start with a trigger and an agent. Each workflow is one YAML file in this workspace's
            workflows folder.
          </Empty>
        </div>
      )}
      {search && !found?.length && <p className="muted">No workflow matches that.</p>}
      {!!found?.length && (
        <ul className="plain-list card workflow-list">
          {found.map((info) => (
            <Row key={info.id} info={info} workflowName={workflowName} />
          ))}
        </ul>
      )}
      {creating && (
        <NewWorkflow
          onMade={({ id }) => navigate(workflowPath(id))}
          onClose={() => setCreating(false)}
        />
      )}
    </Page>
  );
}

function Row({ info, workflowName }: { info: WorkflowInfo; workflowName: (id: string) => string }) {
  return (
    <li>
      <span className="kind-icon" data-kind={info.has_agent ? "action" : undefined}>
        {info.has_agent ? <Bot /> : <Workflow />}
      </span>
      <div className="grow">
        <div className="row">
          <Link className="truncate" to={workflowPath(info.id)}>
            {info.name}
          </Link>
          <span className="mono muted truncate">{info.id}</span>
        </div>
        {info.description && <p className="muted truncate">{info.description}</p>}
        {info.calls.length > 0 && (
          <p className="workflow-calls">
            <CornerDownRight />
            <span className="truncate">Calls {info.calls.map(workflowName).join(", ")}</span>
          </p>
        )}
      </div>
      {!info.readable && (
        <Badge tone="danger" icon={FileWarning}>
          cannot be read
        </Badge>
      )}
      {info.internal && <Badge icon={Lock}>internal</Badge>}
      <StatusBadge info={info} />
      <WorkflowMenu info={info} />
    </li>
  );
}
