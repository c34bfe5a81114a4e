import { replaceEqualDeep } from "@tanstack/react-query";
import { MiniMap, type NodeChangeset, type Viewport } from "@xyflow/react";
import { useEffect, useMemo, useState } from "react";
import { useNames } from "../api/queries";
import { IntentsContext, toEdges, toNodes, type CardNode, type Intents } from "../graph/elements";
import { Flow } from "../graph/Flow";
import { handlesOf } from "../graph/handles";
import { positionsOf, type Positions } from "../graph/layout";
import { readGraph } from "../graph/model";
import { cx } from "../ui";
import { fitted, useCamera } from "./camera";
import { DragHint, useConnecting, useDrag } from "./connecting";
import { useDraft, useEditor, useView } from "./context";
import type { Editor } from "./editor";
import { Palette, usePaletteDrop } from "./Palette";
import { Picker } from "./Picker";
import { Toolbar } from "./Toolbar";
import { sideOf } from "./view";

const MANY_NODES = 30;
const ADD_TO_SELECTION = ["Shift", "Meta", "Control"];

export function Canvas({ open }: { open: (workflow: string) => void }) {
  const editor = useEditor();
  // The view is worked out before the first card is drawn, so only those in sight are.
  const [start, setStart] = useState<Viewport>();
  const intents = useMemo<Intents>(
    () => ({
      open,
      unlink: editor.unlink,
      pick: (node, port, { x, bottom }) =>
        editor.view.setState({ picker: { from: { node, port }, anchor: { x, y: bottom } } }),
    }),
    [editor, open],
  );
  return (
    <section
      className="canvas"
      aria-label="Canvas"
      {...usePaletteDrop()}
      ref={(element) => void (element && !start && setStart(fitted(editor, element)))}
    >
      <Palette />
      <Toolbar />
      <IntentsContext value={intents}>{start && <Board start={start} />}</IntentsContext>
      <Picker />
      <DragHint />
    </section>
  );
}

function Board({ start }: { start: Viewport }) {
  const editor = useEditor();
  const [dragged, setDragged] = useState<Positions>(new Map());
  const { nodes, edges } = useElements(dragged);
  const handlers = useMemo(() => handlersOf(editor, setDragged), [editor]);
  const lit = useView((view) => Boolean(view.run));
  useFollowing();
  return (
    <Flow
      nodes={nodes}
      edges={edges}
      className={cx(lit && "has-run")}
      defaultViewport={start}
      onlyRenderVisibleElements={nodes.length > MANY_NODES}
      multiSelectionKeyCode={ADD_TO_SELECTION}
      panOnScroll
      panActivationKeyCode={null}
      nodeDragThreshold={3}
      connectionDragThreshold={4}
      {...handlers}
      {...useConnecting()}
    >
      {nodes.length > MANY_NODES && <MiniMap pannable zoomable position="top-right" />}
    </Flow>
  );
}

function handlersOf(editor: Editor, setDragged: (positions: Positions) => void) {
  const positionsIn = (nodes: CardNode[]) => new Map(nodes.map((node) => [node.id, node.position]));
  return {
    onNodesChange(changes: NodeChangeset<CardNode>) {
      const moves = changes.getByType("position").filter((change) => change.dragging);
      if (moves.length) setDragged(new Map(moves.map(({ id, position }) => [id, position!])));
      const selected = new Set(editor.view.getState().selected);
      const picks = changes.getByType("select");
      for (const { id, selected: on } of picks) selected[on ? "add" : "delete"](id);
      if (picks.length) editor.select([...selected]);
    },
    onNodeDragStop(_: unknown, __: unknown, nodes: CardNode[]) {
      editor.move(positionsIn(nodes));
      setDragged(new Map());
    },
    onNodeClick(event: React.MouseEvent, node: CardNode) {
      if (!event.shiftKey && !event.metaKey && !event.ctrlKey) editor.inspect(node.id);
    },
    onEdgeClick(_: unknown, edge: ReturnType<typeof toEdges>[number]) {
      editor.view.setState({ selected: [], inspecting: false, selectedLink: edge.data?.link });
    },
    onPaneClick: () => editor.select([]),
  };
}

/** A node or an edge stays the same object until something about it changes. */
function useElements(dragged: Positions) {
  const { kinds } = useEditor();
  const data = useDraft((draft) => draft.data);
  const problems = useDraft((draft) => draft.served?.problems);
  const run = useView((view) => view.run?.overlay);
  const selected = useView((view) => view.selected);
  const link = useView((view) => view.selectedLink?.id);
  const reasons = useDrag((drag) => drag.reasons);
  const names = useNames();
  const [kept] = useState(() => keeper());

  const graph = useMemo(() => readGraph(data, kinds), [data, kinds]);
  const resting = useMemo(
    () =>
      toNodes(graph, positionsOf(data, graph), { run, problems, names }).map((node) =>
        kept(`node ${node.id}`, {
          ...node,
          handles: handlesOf(node.data.card),
          selected: selected.includes(node.id),
          className: reasons.has(node.id) ? (reasons.get(node.id) ? "refuses" : "accepts") : "",
        }),
      ),
    [data, graph, run, problems, names, selected, reasons, kept],
  );
  const edges = useMemo(
    () =>
      toEdges(graph, run).map((edge) =>
        kept(`edge ${edge.id}`, { ...edge, selected: edge.id === link }),
      ),
    [graph, run, link, kept],
  );
  const nodes = useMemo(
    () =>
      resting.map((node) =>
        dragged.has(node.id) ? { ...node, position: dragged.get(node.id)!, dragging: true } : node,
      ),
    [resting, dragged],
  );
  return { nodes, edges };
}

function keeper() {
  const known = new Map<string, unknown>();
  return <T,>(id: string, fresh: T) => {
    const value = replaceEqualDeep(known.get(id), fresh);
    known.set(id, value);
    return value;
  };
}

/** Keeps what is being worked on in sight, as the side panel takes or gives back room. */
function useFollowing() {
  const camera = useCamera();
  const side = useView(sideOf);
  const inspected = useView((view) => (sideOf(view) === "node" ? view.selected[0] : undefined));
  useEffect(() => {
    if (inspected !== undefined) camera.approach(inspected);
    else if (side === "chat") camera.fit(0.2);
    else camera.uncover();
  }, [camera, side, inspected]);
}
