// What is selected and open in the editor. None of it is saved.
import type { Link, Point, Port } from "../graph/model";
import type { RunOverlay } from "../graph/types";

export type Tab = "chat" | "details" | "problems" | "versions" | "used-by";

export type From = { node: string; port: Port };

export type ViewState = {
  selected: string[];
  selectedLink?: Link;
  /** The one selected node's panel covers the tab, until it is closed. */
  inspecting: boolean;
  tab?: Tab;
  /** Unset, the palette shows whenever the side panel does not. */
  palette?: boolean;
  /** `anchor` is on the screen, and `at` is on the canvas. */
  picker?: { from?: From; anchor: Point; at?: Point };
  renaming?: boolean;
  publishing?: boolean;
  run?: { overlay: RunOverlay; nodes: unknown };
};

export function sideOf({ inspecting, selected, tab }: ViewState) {
  return inspecting && selected.length === 1 ? "node" : tab;
}

export function showsPalette(view: ViewState) {
  return view.palette ?? !sideOf(view);
}
