export type NodeRun = {
  status: "running" | "waiting" | "done" | "failed";
  /** The branch that a condition took, by name, or "else". */
  branch?: string;
  /** A few words for the card, such as "41 ms" or what a child is doing. */
  detail?: string;
};

/** One run of one workflow, drawn over its graph. */
export type RunOverlay = {
  run: string;
  /** By node id. Nodes that did not run are left out. */
  nodes: Record<string, NodeRun>;
  /** The node id of each step in the order they started, repeats included. It lights the edges. */
  path: string[];
};
