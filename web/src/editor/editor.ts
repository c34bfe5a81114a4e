// What a person can do to a workflow. The mouse, the keys and the command palette all end here.
import { createStore } from "zustand";
import { api, data, type Schemas } from "../api/client";
import type { Kind, Kinds } from "../api/queries";
import { bottomOf, freePlace, positionsOf, type Positions } from "../graph/layout";
import { readGraph, type Link, type Point } from "../graph/model";
import type { RunOverlay } from "../graph/types";
import { asData, setIn, type Data } from "../lib/data";
import { exactly } from "../lib/json";
import { dismissToast, toast } from "../ui";
import { report } from "../ui/Problems";
import type { Draft } from "./draft";
import { sideOf, type From, type Tab, type ViewState } from "./view";
import * as edits from "./edits";

export type Verdicts = Schemas["Verdicts"];

const PASTE_GAP = 48;
const NEAREST = 50;
/** With more nodes than this, a workflow opens with the palette put away. */
const ROOMY = 10;

export class Editor {
  readonly view = createStore<ViewState>(() => ({ selected: [], inspecting: false }));

  constructor(
    readonly draft: Draft,
    readonly kinds: Kinds,
  ) {
    if (this.graph.cards.size > ROOMY) this.view.setState({ palette: false });
    // A palette that was asked for gives its room back when the side panel changes.
    this.view.subscribe((now, before) => {
      if (now.palette && sideOf(now) !== sideOf(before)) this.view.setState({ palette: undefined });
    });
  }

  get data() {
    return this.draft.state.data;
  }

  get graph() {
    return readGraph(this.data, this.kinds);
  }

  get positions() {
    return positionsOf(this.data, this.graph);
  }

  /** The selected card, when there is exactly one. */
  get current() {
    const { selected } = this.view.getState();
    return selected.length === 1 ? this.graph.cards.get(selected[0]!) : undefined;
  }

  nearestTo(node: string) {
    const { positions } = this;
    const { x, y } = positions.get(node)!;
    const away = (id: string) => Math.hypot(positions.get(id)!.x - x, positions.get(id)!.y - y);
    const others = [...positions.keys()].filter((id) => id !== node);
    return others.sort((a, b) => away(a) - away(b)).slice(0, NEAREST);
  }

  select(ids: string[]) {
    const { cards } = this.graph;
    const selected = ids.filter((id) => cards.has(id)); // an undo may have taken some away
    const { inspecting } = this.view.getState();
    this.view.setState({
      selected,
      selectedLink: undefined,
      inspecting: inspecting && selected.length === 1,
    });
  }

  inspect(id: string) {
    this.view.setState({
      selected: [id],
      selectedLink: undefined,
      inspecting: true,
    });
  }

  show(tab: Tab | undefined) {
    this.view.setState({ tab, inspecting: false });
  }

  publish = () => this.draft.flush().then(() => this.view.setState({ publishing: true }), report);

  light = (overlay: RunOverlay | null) => {
    this.view.setState({ run: overlay ? { overlay, nodes: this.data.nodes } : undefined });
  };

  /** The server's verdict on each kind for a port, and on `targets`. */
  ask({ node, port }: From, targets: string[] = []): Promise<Verdicts> {
    const body = { data: this.data, source: node, path: port.path, targets };
    return data(api.POST("/api/wiring/port", { body }));
  }

  /** Shows the reason and gives false if the validator refuses, or cannot be asked. */
  private async allowed(asked: Promise<string | null | undefined>) {
    const reason = await asked.catch((error: Error) => `${error.message} Nothing was linked.`);
    if (reason) toast(reason, "danger");
    return !reason;
  }

  async connect(from: From, target: string) {
    if (await this.allowed(this.ask(from, [target]).then(({ nodes }) => nodes[target]))) {
      this.draft.edit((data) => edits.link(data, from.node, from.port, target));
    }
  }

  unlink = ({ source, port, target }: Omit<Link, "id">) => {
    this.draft.edit((data) => edits.unlink(data, source, port, target));
  };

  async addChecked(kind: Kind, from: From, at?: Point) {
    if (await this.allowed(this.ask(from).then(({ kinds }) => kinds[kind.type])))
      this.add(kind, from, at);
  }

  /** A workflow with no layout keeps arranging itself until something is put in a chosen place. */
  add(kind: Kind, from?: From, at?: Point) {
    const { positions } = this;
    const id = edits.freeId(kind.role === "trigger" ? "start" : kind.type, positions.keys());
    this.draft.edit((before) => {
      const data = from
        ? edits.addLinked(before, id, kind, from.node, from.port)
        : setIn(before, ["nodes", id], edits.newFields(kind));
      const graph = readGraph(data, this.kinds);
      if (!at) return data.layout ? edits.place(data, positionsOf(data, graph)) : data;
      const free = freePlace(graph.cards.get(id)!, at, graph, positions);
      return edits.place(data, new Map([...positions, [id, free]]));
    });
    this.inspect(id);
  }

  move(moved: Positions) {
    this.draft.edit((data) => edits.place(data, new Map([...this.positions, ...moved])));
  }

  tidy() {
    this.draft.edit((data) => setIn(data, ["layout"], undefined));
  }

  rename(id: string, name: string) {
    this.draft.edit((data) =>
      edits.renameNodes(data, this.kinds, (old) => (old === id ? name : old)),
    );
    this.select([name]);
  }

  remove() {
    const { selected, selectedLink } = this.view.getState();
    if (selectedLink) this.unlink(selectedLink);
    else if (selected.length) {
      this.draft.edit((data) => edits.keepNodes(data, this.kinds, (id) => !selected.includes(id)));
      const what = selected.length === 1 ? selected[0] : `${selected.length} nodes`;
      toast(`Deleted ${what}.`, "neutral", { label: "Undo", run: this.draft.undo });
      // After another edit, the button would undo that one.
      const { data } = this;
      const stop = this.draft.store.subscribe(
        (now) => now.data !== data && (dismissToast(), stop()),
      );
    }
    this.select([]);
  }

  /** The selection as text that a workflow file can take too, since JSON is YAML. */
  copy() {
    const selected = new Set(this.view.getState().selected);
    const placed = edits.place(this.data, this.positions);
    const { nodes, layout } = edits.keepNodes(placed, this.kinds, (id) => selected.has(id));
    return JSON.stringify({ nodes, layout }, null, 2);
  }

  async paste(text: string) {
    try {
      const fragment = await exactly<Schemas["Fragment"]>(
        api.POST("/api/wiring/paste", { body: { text }, parseAs: "text" }),
      );
      this.insert(edits.asCopies(fragment.data, this.data, this.kinds));
    } catch (error) {
      report(error as Error);
    }
  }

  /** Below everything else, so that copies never land on a card. */
  private insert(copies: Data) {
    const { positions } = this;
    const arriving = [...positionsOf(copies, readGraph(copies, this.kinds))];
    const down =
      bottomOf(this.graph, positions) + PASTE_GAP - Math.min(...arriving.map(([, { y }]) => y));
    const shifted = arriving.map(([id, { x, y }]) => [id, { x, y: y + down }] as const);
    if (!shifted.length)
      return toast("A workflow has one trigger, so nothing was pasted.", "neutral");
    this.draft.edit((data) => {
      const nodes = { ...asData(data.nodes), ...asData(copies.nodes) };
      return edits.place({ ...data, nodes }, new Map([...positions, ...shifted]));
    });
    this.select(shifted.map(([id]) => id));
  }
}
