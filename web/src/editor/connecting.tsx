// Dragging a link out of a port. The server's validator gives every verdict.
import {
  getBezierPath,
  type ConnectionLineComponentProps,
  type OnConnectEnd,
  type OnConnectStart,
} from "@xyflow/react";
import { CircleAlert, CircleCheck } from "lucide-react";
import { useMemo } from "react";
import { create } from "zustand";
import type { CardNode } from "../graph/elements";
import { inOrder } from "../graph/KindIcon";
import type { Point } from "../graph/model";
import { HEAD } from "../graph/size";
import { cx } from "../ui";
import { useCamera, type Camera } from "./camera";
import { useEditor } from "./context";
import type { Editor } from "./editor";
import type { From } from "./view";

type Drag = { from?: From; over?: string; pointer?: Point; reasons: Map<string, string | null> };

export const useDrag = create<Drag>(() => ({ reasons: new Map() }));

export function nodeAt({ x, y }: Point) {
  const cards = document
    .elementsFromPoint(x, y)
    .map((element) => element.closest<HTMLElement>("[data-node]"));
  return cards.find(Boolean)?.dataset.node;
}

function pointOf(event: MouseEvent | TouchEvent): Point {
  const { clientX, clientY } = "changedTouches" in event ? event.changedTouches[0]! : event;
  return { x: clientX, y: clientY };
}

async function learn(editor: Editor, from: From, targets: string[]) {
  // With no answer the line stays neutral, and letting go reports why.
  const verdicts = await editor.ask(from, targets).catch(() => undefined);
  const drag = useDrag.getState();
  if (!verdicts || drag.from !== from) return;
  useDrag.setState({ reasons: new Map([...drag.reasons, ...Object.entries(verdicts.nodes)]) });
}

function start(editor: Editor, node: string, key: string | null) {
  const port = editor.graph.cards.get(node)?.ports.find((port) => port.key === key);
  if (!port) return;
  const from = { node, port };
  useDrag.setState({ from, reasons: new Map() }, true);
  void learn(editor, from, editor.nearestTo(node)); // any other is asked about when it is reached
}

function follow(editor: Editor, pointer: Point) {
  const { from, over: before, reasons } = useDrag.getState();
  if (!from) return;
  const found = nodeAt(pointer);
  const over = found === from.node ? undefined : found;
  useDrag.setState({ over, pointer });
  if (over && over !== before && !reasons.has(over)) void learn(editor, from, [over]);
}

function drop(editor: Editor, camera: Camera, pointer: Point) {
  const { from } = useDrag.getState();
  useDrag.setState({ reasons: new Map() }, true);
  const over = nodeAt(pointer);
  if (!from || over === from.node) return;
  if (over !== undefined) return void editor.connect(from, over);
  if (!document.elementFromPoint(pointer.x, pointer.y)?.closest(".react-flow")) return;
  const { x, y } = camera.onCanvas(pointer);
  if (from.port.place !== "attach") {
    return editor.view.setState({ picker: { from, anchor: pointer, at: { x, y: y - HEAD / 2 } } });
  }
  // An agent's port has an obvious kind to make, so there is nothing to ask.
  const accepts = editor.graph.cards
    .get(from.node)
    ?.kind?.ports.find((port) => port.field === from.port.key)?.accepts;
  const kind = inOrder(Object.values(editor.kinds)).find(({ role }) => accepts?.includes(role));
  if (kind) void editor.addChecked(kind, from, { x: x - 100, y });
}

export function useConnecting() {
  const [editor, camera] = [useEditor(), useCamera()];
  return useMemo(() => {
    const onConnectStart: OnConnectStart = (_, { nodeId, handleId }) =>
      start(editor, nodeId!, handleId);
    const onConnectEnd: OnConnectEnd = (event) => drop(editor, camera, pointOf(event));
    const onPointerMove = ({ clientX: x, clientY: y }: React.PointerEvent) =>
      follow(editor, { x, y });
    return {
      onConnectStart,
      onConnectEnd,
      onPointerMove,
      connectionLineComponent: DraggedLine,
      connectOnClick: false,
      connectionRadius: 0,
    };
  }, [editor, camera]);
}

function verdictOf({ over, reasons }: Drag) {
  const reason = over === undefined ? undefined : reasons.get(over);
  return reason === undefined ? undefined : reason ? "refused" : "accepted";
}

function DraggedLine({
  fromX,
  fromY,
  fromPosition,
  toX,
  toY,
  toPosition,
}: ConnectionLineComponentProps<CardNode>) {
  const [path] = getBezierPath({
    sourceX: fromX,
    sourceY: fromY,
    sourcePosition: fromPosition,
    targetX: toX,
    targetY: toY,
    targetPosition: toPosition,
  });
  return <path d={path} className="dragged-line" data-verdict={useDrag(verdictOf)} />;
}

/** Follows the pointer, and says what letting go would do. */
export function DragHint() {
  const drag = useDrag();
  const verdict = verdictOf(drag);
  if (!drag.pointer || (drag.over && !verdict)) return null;
  const tone = verdict && (verdict === "refused" ? "danger" : "ok");
  const place = { left: Math.min(drag.pointer.x + 16, innerWidth - 320), top: drag.pointer.y + 18 };
  return (
    <div className={cx("floating drag-hint", tone)} style={place} role="status">
      {verdict && (verdict === "refused" ? <CircleAlert /> : <CircleCheck />)}
      {verdict
        ? (drag.reasons.get(drag.over!) ?? `Link to ${drag.over}`)
        : "Let go to add a node here"}
    </div>
  );
}
