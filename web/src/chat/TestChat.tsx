import type { RunOverlay } from "../graph/types";

export type TestChatProps = {
  workflow: string;
  /** Saves pending edits. Rejects, with a message to show, if they could not be saved. */
  flush: () => Promise<void>;
  /** Lights the canvas. `null` clears it. */
  onRun: (overlay: RunOverlay | null) => void;
};

/** Fills the editor's side panel, a 380 px flex column. It stays mounted while hidden. */
export function TestChat(_: TestChatProps) {
  return null;
}
