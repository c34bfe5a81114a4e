import { useMutation } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { Fragment } from "react";
import { Link } from "react-router";
import { api, ApiError, data, queryClient, type Schemas } from "../api/client";
import { useWorkflowName } from "../api/queries";
import { runPath } from "../runs/format";
import { Onward, When } from "../runs/marks";
import { refreshRun } from "../runs/queries";
import { Labelled, Value } from "../runs/Value";
import { Badge, Empty, ErrorNote, Loading, Note } from "../ui";
import { Bubble } from "../ui/Bubble";
import { AnswerForm, useAnswerDraft } from "./AnswerForm";
import { KINDS, useTask, type Task } from "./queries";

const OUTCOMES: Record<string, string> = {
  approve: "Approved",
  reject: "Rejected",
  done: "Answered",
  retry: "Sent to be tried again",
  fail: "Marked as not done",
};

export function TaskView({ id, next }: { id: string; next?: string }) {
  const { data: task, error } = useTask(id);
  if (task) return <Shown task={task} next={next} />;
  if (!error) return <Loading />;
  return (
    <Empty icon={SearchX} title="This task cannot be shown">
      {error.message}
    </Empty>
  );
}

function Shown({ task, next }: { task: Task; next?: string }) {
  const workflowName = useWorkflowName();
  const draft = useAnswerDraft(task.id);
  const answer = useMutation({
    mutationFn: (body: Schemas["TaskAnswer"]) =>
      data(api.POST("/api/tasks/{id}", { params: { path: { id: task.id } }, body })),
    async onSettled(_, error) {
      await Promise.all([
        queryClient.invalidateQueries({ queryKey: ["tasks"] }),
        refreshRun(task.run),
      ]);
      if (!error) draft.clear();
    },
  });
  const isOpen = task.status === "open";
  const refused = answer.error instanceof ApiError && answer.error.status === 409;
  const tooLate = !isOpen && (refused || (answer.isIdle && draft.touched));
  const { label, icon, tone } = KINDS[task.kind];

  return (
    <div className="inbox-task">
      <article className="stack" aria-label="Task">
        <header className="stack tight">
          <div className="row">
            <Badge tone={tone} icon={icon}>
              {label}
            </Badge>
            <span className="grow" />
            <Onward to={runPath(task.run)}>View run</Onward>
          </div>
          <h2>{task.title}</h2>
          <p className="muted dotted">
            <span>{workflowName(task.workflow)}</span>
            {task.team && <span>for {task.team}</span>}
            <When at={task.created_at} />
            {task.due_at && (
              <span>
                times out <When at={task.due_at} />
              </span>
            )}
          </p>
        </header>
        <Request task={task} />
        {!refused && <ErrorNote error={answer.error} />}
        {isOpen && (
          <AnswerForm task={task} draft={draft} busy={answer.isPending} onAnswer={answer.mutate} />
        )}
        <div className="stack" role="status">
          {tooLate && (
            <Note tone="warn">
              This task was settled while you had it open, so your answer was not used.
              {draft.reply && <q>{draft.reply}</q>}
            </Note>
          )}
          {!isOpen && <Outcome task={task} />}
        </div>
        {!isOpen && next && (
          <Link className="button inbox-next" to={`/inbox/${next}`}>
            Next open task
          </Link>
        )}
      </article>
      {task.messages.length > 0 && <Conversation messages={task.messages} />}
    </div>
  );
}

function Request({ task: { kind, data: request, title, status } }: { task: Task }) {
  const text = request.note ?? request.question;
  if (kind !== "approval" && kind !== "uncertain") {
    return !text || text === title ? null : (
      <Labelled label={kind === "handoff" ? "Note" : "Question"}>
        <Value value={text} whole />
      </Labelled>
    );
  }
  const tool = <code>{String(request.tool)}</code>;
  return (
    <>
      {kind === "uncertain" && (
        <Note tone="warn">
          <p>
            Depute called {tool} and does not know whether it took effect. {String(request.why)}
          </p>
          {status === "open" && <p>Look in the system that it acts on, then say what you found.</p>}
        </Note>
      )}
      {kind === "approval" && status === "open" && (
        <p>If you approve, {tool} runs with exactly this.</p>
      )}
      <Labelled label="Payload">
        <Value value={request.payload} whole />
      </Labelled>
    </>
  );
}

function Outcome({ task }: { task: Task }) {
  const { answer, answered_at: at } = task;
  if (task.status === "timed_out") return <Note tone="warn">Nobody answered in time.</Note>;
  if (!answer) return <Note>The run ended before anyone answered, so this task was closed.</Note>;
  const confirmed = task.kind === "uncertain" && answer.decision === "done";
  return (
    <>
      <Note tone={["reject", "fail"].includes(answer.decision) ? "neutral" : "ok"}>
        <p>
          {confirmed ? "Confirmed as done" : OUTCOMES[answer.decision]} by{" "}
          <strong>{task.answered_by}</strong>, {at && <When at={at} />}.
        </p>
      </Note>
      {answer.reply && (
        <Labelled label="Their reply">
          <Value value={answer.reply} whole />
        </Labelled>
      )}
      {Object.keys(answer.values).length > 0 && (
        <Labelled label="Their values">
          <Value value={answer.values} whole />
        </Labelled>
      )}
    </>
  );
}

function Conversation({ messages }: { messages: Task["messages"] }) {
  return (
    <section className="card inbox-conversation" aria-label="Conversation so far">
      <h3>Conversation so far</h3>
      {messages.map((message) => (
        <Fragment key={message.id}>
          <span className="sr-only">{message.role}: </span>
          <Bubble role={message.role} text={message.content} />
        </Fragment>
      ))}
    </section>
  );
}
