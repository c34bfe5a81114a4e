import { expect, test } from "vitest";
import type { Kind, Kinds } from "../api/queries";
import { takenLinks } from "../graph/elements";
import { positionsOf } from "../graph/layout";
import { readGraph } from "../graph/model";
import { sizeOf } from "../graph/size";
import { setIn, type Data } from "../lib/data";
import { keepNodes, renameNodes } from "./edits";

const flow = (field: string, within?: string) => ({
  field,
  within,
  label: field,
  accepts: ["step", "tool"],
});
const kind = (role: string, ...ports: object[]) => ({ role, ports, fields: {} }) as Kind;
const KINDS: Kinds = {
  trigger: kind("trigger", flow("next")),
  agent: kind("step", flow("next"), { field: "tools", accepts: ["tool"], many: true }),
  condition: kind("step", flow("next", "branches"), flow("else")),
  sql: kind("tool", flow("next"), flow("on_error")),
};

const DATA = {
  nodes: {
    start: { type: "trigger", next: "find" },
    find: { type: "sql", next: "choose", on_error: "talk" },
    choose: {
      type: "condition",
      branches: [{ name: "again", if: "{{ steps.find.count }} steps.find", next: "find" }],
      else: "talk",
    },
    talk: { type: "agent", tools: ["find"], inputs: { a: { static: "{{ steps.find }}" } } },
  },
  layout: { find: [1, 2] },
};

test("a rename is followed by links, positions and templates, but not by fixed text", () => {
  const renamed = renameNodes(DATA, KINDS, (id) => (id === "find" ? "look up" : id));
  expect(Object.keys(renamed.nodes as Data)).toEqual(["start", "look up", "choose", "talk"]);
  expect(renamed).toMatchObject({
    nodes: {
      start: { next: "look up" },
      choose: { branches: [{ if: '{{ steps["look up"].count }} steps.find', next: "look up" }] },
      talk: { tools: ["look up"], inputs: { a: { static: "{{ steps.find }}" } } },
    },
    layout: { "look up": [1, 2] },
  });
});

test("a field that is named static is a template like any other", () => {
  const data = {
    nodes: { find: { type: "sql", inputs: { static: { variable: "{{ steps.find }}" } } } },
  };
  expect(JSON.stringify(renameNodes(data, KINDS, () => "copy"))).toContain("{{ steps.copy }}");
});

test("removing a node removes every link to it", () => {
  const { cards } = readGraph(
    keepNodes(DATA, KINDS, (id) => id !== "find"),
    KINDS,
  );
  expect([...cards.values()].flatMap(({ ports }) => ports.flatMap((port) => port.targets))).toEqual(
    ["talk"],
  );
});

test("a name that objects inherit is an ordinary key", () => {
  expect(JSON.stringify(setIn({}, ["__proto__", "constructor"], 1))).toBe(
    '{"__proto__":{"constructor":1}}',
  );
});

test("a loop lights every link that it took, and no other", () => {
  const done = { status: "done" } as const;
  const nodes = { start: done, find: done, choose: { ...done, branch: "else" }, talk: done };
  const path = ["start", "find", "choose", "find", "choose", "talk"];
  const taken = takenLinks(readGraph(setIn(DATA, ["nodes", "talk", "tools"], []), KINDS), {
    run: "r",
    nodes,
    path,
  });
  expect([...taken].map(({ source, target }) => `${source}>${target}`)).toEqual([
    "start>find",
    "find>choose",
    "choose>find",
    "choose>talk",
  ]);
});

test("automatic layout places every card clear of the others", () => {
  let seed = 1;
  const below = (limit: number) => (seed = (seed * 48271) % 2147483647) % limit;
  for (let round = 0; round < 200; round++) {
    const ids = Array.from({ length: 2 + below(14) }, (_, n) => `n${n}`);
    const any = () => (below(4) ? ids[below(ids.length)] : undefined);
    const node = (n: number) => ({
      type: n ? ["agent", "condition", "sql"][below(3)] : "trigger",
      ...{ next: any(), else: any(), tools: [any(), any()], branches: [{ next: any() }, {}] },
    });
    const data = {
      nodes: Object.fromEntries(ids.map((id, n) => [id, node(n)])),
      layout: round % 2 ? { n0: [0, 0] } : {},
    };
    const graph = readGraph(data, KINDS);
    const boxes = [...positionsOf(data, graph)].map(([id, at]) => ({
      ...at,
      ...sizeOf(graph.cards.get(id)!),
    }));
    const clashes = boxes.filter((a) =>
      boxes.some(
        (b) =>
          a !== b &&
          a.x < b.x + b.width &&
          b.x < a.x + a.width &&
          a.y < b.y + b.height &&
          b.y < a.y + a.height,
      ),
    );
    expect([boxes.length, clashes]).toEqual([ids.length, []]);
  }
});
