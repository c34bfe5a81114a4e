import { ReactFlowProvider, useNodes, useReactFlow, useViewportStore } from "@xyflow/react";
import { useEffect, useMemo } from "react";
import { useStoredGraph } from "../api/queries";
import { gliding } from "../graph/Flow";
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

/** Shows the whole graph, or the selected node if the whole would be too small to read. */
function Follow({ node }: { node?: string }) {
  const { fitView, getNodes, getNodesBounds } = useReactFlow();
  const width = useViewportStore((view) => view.width);
  const height = useViewportStore((view) => view.height);
  const drawn = useNodes().length > 0;
  useEffect(() => {
    if (!drawn) return;
    const all = getNodesBounds(getNodes());
    const fits = Math.min(width / all.width, height / all.height) >= READABLE_ZOOM;
    void fitView({
      nodes: node && !fits ? [{ id: node }] : undefined,
      maxZoom: READABLE_ZOOM,
      padding: { x: "24px", top: "40px", bottom: "16px" },
      ...gliding(),
    });
  }, [fitView, getNodes, getNodesBounds, width, height, drawn, node]);
  return null;
}
