import { ReactFlowProvider, useNodes, useReactFlow } from "@xyflow/react";
import { useEffect, useMemo } from "react";
import { useStoredGraph } from "../api/queries";
import { GraphView } from "../graph/GraphView";
import { ErrorNote } from "../ui";
import { versionName } from "./format";
import { overlayOf, type Row, type Runs } from "./tree";

const READABLE_ZOOM = 0.7;

type Props = { runs: Runs; row: Row; onSelect: (node: string) => void };

/** The selected run's path, on its workflow as it was when the tree started. */
export function Path({ runs, row: { run, step }, onSelect }: Props) {
  const { data: graph, error } = useStoredGraph(run.workflow, run.hash ?? undefined);
  const overlay = useMemo(() => overlayOf(run, runs), [run, runs]);
  return (
    <section className="card run-path" aria-label="Path on the graph">
      <ErrorNote error={error} />
      {graph && (
        <ReactFlowProvider key={graph.hash}>
          <GraphView data={graph.data} run={overlay} selected={step?.node} onSelect={onSelect} />
          <Follow node={step?.node} />
          <p className="caption truncate">{`${graph.name}, ${versionName(run.version)}, as it ran`}</p>
        </ReactFlowProvider>
      )}
    </section>
  );
}

/** Shows the selected node close enough to read, and the whole graph when there is none. */
function Follow({ node }: { node?: string }) {
  const { fitView } = useReactFlow();
  const drawn = useNodes().length > 0;
  useEffect(() => {
    if (!drawn) return;
    const duration = matchMedia("(prefers-reduced-motion)").matches ? 0 : 200;
    const nodes = node ? [{ id: node }] : undefined;
    void fitView({
      nodes,
      maxZoom: READABLE_ZOOM,
      padding: { x: "24px", top: "40px", bottom: "16px" },
      duration,
      interpolate: "linear",
    });
  }, [fitView, drawn, node]);
  return null;
}
