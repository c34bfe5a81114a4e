// How components reach the editor, each subscribing only to what it draws.
import { createContext, use } from "react";
import { useStore } from "zustand";
import type { DraftState } from "./draft";
import type { Editor } from "./editor";
import type { ViewState } from "./view";

export const EditorContext = createContext<Editor | null>(null);

export function useEditor() {
  return use(EditorContext)!;
}

export function useView<T>(pick: (state: ViewState) => T) {
  return useStore(useEditor().view, pick);
}

export function useDraft<T>(pick: (state: DraftState) => T) {
  return useStore(useEditor().draft.store, pick);
}
