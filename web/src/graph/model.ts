import type { Kind, Kinds } from "../api/queries";
import { asData, asList, asText, getIn, type Data, type Path } from "../lib/data";

export type Point = { x: number; y: number };

/** One `+` on a card. A condition has one for each branch. */
export type Port = {
  key: string;
  path: Path;
  label: string;
  many: boolean;
  /** `attach` hangs a node under an agent, and `fault` is where a failure goes. */
  place: "next" | "branch" | "fault" | "attach";
  targets: string[];
};

export type Card = { id: string; fields: Data; kind?: Kind; ports: Port[] };
export type Link = { id: string; source: string; port: Port; target: string };
export type Graph = { cards: Map<string, Card>; links: Link[]; trigger?: Card };

export function portsOf(fields: Data, kind: Kind | undefined): Port[] {
  const branching = kind?.ports.some((port) => port.within);
  return (kind?.ports ?? []).flatMap(({ field, label, accepts, many = false, within }) => {
    const onward = field.startsWith("on_") ? "fault" : branching ? "branch" : "next";
    const place = accepts?.includes("step") ? onward : "attach";
    const port = (path: Path, name: string): Port => {
      const targets = asList(getIn(fields, path)).map(asText);
      return { key: path.join("."), path, label: name, many, place, targets };
    };
    if (!within) return port([field], label);
    return asList(fields[within]).map((entry, n) =>
      port([within, n, field], asText(asData(entry).name) || `${label} ${n + 1}`),
    );
  });
}

// A card is made again only when its own fields change, so an edit repaints one card.
const made = new WeakMap<Data, Card>();

function cardOf(id: string, fields: Data, kinds: Kinds): Card {
  const kind = getIn(kinds, [asText(fields.type)]) as Kind | undefined;
  const known = made.get(fields);
  if (known?.id === id && known.kind === kind) return known;
  const card = { id, fields, kind, ports: portsOf(fields, kind) };
  made.set(fields, card);
  return card;
}

export function readGraph(data: Data, kinds: Kinds): Graph {
  const entries = Object.entries(asData(data.nodes));
  const cards = new Map(entries.map(([id, fields]) => [id, cardOf(id, asData(fields), kinds)]));
  const links = [...cards.values()].flatMap(({ id: source, ports }) =>
    ports.flatMap((port) =>
      [...new Set(port.targets)]
        .filter((target) => cards.has(target))
        .map((target) => ({ id: `${source}.${port.key} → ${target}`, source, port, target })),
    ),
  );
  const trigger = [...cards.values()].find((card) => card.kind?.role === "trigger");
  return { cards, links, trigger };
}

export function callsWorkflow(kind: Kind | undefined) {
  return "workflow" in asData(kind?.fields.properties);
}

export const SOURCES = { ai: "From AI", static: "Static value", variable: "From variable" };
export type Source = keyof typeof SOURCES;

export function sourceOf(mapping: unknown): Source {
  const fields = asData(mapping);
  return "static" in fields ? "static" : "variable" in fields ? "variable" : "ai";
}
