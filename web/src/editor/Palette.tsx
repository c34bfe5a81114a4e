import type { DragEvent } from "react";
import type { Kind } from "../api/queries";
import { inOrder, KindIcon } from "../graph/KindIcon";
import type { Card } from "../graph/model";
import { HEAD } from "../graph/size";
import { useCamera, type Camera } from "./camera";
import { nodeAt } from "./connecting";
import { showsPalette, useDraft, useEditor, useView, type Editor, type From } from "./editor";

const DRAGGED_KIND = "application/x-depute-kind";

/** The kinds by group. A workflow has one trigger, so that is offered only where it is missing. */
export function kindGroups(editor: Editor) {
  const hasTrigger = [...editor.graph.cards.values()].some((card) => card.kind?.role === "trigger");
  const kinds = inOrder(Object.values(editor.kinds)).filter(
    (kind) => !hasTrigger || kind.role !== "trigger",
  );
  return [...Map.groupBy(kinds, (kind) => kind.group)];
}

export function Palette() {
  const [editor, camera] = [useEditor(), useCamera()];
  useDraft((draft) => draft.data.nodes);
  if (!useView(showsPalette)) return null;
  return (
    <section className="palette card" aria-label="Palette">
      {kindGroups(editor).map(([group, kinds]) => (
        <div key={group} role="group" aria-label={group}>
          <h2>{group}</h2>
          {kinds.map((kind) => (
            <button
              key={kind.type}
              type="button"
              title={kind.summary}
              draggable
              onDragStart={(event) => event.dataTransfer.setData(DRAGGED_KIND, kind.type)}
              onClick={() => void addNearSelection(editor, camera, kind)}
            >
              <KindIcon kind={kind} />
              {kind.label}
            </button>
          ))}
        </div>
      ))}
    </section>
  );
}

/** The port under an agent that is meant for this kind. */
function slotFor(card: Card | undefined, kind: Kind): From | undefined {
  const fitting = card?.kind?.ports.filter((port) => port.accepts?.includes(kind.role));
  const port = card?.ports.find(
    ({ place, key }) => place === "attach" && fitting?.some(({ field }) => field === key),
  );
  return port && { node: card!.id, port };
}

/** Wired to the selected node, or to a trigger that leads nowhere yet, if the validator agrees. */
export async function addNearSelection(editor: Editor, camera: Camera, kind: Kind) {
  const card =
    editor.current ??
    [...editor.graph.cards.values()].find((card) => card.kind?.role === "trigger");
  const port = card?.ports.find(({ place, targets }) => place === "next" && !targets.length);
  const from = slotFor(card, kind) ?? (port && { node: card!.id, port });
  const verdicts = from && (await editor.ask(from).catch(() => undefined));
  if (verdicts?.kinds[kind.type] === null) editor.add(kind, from);
  else editor.add(kind, undefined, camera.onCanvas(camera.centre()));
}

export function usePaletteDrop() {
  const [editor, camera] = [useEditor(), useCamera()];
  const mark = (event: DragEvent, on: boolean) =>
    (event.target as Element).closest(".node")?.classList.toggle("drop-over", on);
  return {
    onDragLeave: (event: DragEvent) => void mark(event, false),
    onDragOver(event: DragEvent) {
      if (!event.dataTransfer.types.includes(DRAGGED_KIND)) return;
      if ((event.target as Element).closest(".react-flow")) event.preventDefault();
      mark(event, true);
    },
    onDrop(event: DragEvent) {
      const kind = editor.kinds[event.dataTransfer.getData(DRAGGED_KIND)];
      if (!kind) return;
      mark(event, false);
      const pointer = { x: event.clientX, y: event.clientY };
      const card = editor.graph.cards.get(nodeAt(pointer) ?? "");
      const tools = card?.ports.find((port) => port.many);
      const from = slotFor(card, kind) ?? (tools && { node: card!.id, port: tools });
      const { x, y } = camera.onCanvas(pointer);
      if (from) void editor.addChecked(kind, from);
      else editor.add(kind, undefined, { x: x - 100, y: y - HEAD / 2 });
    },
  };
}
