import { X } from "lucide-react";
import { create } from "zustand";
import { Button, cx, IconButton } from "./controls";
import { TONE_ICONS, type Tone } from "./display";

type Toast = { text: string; tone: Tone; action?: { label: string; run: () => void } };

const useToast = create<{ shown?: Toast }>(() => ({}));

/** A passing message. It replaces the one before. */
export function toast(text: string, tone: Tone = "ok", action?: Toast["action"]) {
  const shown = { text, tone, action };
  useToast.setState({ shown });
  setTimeout(() => useToast.getState().shown === shown && dismissToast(), 4000 + text.length * 50);
}

export function dismissToast() {
  useToast.setState({ shown: undefined });
}

export function Toasts() {
  const { shown } = useToast();
  const Icon = TONE_ICONS[shown?.tone ?? "ok"];
  return (
    <div className="toasts" aria-live="polite">
      {shown && (
        <div className={cx("floating toast", shown.tone)}>
          <Icon />
          <span className="grow">{shown.text}</span>
          {shown.action && (
            <Button small onClick={() => (dismissToast(), shown.action?.run())}>
              {shown.action.label}
            </Button>
          )}
          <IconButton small icon={X} label="Dismiss" onClick={dismissToast} />
        </div>
      )}
    </div>
  );
}
