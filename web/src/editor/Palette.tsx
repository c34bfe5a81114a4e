import type { DragEvent } from "react";
import { KindIcon } from "../graph/KindIcon";
import { HEAD } from "../graph/size";
import { addNearSelection, kindGroups, slotFor } from "./adding";
import { useCamera } from "./camera";
import { nodeAt } from "./connecting";
import { useDraft, useEditor, useView } from "./context";
import { showsPalette } from "./view";

const DRAGGED_KIND = "application/x-depute-kind";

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
