// Every change to a workflow's data, as a pure function.
import type { Kind, Kinds } from "../api/queries";
import type { Positions } from "../graph/layout";
import { portsOf, readGraph, type Port } from "../graph/model";
import { asData, asList, getIn, isData, setIn, type Data } from "../lib/data";

export function freeId(wanted: string, taken: Iterable<string>) {
  const used = new Set(taken);
  const stem = wanted.replace(/_\d+$/, "");
  let id = wanted;
  for (let n = 2; used.has(id); n++) id = `${stem}_${n}`;
  return id;
}

export function newFields(kind: Kind): Data {
  const list = kind.ports.find((port) => port.within)?.within;
  return { type: kind.type, ...(list && { [list]: [{ name: "yes" }] }) };
}

export function link(data: Data, source: string, port: Port, target: string) {
  const path = ["nodes", source, ...port.path];
  return setIn(data, path, port.many ? [...asList(getIn(data, path)), target] : target);
}

export function unlink(data: Data, source: string, port: Port, target: string) {
  const fields = asData(getIn(data, ["nodes", source]));
  return setIn(
    data,
    ["nodes", source],
    retarget(fields, port, (id) => (id === target ? undefined : id)),
  );
}

/** Put between a flow port and what it led to, so that adding a step cuts nothing off. */
export function addLinked(data: Data, id: string, kind: Kind, source: string, port: Port) {
  const fields = newFields(kind);
  const onward = portsOf(fields, kind).find(({ place }) => place === "next" || place === "branch");
  const displaced = port.place === "attach" ? undefined : port.targets[0];
  const added = setIn(
    data,
    ["nodes", id],
    onward && displaced ? setIn(fields, onward.path, displaced) : fields,
  );
  return link(added, source, port, id);
}

export function place(data: Data, positions: Positions): Data {
  const points = [...positions].map(([id, { x, y }]) => [id, [Math.round(x), Math.round(y)]]);
  return { ...data, layout: { ...asData(data.layout), ...Object.fromEntries(points) } };
}

type Rename = (id: string) => string | undefined;

function retarget(fields: Data, port: Port, rename: Rename) {
  const targets = port.targets.map(rename).filter((id) => id !== undefined);
  if (targets.join("\n") === port.targets.join("\n")) return fields;
  return setIn(fields, port.path, port.many && targets.length ? targets : targets[0]);
}

/** Nodes under other ids, with links, positions and templates following. `undefined` removes one. */
export function renameNodes(data: Data, kinds: Kinds, rename: Rename): Data {
  const rekeyed = (entries: [string, unknown][]) =>
    Object.fromEntries(
      entries.flatMap(([id, value]) => (rename(id) === undefined ? [] : [[rename(id), value]])),
    );
  const nodes = [...readGraph(data, kinds).cards.values()].map(
    ({ id, fields, kind, ports }): [string, unknown] => {
      if (!kind) return [id, getIn(data, ["nodes", id])];
      return [
        id,
        inTemplates(
          ports.reduce((sofar, port) => retarget(sofar, port, rename), fields),
          rename,
        ),
      ];
    },
  );
  const layout = isData(data.layout) && { layout: rekeyed(Object.entries(data.layout)) };
  return { ...data, nodes: rekeyed(nodes), ...layout };
}

const TAG = /\{\{.*?\}\}|\{%.*?%\}/gs;
const STEP = /(?<![\w.])steps(?:\.(\w+)|\[(["'])(.*?)\2\])/g;

export function member(of: string, name: string) {
  return /^[A-Za-z_]\w*$/.test(name) ? `${of}.${name}` : `${of}[${JSON.stringify(name)}]`;
}

/** A fixed value is never a template. `depth` tells it from a field that is named "static". */
function inTemplates(value: unknown, rename: Rename, depth = 0): unknown {
  if (typeof value === "string") {
    return value.replace(TAG, (tag) =>
      tag.replace(STEP, (whole, dotted?: string, _?: string, quoted?: string) => {
        const id = dotted ?? quoted!;
        return (rename(id) ?? id) === id ? whole : member("steps", rename(id)!);
      }),
    );
  }
  if (Array.isArray(value)) return value.map((item) => inTemplates(item, rename, depth + 1));
  if (!isData(value) || (depth === 2 && "static" in value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, inTemplates(item, rename, depth + 1)]),
  );
}

export function keepNodes(data: Data, kinds: Kinds, keep: (id: string) => boolean) {
  return renameNodes(data, kinds, (id) => (keep(id) ? id : undefined));
}

/** The fragment under ids that are free in `data`. Its nodes link to each other and nothing else. */
export function asCopies(fragment: Data, data: Data, kinds: Kinds): Data {
  const here = readGraph(data, kinds);
  const ids = new Map<string, string>();
  for (const { id, kind } of readGraph(fragment, kinds).cards.values()) {
    if (!(here.trigger && kind?.role === "trigger"))
      ids.set(id, freeId(id, [...here.cards.keys(), ...ids.values()]));
  }
  return renameNodes(fragment, kinds, (id) => ids.get(id));
}
