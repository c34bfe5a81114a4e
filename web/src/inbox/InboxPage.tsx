import "./inbox.css";
import { Inbox } from "lucide-react";
import { useState } from "react";
import { Navigate, NavLink, useNavigate, useParams } from "react-router";
import { useWorkflowName } from "../api/queries";
import { When } from "../runs/marks";
import { excerpt } from "../runs/values";
import { Button, cx, Empty, ErrorNote, Loading, Options, Select } from "../ui";
import { KINDS, useTasks, type Task, type TaskStatus } from "./queries";
import { TaskView } from "./TaskView";

const STATUSES = { open: "Open", answered: "Answered", timed_out: "Timed out", closed: "Closed" };

export function InboxPage() {
  const { id } = useParams();
  const navigate = useNavigate();
  const [status, setStatus] = useState<TaskStatus>("open");
  const { query, tasks } = useTasks(status);
  const next = tasks?.find((task) => task.id !== id && task.status === "open");

  function show(chosen: TaskStatus) {
    setStatus(chosen);
    void navigate("/inbox");
  }

  return (
    <div className="inbox">
      <title>Inbox · Depute</title>
      <div className="inbox-side">
        <header className="row">
          <h1 className="grow">Inbox</h1>
          <Select
            aria-label="Show"
            value={status}
            onChange={(event) => show(event.target.value as TaskStatus)}
          >
            <Options of={Object.entries(STATUSES)} />
          </Select>
        </header>
        <nav className="inbox-list" aria-label="Tasks">
          <ErrorNote error={query.error} />
          {tasks?.map((task) => (
            <Item key={task.id} task={task} />
          ))}
          {tasks?.length === 0 && (
            <p className="muted">No {STATUSES[status].toLowerCase()} tasks.</p>
          )}
          {query.hasNextPage && (
            <Button onClick={() => void query.fetchNextPage()}>Show more</Button>
          )}
        </nav>
      </div>
      {/* The address holds the choice, so a list that changes never swaps the task under a click. */}
      {!id && tasks?.[0] && <Navigate to={`/inbox/${tasks[0].id}`} replace />}
      {!id && query.isPending && <Loading />}
      {!id && tasks?.length === 0 && (
        <Empty
          icon={Inbox}
          title={status === "open" ? "Nothing is waiting for you" : "Nothing here"}
        >
          Approvals, handoffs and questions from agents arrive here. Each run waits for its answer,
          for as long as that takes.
        </Empty>
      )}
      {id && <TaskView key={id} id={id} next={next?.id} />}
    </div>
  );
}

function Item({ task }: { task: Task }) {
  const workflowName = useWorkflowName();
  const { icon: Icon, label, tone } = KINDS[task.kind];
  const about = task.data.payload
    ? excerpt(task.data.payload)
    : task.messages.findLast((m) => m.role === "user")?.content;
  return (
    <NavLink to={`/inbox/${task.id}`} className="inbox-item">
      <Icon className={cx("inbox-icon", tone)} role="img" aria-label={label} />
      <span className="grow">
        <strong className="truncate" title={task.title}>
          {task.title}
        </strong>
        <span className="truncate muted">{about}</span>
        <span className="truncate muted small dotted">
          <When at={task.created_at} />
          <span>{task.team ?? workflowName(task.workflow)}</span>
        </span>
      </span>
    </NavLink>
  );
}
