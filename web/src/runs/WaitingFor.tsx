import { Hourglass } from "lucide-react";
import { Onward } from "./marks";
import { openTasks, type Run, type Runs, type Step } from "./tree";
import { excerpt } from "./values";

const SHOWN = 4;

function describe({ name, input = {} }: Step): string {
  switch (name) {
    case "approval":
      return `Waiting for approval of ${input.tool}`;
    case "uncertain":
      return `Waiting for someone to check whether ${input.tool} happened`;
    case "question":
      return `Waiting for an operator: ${excerpt(input.question)}`;
    case "ask":
      return "Waiting for the user's next message";
    default:
      return input.note ? `Handed to a person: ${excerpt(input.note)}` : "Handed to a person";
  }
}

/** The open tasks of a run and all below it, each with its way to the inbox. */
export function WaitingFor({ run, runs }: { run: Run; runs: Runs }) {
  const tasks = openTasks(run, runs);
  if (!tasks.length) return null;
  return (
    <ul className="plain-list waiting-for" aria-label="Open tasks">
      {tasks.slice(0, SHOWN).map((step) => (
        <li key={step.task} className="row">
          <Hourglass />
          <span className="grow">{describe(step)}</span>
          {step.name !== "ask" && <Onward to={`/inbox/${step.task}`}>Answer</Onward>}
        </li>
      ))}
      {tasks.length > SHOWN && <li>and {tasks.length - SHOWN} more</li>}
    </ul>
  );
}
