import type { Data, RunOverlay } from "./types";

export type GraphViewProps = {
  data: Data;
  run?: RunOverlay | null;
  selected?: string | null;
  onSelect?: (node: string) => void;
};

/** A workflow's graph, read-only. It fills its parent, which must have a height. */
export function GraphView(_: GraphViewProps) {
  return null;
}
