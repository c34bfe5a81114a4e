import dagre from "@dagrejs/dagre";
import { getIn, type Data } from "../lib/data";
import type { Card, Graph, Link, Point } from "./model";
import { HEAD, sizeOf } from "./size";

export type Positions = Map<string, Point>;

const ACROSS = 64;
const BELOW = 64;
const BESIDE = 32;

/** The file's own positions, and a free place for every node that has none. */
export function positionsOf(data: Data, graph: Graph): Positions {
  const positions: Positions = new Map();
  for (const id of graph.cards.keys()) {
    const stored = getIn(data, ["layout", id]);
    const [x, y] = Array.isArray(stored) ? stored : [getIn(stored, ["x"]), getIn(stored, ["y"])];
    if (typeof x === "number" && typeof y === "number") positions.set(id, { x, y });
  }
  if (!positions.size) return tidy(graph);
  for (const card of graph.cards.values()) {
    if (positions.has(card.id)) continue;
    const link = graph.links.find((link) => link.target === card.id && positions.has(link.source));
    const wanted = link ? after(link, graph, positions) : positions.values().next().value!;
    positions.set(
      card.id,
      freePlace(card, wanted, graph, positions, link?.port.place === "attach"),
    );
  }
  return positions;
}

function after({ source, port }: Link, graph: Graph, positions: Positions): Point {
  const { x, y } = positions.get(source)!;
  const { width, height } = sizeOf(graph.cards.get(source)!);
  if (port.place !== "attach") return { x: x + width + ACROSS, y };
  return { x: x + (port.many ? width / 2 : -width / 2), y: y + height + BELOW };
}

export function freePlace(
  card: Card,
  wanted: Point,
  graph: Graph,
  taken: Positions,
  sideways = false,
) {
  const { width, height } = sizeOf(card);
  const others = [...taken].map(([id, point]) => ({ ...point, ...sizeOf(graph.cards.get(id)!) }));
  const at = { ...wanted };
  for (;;) {
    const hit = others.find(
      (o) =>
        at.x < o.x + o.width + 16 &&
        o.x < at.x + width + 16 &&
        at.y < o.y + o.height + 16 &&
        o.y < at.y + height + 16,
    );
    if (!hit) return at;
    if (sideways) at.x = hit.x + hit.width + BESIDE;
    else at.y = hit.y + hit.height + BESIDE;
  }
}

let last = { shape: "", positions: new Map() as Positions };

/** Typing in a field leaves the graph's shape as it was, and then costs no layout. */
function tidy(graph: Graph): Positions {
  const sizes = [...graph.cards.values()].map((card) => [card.id, sizeOf(card)]);
  const shape = JSON.stringify([sizes, graph.links.map((link) => link.id)]);
  if (shape !== last.shape) last = { shape, positions: arrange(graph) };
  return last.positions;
}

/** The flow runs from left to right. An agent and the row of nodes under it move as one box. */
function arrange(graph: Graph): Positions {
  const rows = rowsUnderAgents(graph);
  const attached = new Set([...rows.values()].flat().map((card) => card.id));
  const flow = new dagre.graphlib.Graph().setDefaultEdgeLabel(() => ({}));
  flow.setGraph({ rankdir: "LR", ranksep: ACROSS, nodesep: 24, ranker: "tight-tree" });
  for (const card of graph.cards.values()) {
    if (!attached.has(card.id)) flow.setNode(`#${card.id}`, boxOf(card, rows.get(card.id) ?? []));
  }
  for (const { source, target } of graph.links) {
    const ends = [`#${source}`, `#${target}`] as const;
    if (source !== target && ends.every((end) => flow.hasNode(end))) flow.setEdge(...ends);
  }
  dagre.layout(flow, { disableOptimalOrderHeuristic: true });

  const positions: Positions = new Map();
  for (const name of flow.nodes()) {
    const card = graph.cards.get(name.slice(1))!;
    const [centre, { width, height }] = [flow.node(name) as Point, sizeOf(card)];
    const y = centre.y - anchorOf(card);
    positions.set(card.id, { x: centre.x - width / 2, y });
    const row = rows.get(card.id) ?? [];
    let x = centre.x - widthOf(row) / 2;
    for (const below of row) {
      positions.set(below.id, { x, y: y + height + BELOW });
      x += sizeOf(below).width + gapAfter(below);
    }
  }
  return fromTrigger(graph, positions);
}

/** The height on a card that lines up with its neighbours, so that plain edges run straight. */
function anchorOf(card: Card) {
  const branches = card.ports.filter((port) => port.place === "branch").length;
  return branches > 2 ? sizeOf(card).height / 2 : HEAD / 2;
}

function boxOf(card: Card, row: Card[]) {
  const { width, height } = sizeOf(card);
  const under = Math.max(0, ...row.map((below) => BELOW + sizeOf(below).height));
  return { width: Math.max(width, widthOf(row)), height: 2 * (height + under - anchorOf(card)) };
}

function gapAfter(card: Card) {
  return card.ports.some((port) => port.targets.length) ? ACROSS : BESIDE;
}

function widthOf(row: Card[]) {
  return row.reduce((sum, card) => sum + sizeOf(card).width + gapAfter(card), -BESIDE);
}

/** What is on each agent's ports, each tool followed by its chain. */
function rowsUnderAgents({ cards, links }: Graph) {
  const rows = new Map<string, Card[]>();
  const seen = new Set<string>();
  const canHang = (card: Card) => card.ports.every((port) => port.place !== "attach");
  for (const { source, target } of links.filter((link) => link.port.place === "attach")) {
    const row = rows.get(source) ?? [];
    rows.set(source, row);
    let card = cards.get(target);
    while (card && canHang(card) && !seen.has(card.id)) {
      seen.add(card.id);
      row.push(card);
      card = cards.get(card.ports.find((port) => port.place === "next")?.targets[0] ?? "");
    }
  }
  return rows;
}

/** Draws the trigger up to its first node, and holds that one still as the graph grows. */
function fromTrigger(graph: Graph, positions: Positions): Positions {
  const { trigger } = graph;
  const start = trigger && positions.get(trigger.id);
  if (!start) return positions;
  const first = positions.get(trigger.ports[0]?.targets[0] ?? "");
  if (first) start.x = Math.max(start.x, first.x - ACROSS - sizeOf(trigger).width);
  const moved = ({ x, y }: Point) => ({ x: Math.round(x - start.x), y: Math.round(y - start.y) });
  return new Map([...positions].map(([id, point]) => [id, moved(point)]));
}

export function bottomOf(graph: Graph, positions: Positions) {
  return Math.max(
    0,
    ...[...positions].map(([id, { y }]) => y + sizeOf(graph.cards.get(id)!).height),
  );
}
