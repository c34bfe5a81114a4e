import { Controls } from "@xyflow/react";
import { useMemo } from "react";
import { useKinds, useNames } from "../api/queries";
import type { Data } from "../lib/data";
import { toEdges, toNodes } from "./elements";
import { Flow } from "./Flow";
import { positionsOf } from "./layout";
import { readGraph } from "./model";
import type { RunOverlay } from "./types";

type GraphViewProps = {
  data: Data;
  run?: RunOverlay | null;
  selected?: string | null;
  onSelect?: (node: string) => void;
};

const FIT = { maxZoom: 1, padding: 0.08 };

/** A workflow's graph, read-only. It fills its parent, which must have a height. */
export function GraphView({ data, run, selected, onSelect }: GraphViewProps) {
  const kinds = useKinds().data;
  const names = useNames();
  const drawn = useMemo(() => {
    if (!kinds) return null;
    const graph = readGraph(data, kinds);
    const nodes = toNodes(graph, positionsOf(data, graph), { run, names });
    return {
      nodes: nodes.map((node) => ({
        ...node,
        selected: node.id === selected,
      })),
      edges: toEdges(graph, run),
    };
  }, [data, kinds, names, run, selected]);
  if (!drawn) return null;
  return (
    <Flow
      key={drawn.nodes.map((node) => node.id).join()}
      {...drawn}
      className={run ? "has-run" : undefined}
      fitView
      fitViewOptions={FIT}
      nodesDraggable={false}
      nodesFocusable={false}
      elementsSelectable={false}
      onNodeClick={(_, node) => onSelect?.(node.id)}
    >
      <Controls showInteractive={false} fitViewOptions={FIT} orientation="horizontal" />
    </Flow>
  );
}
