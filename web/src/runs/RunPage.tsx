import "./runs.css";
import { ChevronRight, SearchX, CircleStop } from "lucide-react";
import { useMemo, useState } from "react";
import { Link, useParams } from "react-router";
import { useKinds, useWorkflowName, workflowPath } from "../api/queries";
import { plural } from "../lib/words";
import { Badge, Button, cx, Empty, ErrorNote, Loading, Note } from "../ui";
import { useQueryState } from "./address";
import { cost, runPath, tokens, versionName } from "./format";
import { Inspector } from "./Inspector";
import { StateBadge, When } from "./marks";
import { Path } from "./Path";
import { useCancel, useRunTree } from "./queries";
import { SaveAsTest } from "./SaveAsTest";
import { Timeline } from "./Timeline";
import { buildRows, elapsed, flatten, isJob, isOver, latestVisit } from "./tree";
import type { Row, Run, Runs } from "./tree";
import { Value } from "./Value";
import { WaitingFor } from "./WaitingFor";

export function RunPage() {
  const id = useParams().id!;
  const { data: runs, error } = useRunTree(id);
  useKinds(); // for the graph, which would otherwise ask only once the run has arrived
  if (runs?.[id]) return <RunView key={id} runs={runs} run={runs[id]} error={error} />;
  if (!runs && !error) return <Loading />;
  return (
    <Empty
      icon={SearchX}
      title="This run cannot be shown"
      actions={<Link to="/runs">See all runs</Link>}
    >
      {error?.message ?? `There is no run "${id}".`}
    </Empty>
  );
}

function RunView({ runs, run, error }: { runs: Runs; run: Run; error: Error | null }) {
  const [query, setQuery] = useQueryState();
  // The graph takes the room that the timeline leaves, unless the timeline is still growing.
  const [settled] = useState(() => Object.values(runs).every(isOver));
  const head = useMemo(() => buildRows(runs, run), [runs, run]);
  const rows = useMemo(() => flatten(head), [head]);
  const selected = rows.find((row) => row.id === query.step) ?? head;
  const select = (row: Row) => setQuery(row === head ? {} : { step: row.id });

  function selectNode(node: string) {
    const visit = latestVisit(rows, selected.run, node);
    if (visit) select(visit);
  }

  return (
    <div className={cx("run", settled && "settled")}>
      <Heading runs={runs} head={head} />
      <div className="run-main">
        <ErrorNote error={error} />
        {run.error && <Note tone="danger">{run.error}</Note>}
        <WaitingFor run={run} runs={runs} />
        <Timeline head={head} selected={selected} onSelect={select} />
        <Path runs={runs} row={selected} onSelect={selectNode} />
      </div>
      <div className="run-side">
        <Exchange run={run} />
        <Inspector key={selected.id} row={selected} />
      </div>
    </div>
  );
}

function Heading({ runs, head }: { runs: Runs; head: Row }) {
  const { run } = head;
  const workflowName = useWorkflowName();
  const cancel = useCancel();
  const name = workflowName(run.workflow);
  const above: string[] = [];
  for (let id = run.parent; id; id = runs[id]?.parent ?? null) above.unshift(id);
  const facts = [
    elapsed(head),
    run.usage.model_calls && plural(run.usage.model_calls, "model call"),
    tokens(run.usage) && `${tokens(run.usage)} tokens`,
    cost(run.usage),
  ];
  return (
    <header className="run-head row">
      <title>{`Run of ${name} · Depute`}</title>
      <div className="grow">
        <div className="row">
          <nav className="row run-crumbs" aria-label="Breadcrumbs">
            <Crumb to="/runs" name="Runs" />
            {above.map((id) => (
              <Crumb
                key={id}
                to={runPath(id)}
                name={runs[id] ? workflowName(runs[id].workflow) : "Parent run"}
              />
            ))}
          </nav>
          <h1 className="truncate" title={name}>
            {name}
          </h1>
          <span className="row" role="status">
            <StateBadge state={run.status} />
          </span>
          <Badge>{versionName(run.version)}</Badge>
          {isJob(run) && <Badge>job</Badge>}
        </div>
        <p className="muted dotted">
          <When at={run.started_at} />
          {facts.filter(Boolean).map((fact) => (
            <span key={fact}>{fact}</span>
          ))}
        </p>
      </div>
      {run.conversation && (
        <Link
          className="button ghost"
          to={`/runs?${new URLSearchParams({ conversation: run.conversation })}`}
        >
          Conversation
        </Link>
      )}
      <Link className="button" to={workflowPath(run.workflow)}>
        Open workflow
      </Link>
      {!["running", "cancelled"].includes(run.status) && <SaveAsTest run={run} />}
      {!isOver(run) && (
        <Button
          variant="danger"
          icon={CircleStop}
          disabled={cancel.isPending}
          onClick={() => cancel.mutate(run.id)}
        >
          {cancel.isPending ? "Cancelling…" : "Cancel run"}
        </Button>
      )}
    </header>
  );
}

function Crumb({ to, name }: { to: string; name: string }) {
  return (
    <>
      <Link className="quiet-link truncate" to={to} title={name}>
        {name}
      </Link>
      <ChevronRight />
    </>
  );
}

function Exchange({ run }: { run: Run }) {
  const said = Object.entries({ Message: run.message, Reply: run.reply }).filter(
    ([, text]) => text,
  );
  if (!said.length) return null;
  return (
    <section className="card run-exchange" aria-label="Message and reply" tabIndex={0}>
      {said.map(([label, text]) => (
        <div key={label}>
          <span className="caption">{label}</span>
          <Value value={text} />
        </div>
      ))}
    </section>
  );
}
