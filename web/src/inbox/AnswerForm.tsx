import { Check, X } from "lucide-react";
import { useState, type FormEvent } from "react";
import { create } from "zustand";
import type { Schemas } from "../api/client";
import { useSession } from "../api/session";
import { readFields, type Fields, type Typed } from "../forms/declared";
import { DeclaredFields } from "../forms/DeclaredFields";
import { Button, Field, Textarea } from "../ui";
import type { Decision, Task } from "./queries";

const REPLY_FIELDS = {
  approval: { label: "Reason", hint: "Optional. If you reject, the agent is told why." },
  handoff: { label: "Reply", hint: "Optional. The user gets this, unless a later step replies." },
  question: {
    label: "Answer",
    hint: "This goes to the agent, which words its own reply to the user.",
  },
  uncertain: { label: "What you found", hint: "Optional. The run gets this with your decision." },
};

const FINDINGS: { decision: Decision; label: string; means: string }[] = [
  {
    decision: "done",
    label: "It happened",
    means: "The run goes on as if the call had worked. Nothing is sent again.",
  },
  {
    decision: "retry",
    label: "Try again",
    means: "The same call is sent once more. If the first did go through, it may happen twice.",
  },
  {
    decision: "fail",
    label: "Give up",
    means:
      "It did not happen and is not sent again. The step fails, and the run handles the error.",
  },
];

const BLANK = { reply: "", typed: {} as Typed };
const useDrafts = create<Record<string, typeof BLANK>>(() => ({}));
useSession.subscribe(() => useDrafts.setState({}, true));

/** What has been typed. It survives a look at the run, and is shown if the task closes first. */
export function useAnswerDraft(task: string) {
  const { reply, typed } = useDrafts((drafts) => drafts[task] ?? BLANK);
  const setReply = (reply: string) => useDrafts.setState({ [task]: { reply, typed } });
  const setTyped = (typed: Typed) => useDrafts.setState({ [task]: { reply, typed } });
  const clear = () => useDrafts.setState({ [task]: BLANK });
  const touched = Boolean(reply || Object.keys(typed).length);
  return { reply, setReply, typed, setTyped, clear, touched };
}

type Props = {
  task: Task;
  draft: ReturnType<typeof useAnswerDraft>;
  busy: boolean;
  onAnswer: (answer: Schemas["TaskAnswer"]) => void;
};

export function AnswerForm({ task, draft, busy, onAnswer }: Props) {
  const [tried, setTried] = useState(false);
  if (task.kind === "ask") return null;
  const fields = (task.data.form ?? {}) as Fields;
  const { values, errors, ok } = readFields(fields, draft.typed);
  const unanswered = task.kind === "question" && !draft.reply.trim();

  function decide(decision: Decision) {
    setTried(true);
    if (ok && !unanswered) onAnswer({ decision, reply: draft.reply, values });
  }

  function submit(event: FormEvent) {
    event.preventDefault();
    decide("done");
  }

  return (
    <form onSubmit={submit}>
      <fieldset className="stack" disabled={busy}>
        <DeclaredFields
          fields={fields}
          typed={draft.typed}
          errors={tried ? errors : {}}
          onChange={draft.setTyped}
        />
        <Field {...REPLY_FIELDS[task.kind]} error={tried && unanswered && "Write your answer."}>
          <Textarea value={draft.reply} onChange={(event) => draft.setReply(event.target.value)} />
        </Field>
        {task.kind === "approval" && (
          <div className="row">
            <Button variant="primary" icon={Check} onClick={() => decide("approve")}>
              Approve
            </Button>
            <Button variant="danger" icon={X} onClick={() => decide("reject")}>
              Reject
            </Button>
          </div>
        )}
        {task.kind === "uncertain" && (
          <div className="inbox-findings">
            {FINDINGS.map(({ decision, label, means }) => (
              <div key={decision}>
                <Button aria-describedby={`means-${decision}`} onClick={() => decide(decision)}>
                  {label}
                </Button>
                <p id={`means-${decision}`} className="muted small">
                  {means}
                </p>
              </div>
            ))}
          </div>
        )}
        {(task.kind === "handoff" || task.kind === "question") && (
          <div>
            <Button variant="primary" type="submit" icon={Check}>
              {task.kind === "handoff" ? "Done" : "Send answer"}
            </Button>
          </div>
        )}
      </fieldset>
    </form>
  );
}
