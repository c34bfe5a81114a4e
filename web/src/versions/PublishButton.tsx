export type PublishButtonProps = {
  workflow: string;
  /** Saves pending edits. Rejects, with a message to show, if they could not be saved. */
  flush: () => Promise<void>;
};

/** The last control of the editor's header. */
export function PublishButton(_: PublishButtonProps) {
  return null;
}
