import { useEffect } from "react";
import { create } from "zustand";

export type Command = {
  group: string;
  label: string;
  /** Such as "Mod+Shift+Z", where Mod is Command or Control. */
  keys?: string;
  /** It has a key, and no line in the palette. */
  hidden?: boolean;
  run: () => unknown;
};

export const useCommandState = create(() => ({ open: false, commands: [] as Command[] }));

export function openCommands() {
  useCommandState.setState({ open: true });
}

/** Gives the page's commands their keys and their lines in the palette. */
export function useCommands(commands: Command[]) {
  useEffect(() => {
    useCommandState.setState({ commands });
    return () => useCommandState.setState({ commands: [] });
  }, [commands]);
}

/** Whether keys belong to a field, a menu or a dialog just now. */
export function isBusy() {
  return Boolean(
    document.activeElement?.closest(
      "input, textarea, select, [role=dialog], [role=menu], [role=log]",
    ),
  );
}

function keysOf({ key, metaKey, ctrlKey, altKey, shiftKey }: KeyboardEvent) {
  const held = [(metaKey || ctrlKey) && "Mod", altKey && "Alt", shiftKey && "Shift"];
  return [...held, key?.length === 1 ? key.toUpperCase() : key].filter(Boolean).join("+");
}

export function onKey(event: KeyboardEvent) {
  const keys = keysOf(event);
  const { open, commands } = useCommandState.getState();
  if (keys === "Mod+K") {
    event.preventDefault();
    return useCommandState.setState({ open: !open });
  }
  const presses =
    keys === "Enter" && document.activeElement?.closest("button, a, summary, [role=button]");
  // In a side panel the plain keys scroll and press, and Escape steps out of a field.
  const inPanel = document.activeElement?.closest("aside");
  if (inPanel && keys === "Escape" && isBusy())
    return (document.activeElement as HTMLElement).blur();
  if (inPanel && keys !== "Escape" && !keys.startsWith("Mod")) return;
  const command = commands.find((command) => command.keys === keys);
  if (!command || presses || isBusy() || event.defaultPrevented) return;
  event.preventDefault();
  command.run();
}

/** cmdk's filter: every typed word must be there. Its own fuzzy one finds too much. */
export function byWords(value: string, search: string, keywords: string[] = []) {
  const text = [value, ...keywords].join(" ").toLowerCase();
  return Number(
    search
      .toLowerCase()
      .split(" ")
      .every((word) => text.includes(word)),
  );
}
