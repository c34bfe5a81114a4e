import "./bubble.css";
import { useCallback } from "react";
import { markdown } from "../lib/markdown";

/** One message of a chat. A reply is drawn as the widget draws it for a customer. */
export function Bubble({ role, text }: { role: string; text: string }) {
  const draw = useCallback(
    (box: Element | null) => box?.replaceChildren(...markdown(text)),
    [text],
  );
  if (role === "user")
    return (
      <p className="bubble user" dir="auto">
        {text}
      </p>
    );
  return <div ref={draw} className="bubble" dir="auto" />;
}
