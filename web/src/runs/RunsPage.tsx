import "./runs.css";
import { keepPreviousData, useInfiniteQuery } from "@tanstack/react-query";
import { Activity, CornerDownRight, SearchX } from "lucide-react";
import { Link } from "react-router";
import { api, data } from "../api/client";
import { useWorkflowName, useWorkflows } from "../api/queries";
import {
  Badge,
  Button,
  Checkbox,
  Empty,
  ErrorNote,
  Field,
  Input,
  Loading,
  Options,
  Page,
  Select,
} from "../ui";
import { useQueryState } from "./address";
import { cost, runPath, tokens, versionName } from "./format";
import { StateBadge, STATES, When } from "./marks";
import { isJob, timeOf, type Run, type State } from "./tree";
import { excerpt } from "./values";

const PERIODS = { 1: "Last hour", 24: "Last 24 hours", 168: "Last 7 days", 720: "Last 30 days" };

type Filters = Partial<
  Record<"workflow" | "status" | "conversation" | "hours" | "children", string>
>;

/** A workflow that only others call has no runs but child runs. */
function showsChildren(filters: Filters) {
  return Boolean(filters.children || filters.workflow);
}

function useRuns(filters: Filters) {
  return useInfiniteQuery({
    queryKey: ["runs", filters],
    queryFn: ({ pageParam }) => {
      const hours = Number(filters.hours);
      const query = {
        workflow: filters.workflow,
        status: filters.status as State | undefined,
        conversation: filters.conversation,
        since: hours ? new Date(Date.now() - hours * 3_600_000).toISOString() : undefined,
        parent: showsChildren(filters) ? undefined : "none",
        cursor: pageParam,
      };
      return data(api.GET("/api/runs", { params: { query } }));
    },
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    placeholderData: keepPreviousData,
    refetchInterval: 2000,
  });
}

export function RunsPage() {
  const [filters, setFilters] = useQueryState();
  const filtered = Object.keys(filters).length > 0;
  const query = useRuns(filters);
  const runs = query.data?.pages.flatMap((page) => page.items as Run[]);

  return (
    <Page title="Runs" lead="Every message that a workflow handled, newest first.">
      <FilterBar filters={filters} onChange={(changed) => setFilters({ ...filters, ...changed })} />
      <ErrorNote error={query.error} />
      {query.isPending && <Loading />}
      {runs && runs.length > 0 && <RunTable runs={runs} />}
      {runs?.length === 0 && filtered && (
        <Empty
          icon={SearchX}
          title="No run matches"
          actions={<Button onClick={() => setFilters({})}>Clear filters</Button>}
        />
      )}
      {runs?.length === 0 && !filtered && (
        <Empty
          icon={Activity}
          title="No runs yet"
          actions={
            <Link className="button primary" to="/">
              Open a workflow
            </Link>
          }
        >
          Send a message in a workflow's test chat, and its run appears here with every step.
        </Empty>
      )}
      {query.hasNextPage && (
        <Button disabled={query.isFetchingNextPage} onClick={() => void query.fetchNextPage()}>
          Show older runs
        </Button>
      )}
    </Page>
  );
}

function FilterBar({
  filters,
  onChange,
}: {
  filters: Filters;
  onChange: (changed: Filters) => void;
}) {
  const workflows = useWorkflows().data ?? [];
  const choice = (label: string, key: keyof Filters, any: string, options: [string, string][]) => (
    <Field label={label}>
      <Select
        value={filters[key] ?? ""}
        onChange={(event) => onChange({ [key]: event.target.value })}
      >
        <Options of={[["", any], ...options]} />
      </Select>
    </Field>
  );
  return (
    <div className="runs-filters" role="search">
      {choice(
        "Workflow",
        "workflow",
        "All workflows",
        workflows.map((w) => [w.id, w.name]),
      )}
      {choice(
        "Status",
        "status",
        "Any status",
        Object.entries(STATES).map(([id, s]) => [id, s.label]),
      )}
      {choice("Started", "hours", "Any time", Object.entries(PERIODS))}
      <Field label="Conversation">
        <Input
          placeholder="Its exact name"
          value={filters.conversation ?? ""}
          onChange={(event) => onChange({ conversation: event.target.value })}
        />
      </Field>
      <Checkbox
        label="Child runs too"
        checked={showsChildren(filters)}
        disabled={Boolean(filters.workflow)}
        onChange={(event) => onChange({ children: event.target.checked ? "1" : "" })}
      />
    </div>
  );
}

function RunTable({ runs }: { runs: Run[] }) {
  const workflowName = useWorkflowName();
  return (
    <div className="card">
      <table className="table runs-table">
        <thead>
          <tr>
            <th>Status</th>
            <th>Workflow</th>
            <th>Message and outcome</th>
            {["Tokens", "Cost", "Time", "Started"].map((name) => (
              <th key={name} className="figure">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {runs.map((run) => (
            <tr key={run.id}>
              <td>
                <StateBadge state={run.status} />
              </td>
              <td>
                <div className="row">
                  {run.parent && (
                    <CornerDownRight className="muted" role="img" aria-label="Child run" />
                  )}
                  <Link
                    className="truncate"
                    to={runPath(run.id)}
                    title={workflowName(run.workflow)}
                  >
                    {workflowName(run.workflow)}
                  </Link>
                  <span className="muted small">{versionName(run.version)}</span>
                  {isJob(run) && <Badge>job</Badge>}
                </div>
              </td>
              <td>
                <div className="truncate">{run.message}</div>
                <div className="truncate muted small">{excerpt(run.error ?? run.reply ?? "")}</div>
              </td>
              <td className="figure muted">{tokens(run.usage)}</td>
              <td className="figure muted">{cost(run.usage)}</td>
              <td className="figure muted">{timeOf(run)}</td>
              <td className="figure muted">
                <When at={run.started_at} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
