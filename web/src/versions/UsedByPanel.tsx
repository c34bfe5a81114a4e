/** Fills the editor's side panel, a 380 px flex column. */
export function UsedByPanel(_: { workflow: string }) {
  return null;
}
