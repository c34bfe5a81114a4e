import { Link } from "react-router";
import { ApiError, isError, type Problem } from "../api/client";
import { workflowPath } from "../api/queries";
import { ErrorNote, Note, type Tone } from "./display";
import { toast } from "./toasts";

/** That of the gravest. */
export function toneOf(...problems: Problem[]): Tone {
  return problems.some(isError) ? "danger" : problems.length ? "warn" : "ok";
}

type Props = {
  problems: Problem[];
  tone?: Tone;
  /** With this, a problem in a workflow links to its node, and this is called on the way. */
  onJump?: () => void;
};

export function Problems({ problems, tone, onJump }: Props) {
  return (
    <ul className="plain-list stack tight">
      {problems.map((problem, n) => (
        <li key={n}>
          <Note tone={tone ?? toneOf(problem)}>
            <p>
              {problem.message}
              <Place problem={problem} onJump={onJump} />
            </p>
          </Note>
        </li>
      ))}
    </ul>
  );
}

function Place({
  problem: { file, line, node },
  onJump,
}: Pick<Props, "onJump"> & { problem: Problem }) {
  const place = `${file}, line ${line}${node ? `, node ${node}` : ""}`;
  const workflow = onJump && /^workflows\/(.+)\.ya?ml$/.exec(file ?? "")?.[1];
  return (
    <code className="problem-place">
      {workflow ? (
        <Link to={workflowPath(workflow, node)} onClick={onJump}>
          {place}
        </Link>
      ) : (
        place
      )}
    </code>
  );
}

/** An error, with its problems one by one if it has any. */
export function Refusal({ error }: { error: Error | null }) {
  if (!(error instanceof ApiError && error.problems.length)) return <ErrorNote error={error} />;
  return (
    <div className="stack tight">
      <h3>{error.message.split("\n")[0]}</h3>
      <Problems problems={error.problems} />
    </div>
  );
}

/** An error as a toast, with its first few problems. */
export function report(error: Error) {
  const problems = error instanceof ApiError ? error.problems : [];
  const lines = problems
    .slice(0, 3)
    .map(({ node, message }) => (node ? `${node}: ${message}` : message));
  toast(
    lines.length ? [error.message.split("\n")[0], ...lines].join("\n") : error.message,
    "danger",
  );
}
