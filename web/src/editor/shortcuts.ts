// The editor's commands. The key map and the command palette both read this one list.
import { useEffect, useMemo } from "react";
import { callsWorkflow, type Point } from "../graph/model";
import { asText } from "../lib/data";
import { isBusy, useCommands, type Command } from "../shell/commands";
import { exportWorkflow } from "../workflows/transfer";
import { addNearSelection, kindGroups } from "./adding";
import { useCamera, type Camera } from "./camera";
import { useEditor } from "./context";
import type { Editor } from "./editor";
import { sideOf } from "./view";

const ARROWS = {
  Left: { x: -1, y: 0 },
  Right: { x: 1, y: 0 },
  Up: { x: 0, y: -1 },
  Down: { x: 0, y: 1 },
};
const NUDGE = 20;

function commandsOf(editor: Editor, camera: Camera, open: (workflow: string) => void): Command[] {
  const { draft, view } = editor;
  const paste = (text: string) =>
    editor.paste(text).then(() => camera.reveal(view.getState().selected));
  const rename = () => editor.current && view.setState({ inspecting: true, renaming: true });
  const openChild = () =>
    callsWorkflow(editor.current?.kind) &&
    editor.current?.fields.workflow &&
    open(asText(editor.current.fields.workflow));
  const actions: Omit<Command, "group">[] = [
    { label: "Add a node", keys: "A", run: () => pickNext(editor, camera) },
    { label: "Open the test chat", keys: "T", run: () => editor.show("chat") },
    { label: "Undo", keys: "Mod+Z", run: draft.undo },
    { label: "Redo", keys: "Mod+Shift+Z", run: draft.redo },
    { label: "Redo", keys: "Mod+Y", hidden: true, run: draft.redo },
    { label: "Edit the node", keys: "Enter", run: () => edit(editor) },
    { label: "Rename the node", keys: "F2", run: rename },
    { label: "Open the workflow that it calls", keys: "O", run: openChild },
    {
      label: "Duplicate",
      keys: "Mod+D",
      run: () => view.getState().selected.length && paste(editor.copy()),
    },
    { label: "Delete", keys: "Delete", run: () => editor.remove() },
    { label: "Delete", keys: "Backspace", hidden: true, run: () => editor.remove() },
    {
      label: "Select all",
      keys: "Mod+A",
      run: () => editor.select([...editor.graph.cards.keys()]),
    },
    {
      label: "Close",
      keys: "Escape",
      hidden: true,
      run: () =>
        sideOf(view.getState()) === "node"
          ? view.setState({ inspecting: false })
          : editor.select([]),
    },
    { label: "Fit to view", keys: "F", run: () => camera.fit() },
    { label: "Tidy up", keys: "L", run: () => (editor.tidy(), camera.fit()) },
    { label: "Show problems", keys: "P", run: () => editor.show("problems") },
    { label: "Show details and inputs", run: () => editor.show("details") },
    { label: "Show versions", run: () => editor.show("versions") },
    { label: "Show what uses this workflow", run: () => editor.show("used-by") },
    { label: "Publish", run: editor.publish },
    { label: "Export", run: () => exportWorkflow(draft.id) },
    ...Object.entries(ARROWS).flatMap(([name, way]) => [
      { label: name, keys: `Arrow${name}`, hidden: true, run: () => walk(editor, camera, way) },
      { label: name, keys: `Shift+Arrow${name}`, hidden: true, run: () => nudge(editor, way) },
    ]),
  ];
  const kinds = kindGroups(editor).flatMap(([, kinds]) => kinds);
  return [
    ...actions.map((action) => ({ ...action, group: "Canvas" })),
    ...kinds.map((kind) => ({
      group: "Add",
      label: `Add ${kind.label}`,
      run: () => addNearSelection(editor, camera, kind),
    })),
  ];
}

function edit(editor: Editor) {
  const id =
    document.activeElement?.closest<HTMLElement>(".react-flow__node")?.dataset.id ??
    editor.current?.id;
  if (id === undefined) return;
  editor.inspect(id);
  requestAnimationFrame(() => document.querySelector<HTMLElement>(".panel-body .input")?.focus());
}

function pickNext(editor: Editor, camera: Camera) {
  const [card, anchor] = [editor.current, camera.centre()];
  const port = card?.ports.find(({ place }) => place === "next" || place === "branch");
  editor.view.setState({
    picker: port
      ? { anchor, from: { node: card!.id, port } }
      : { anchor, at: camera.onCanvas(anchor) },
  });
}

/** To the nearest linked node or sibling that lies that way. */
function walk(editor: Editor, camera: Camera, way: Point) {
  const { current, graph, positions } = editor;
  let next = positions.keys().next().value;
  if (current) {
    const parents = graph.links
      .filter((link) => link.target === current.id)
      .map((link) => link.source);
    const near = graph.links.filter(
      ({ source }) => source === current.id || parents.includes(source),
    );
    const here = positions.get(current.id)!;
    const cost = (id: string) => {
      const [x, y] = [positions.get(id)!.x - here.x, positions.get(id)!.y - here.y];
      const ahead = x * way.x + y * way.y;
      return ahead > 0 ? ahead + 2 * Math.abs(x * way.y + y * way.x) : Infinity;
    };
    const ahead = [...parents, ...near.map((link) => link.target)].filter(
      (id) => cost(id) < Infinity,
    );
    next = ahead.sort((a, b) => cost(a) - cost(b))[0];
  }
  if (next === undefined) return;
  editor.select([next]);
  camera.reveal([next]);
  document
    .querySelector<HTMLElement>(`.react-flow__node[data-id="${CSS.escape(next)}"]`)
    ?.focus({ preventScroll: true });
}

function nudge(editor: Editor, way: Point) {
  const chosen = [...editor.positions].filter(([id]) =>
    editor.view.getState().selected.includes(id),
  );
  const moved = chosen.map(
    ([id, { x, y }]) => [id, { x: x + way.x * NUDGE, y: y + way.y * NUDGE }] as const,
  );
  if (moved.length) editor.move(new Map(moved));
}

export function useShortcuts(open: (workflow: string) => void) {
  const [editor, camera] = [useEditor(), useCamera()];
  useCommands(useMemo(() => commandsOf(editor, camera, open), [editor, camera, open]));

  useEffect(() => {
    const copy = (event: ClipboardEvent) => {
      if (isBusy() || String(getSelection()) || !editor.view.getState().selected.length) return;
      event.preventDefault();
      event.clipboardData?.setData("text/plain", editor.copy());
      if (event.type === "cut") editor.remove();
    };
    const paste = async (event: ClipboardEvent) => {
      if (isBusy()) return;
      await editor.paste(event.clipboardData?.getData("text/plain") ?? "");
      camera.reveal(editor.view.getState().selected);
    };
    const listening = new AbortController();
    document.addEventListener("copy", copy, listening);
    document.addEventListener("cut", copy, listening);
    document.addEventListener("paste", paste, listening);
    return () => listening.abort();
  }, [editor, camera]);
}
