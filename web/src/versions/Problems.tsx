import "./versions.css";
import { ApiError, type Problem } from "../api/client";
import { ErrorNote, Note, type Tone } from "../ui";

export function Problems({ problems, tone }: { problems: Problem[]; tone?: Tone }) {
  return (
    <ul className="plain-list stack tight">
      {problems.map((problem, n) => (
        <li key={n}>
          <Note tone={tone ?? (problem.severity === "warning" ? "warn" : "danger")}>
            <p>
              {problem.message}
              <code className="versions-place">
                {problem.file}:{problem.line}
                {problem.node && ` · ${problem.node}`}
              </code>
            </p>
          </Note>
        </li>
      ))}
    </ul>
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
