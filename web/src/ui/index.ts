export * from "./controls";
export * from "./display";
export * from "./overlays";
export * from "./toasts";
