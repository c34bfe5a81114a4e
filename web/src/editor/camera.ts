import { useReactFlow, type Rect, type Viewport } from "@xyflow/react";
import { useMemo } from "react";
import { gliding, MIN_ZOOM } from "../graph/Flow";
import type { Point } from "../graph/model";
import { sizeOf } from "../graph/size";
import { useEditor } from "./context";
import type { Editor } from "./editor";
import { showsPalette } from "./view";

const MARGIN = 44;
const TOOLBAR = 40;
const PALETTE = 190;
/** A big workflow opens on its start, at a size that can be read. */
const OVERVIEW = 0.33;
const READABLE = 0.7;

function boundsOf({ graph, positions }: Editor, ids = [...graph.cards.keys()]): Rect | undefined {
  const boxes = ids.flatMap((id) =>
    graph.cards.has(id) ? { ...positions.get(id)!, ...sizeOf(graph.cards.get(id)!) } : [],
  );
  if (!boxes.length) return undefined;
  const x = Math.min(...boxes.map((box) => box.x));
  const y = Math.min(...boxes.map((box) => box.y));
  const width = Math.max(...boxes.map((box) => box.x + box.width)) - x;
  return { x, y, width, height: Math.max(...boxes.map((box) => box.y + box.height)) - y };
}

/** The part of the canvas that nothing floats over. */
function clearArea(editor: Editor, canvas: Element): Rect {
  const x = MARGIN + (showsPalette(editor.view.getState()) ? PALETTE : 0);
  return {
    x,
    y: MARGIN + TOOLBAR / 2,
    width: canvas.clientWidth - x - MARGIN,
    height: canvas.clientHeight - 2 * MARGIN - TOOLBAR,
  };
}

export function fitted(editor: Editor, canvas: Element, least = OVERVIEW) {
  const { cards, trigger } = editor.graph;
  const area = clearArea(editor, canvas);
  const all = boundsOf(editor);
  if (!all) return { x: area.x, y: area.y, zoom: 1 };
  const whole = Math.min(1, area.width / all.width, area.height / all.height);
  const first = trigger?.id ?? cards.keys().next().value!;
  const [shown, zoom] = whole >= least ? [all, whole] : [boundsOf(editor, [first])!, READABLE];
  // One card alone sits to the left, where the flow can grow away from it.
  const spare = shown === all && cards.size > 1 ? (area.width - shown.width * zoom) / 2 : 0;
  const y = area.y + (area.height - shown.height * zoom) * 0.42 - shown.y * zoom;
  return { x: area.x + spare - shown.x * zoom, y, zoom };
}

/** Whether the workflow would be wholly in sight but for the side panel or the palette. */
function isCovered(editor: Editor, canvas: Element, { x, y, zoom }: Viewport) {
  const all = boundsOf(editor);
  if (!all) return false;
  const [left, top] = [x + all.x * zoom, y + all.y * zoom];
  const [right, bottom] = [left + all.width * zoom, top + all.height * zoom];
  const { clientWidth, clientHeight } = canvas.parentElement!;
  if (left < 0 || top < 0 || right > clientWidth || bottom > clientHeight) return false;
  return right > canvas.clientWidth || (showsPalette(editor.view.getState()) && left < PALETTE);
}

function nudge(start: number, size: number, from: number, room: number) {
  return Math.max(from - start, Math.min(0, from + room - start - size));
}

export function useCamera() {
  const editor = useEditor();
  const flow = useReactFlow();
  return useMemo(() => {
    const canvas = () => document.querySelector(".canvas")!;
    const glide = gliding();
    return {
      fit: (least = MIN_ZOOM) => void flow.setViewport(fitted(editor, canvas(), least), glide),
      zoom: (closer: boolean) => void (closer ? flow.zoomIn(glide) : flow.zoomOut(glide)),
      /** Brings back cards that a panel has hidden. A view that was zoomed in is left alone. */
      uncover(least = MIN_ZOOM) {
        const whole = fitted(editor, canvas(), MIN_ZOOM);
        if (whole.zoom < least || !isCovered(editor, canvas(), flow.getViewport())) return false;
        if (whole.zoom < flow.getZoom()) void flow.setViewport(whole, glide);
        else this.reveal([...editor.graph.cards.keys()]);
        return true;
      },
      /** Pans as little as it takes. With room for it, the whole workflow comes into sight. */
      reveal(ids: string[]) {
        const [all, wanted] = [boundsOf(editor), boundsOf(editor, ids)];
        if (!all || !wanted || !canvas()) return;
        const [{ x, y, zoom }, area] = [flow.getViewport(), clearArea(editor, canvas())];
        const box =
          all.width * zoom <= area.width && all.height * zoom <= area.height ? all : wanted;
        const dx = nudge(x + box.x * zoom, box.width * zoom, area.x, area.width);
        const dy = nudge(y + box.y * zoom, box.height * zoom, area.y, area.height);
        if (dx || dy) void flow.setViewport({ x: x + dx, y: y + dy, zoom }, glide);
      },
      /** As `reveal`, but from far out it moves in until the card can be read. */
      approach(id: string) {
        if (this.uncover(READABLE)) return;
        const box = boundsOf(editor, [id]);
        if (!box || flow.getZoom() >= READABLE - 0.15) return this.reveal([id]);
        const area = clearArea(editor, canvas());
        const x = area.x + area.width / 2 - (box.x + box.width / 2) * READABLE;
        const y = area.y + area.height / 2 - (box.y + box.height / 2) * READABLE;
        void flow.setViewport({ x, y, zoom: READABLE }, glide);
      },
      centre(): Point {
        const { left, top, width, height } = canvas().getBoundingClientRect();
        return { x: left + width / 2 - 100, y: top + height / 3 };
      },
      onCanvas: (screen: Point) => flow.screenToFlowPosition(screen),
    };
  }, [editor, flow]);
}

export type Camera = ReturnType<typeof useCamera>;
