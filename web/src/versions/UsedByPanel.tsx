import "./versions.css";
import { useQuery } from "@tanstack/react-query";
import { Network } from "lucide-react";
import { Link } from "react-router";
import { api, data } from "../api/client";
import { workflowPath } from "../api/queries";
import { Badge, Empty, ErrorNote, Loading } from "../ui";

/** Fills the editor's side panel, a 380 px flex column. */
export function UsedByPanel({ workflow: id }: { workflow: string }) {
  const { data: uses, error } = useQuery({
    queryKey: ["workflows", id, "used-by"],
    queryFn: () => data(api.GET("/api/workflows/{id}/used-by", { params: { path: { id } } })),
  });
  if (!uses) return error ? <ErrorNote error={error} /> : <Loading />;
  if (!uses.items.length) {
    return (
      <Empty icon={Network} title="No workflow calls this one">
        To give it to an agent as a tool, add an Action to that agent and pick this workflow.
      </Empty>
    );
  }
  return (
    <ul className="plain-list versions" aria-label="Used by">
      {uses.items.map(({ workflow, node, tool, mode, pin, draft, published }, n) => (
        <li key={n} className="row">
          <div className="grow">
            <Link className="quiet-link" to={workflowPath(workflow.id, draft ? node : undefined)}>
              <strong>{workflow.name}</strong>
            </Link>
            <p className="muted small dotted">
              <code>{tool}</code>
              <span>{mode}</span>
              {pin && <span>pinned to version {pin}</span>}
            </p>
          </div>
          <Badge tone={published ? "ok" : "neutral"}>
            {published ? (draft ? "live" : "live, not in its draft") : "in its draft only"}
          </Badge>
        </li>
      ))}
    </ul>
  );
}
