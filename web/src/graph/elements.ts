// A graph as React Flow's nodes and edges.
import type { Edge, Node } from "@xyflow/react";
import { createContext } from "react";
import type { Problem } from "../api/client";
import type { Positions } from "./layout";
import type { Card, Graph, Link, Port } from "./model";
import { sizeOf } from "./size";
import type { NodeRun, RunOverlay } from "./types";

export type CardNode = Node<{
  card: Card;
  /** The name of the workflow that it calls. */
  callee?: string;
  problems?: Problem[];
  run?: NodeRun;
}>;
export type LinkEdge = Edge<{ link: Link }>;

/** What cards and edges may ask of the editor. Without it they are read-only. */
export type Intents = {
  pick: (node: string, port: Port, anchor: DOMRect) => void;
  open: (workflow: string) => void;
  unlink: (link: Link) => void;
};
export const IntentsContext = createContext<Intents | null>(null);

type Extras = { run?: RunOverlay | null; problems?: Problem[]; names: Map<string, string> };

export function toNodes(graph: Graph, positions: Positions, extras: Extras): CardNode[] {
  const runs = new Map(Object.entries(extras.run?.nodes ?? {}));
  return [...graph.cards.values()].map((card) => ({
    id: card.id,
    type: "card",
    position: positions.get(card.id)!,
    ...sizeOf(card),
    measured: sizeOf(card),
    ariaLabel: `${card.kind?.label ?? "Unknown"} node ${card.id}`,
    data: {
      card,
      callee: extras.names.get(card.fields.workflow as string),
      problems: extras.problems?.filter((problem) => problem.node === card.id),
      run: runs.get(card.id),
    },
  }));
}

export function toEdges(graph: Graph, run?: RunOverlay | null): LinkEdge[] {
  const taken = run ? takenLinks(graph, run) : new Set();
  return graph.links.map((link) => ({
    id: link.id,
    type: "link",
    source: link.source,
    target: link.target,
    sourceHandle: link.port.key,
    targetHandle: link.port.place === "attach" ? "top" : "left",
    className: `link-${link.port.place}${taken.has(link) ? " taken" : ""}`,
    zIndex: 0,
    ariaLabel: `${link.port.label} of ${link.source} to ${link.target}`,
    data: { link },
  }));
}

export function takenLinks({ cards, links }: Graph, run: RunOverlay): Set<Link> {
  const runs = new Map(Object.entries(run.nodes));
  const steps = new Set(run.path.map((id, n) => `${run.path[n - 1]}\n${id}`));
  const isTaken = ({ source, port, target }: Link) => {
    const from = runs.get(source);
    if (!from) return false;
    if (port.place === "attach") return runs.has(target);
    if (!runs.has(target)) return false;
    const chosen = port.key === "else" ? "else" : port.label;
    const last =
      port.place === "branch"
        ? chosen === from.branch
        : (port.place === "fault") === (from.status === "failed");
    // In a loop a node leaves by several ports, and only the path remembers the earlier ones.
    const only =
      cards.get(source)!.ports.filter((other) => other.targets.includes(target)).length === 1;
    return last || (only && steps.has(`${source}\n${target}`));
  };
  return new Set(links.filter(isTaken));
}
