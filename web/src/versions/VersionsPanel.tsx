export type VersionsPanelProps = { workflow: string; flush: () => Promise<void> };

/** Fills the editor's side panel, a 380 px flex column. */
export function VersionsPanel(_: VersionsPanelProps) {
  return null;
}
