import "@xyflow/react/dist/base.css";
import "./graph.css";
import { Background, ReactFlow, type ReactFlowProps } from "@xyflow/react";
import { CardView } from "./CardView";
import type { CardNode, LinkEdge } from "./elements";
import { LinkView } from "./LinkView";

export const MIN_ZOOM = 0.02;

const NODE_TYPES = { card: CardView };
const EDGE_TYPES = { link: LinkView };

/** React Flow as both the editor and the read-only view set it up. */
export function Flow({ children, ...props }: ReactFlowProps<CardNode, LinkEdge>) {
  return (
    <ReactFlow
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      minZoom={MIN_ZOOM}
      maxZoom={1.75}
      deleteKeyCode={null}
      zoomOnDoubleClick={false}
      edgesFocusable={false}
      disableKeyboardA11y
      attributionPosition="bottom-right"
      {...props}
    >
      <Background gap={20} size={1.2} />
      {children}
    </ReactFlow>
  );
}

/** How the view moves. */
export function gliding() {
  const duration = matchMedia("(prefers-reduced-motion)").matches ? 0 : 180;
  return { duration, interpolate: "linear" as const };
}
