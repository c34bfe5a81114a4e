// Which kinds can be added, and where a new node is wired.
import type { Kind } from "../api/queries";
import { inOrder } from "../graph/KindIcon";
import type { Card } from "../graph/model";
import type { Camera } from "./camera";
import type { Editor } from "./editor";
import type { From } from "./view";

/** The kinds by group. A workflow has one trigger, so that is offered only where it is missing. */
export function kindGroups(editor: Editor) {
  const { trigger } = editor.graph;
  const kinds = inOrder(Object.values(editor.kinds)).filter(
    (kind) => !trigger || kind.role !== "trigger",
  );
  return [...Map.groupBy(kinds, (kind) => kind.group)];
}

/** The port under an agent that is meant for this kind. */
export function slotFor(card: Card | undefined, kind: Kind): From | undefined {
  const fitting = card?.kind?.ports.filter((port) => port.accepts?.includes(kind.role));
  const port = card?.ports.find(
    ({ place, key }) => place === "attach" && fitting?.some(({ field }) => field === key),
  );
  return port && { node: card!.id, port };
}

/** Wired to the selected node, or to a trigger that leads nowhere yet, if the validator agrees. */
export async function addNearSelection(editor: Editor, camera: Camera, kind: Kind) {
  const card = editor.current ?? editor.graph.trigger;
  const port = card?.ports.find(({ place, targets }) => place === "next" && !targets.length);
  const from = slotFor(card, kind) ?? (port && { node: card!.id, port });
  const verdicts = from && (await editor.ask(from).catch(() => undefined));
  if (verdicts?.kinds[kind.type] === null) editor.add(kind, from);
  else editor.add(kind, undefined, camera.onCanvas(camera.centre()));
}
