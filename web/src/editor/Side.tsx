import { CircleCheck, X } from "lucide-react";
import { useState } from "react";
import { TestChat } from "../chat/TestChat";
import { DetailsPanel } from "../panels/DetailsPanel";
import { NodePanel } from "../panels/NodePanel";
import { cx, Empty, IconButton, TONE_ICONS } from "../ui";
import { toneOf } from "../ui/Problems";
import { UsedByPanel } from "../versions/UsedByPanel";
import { VersionsPanel } from "../versions/VersionsPanel";
import { useDraft, useEditor, useView } from "./context";
import { sideOf } from "./view";

const TITLES = {
  chat: "Test chat",
  details: "Details",
  problems: "Problems",
  versions: "Versions",
  "used-by": "Used by",
};

/** Beside the canvas, never over it. */
export function Side() {
  const editor = useEditor();
  const { id, flush } = editor.draft;
  const node = useView((view) => view.selected[0]);
  const exists = useDraft(
    (draft) => Boolean(draft.served?.data) && Object.hasOwn(draft.data.nodes ?? {}, node ?? ""),
  );
  const side = useView((view) => sideOf({ ...view, inspecting: view.inspecting && exists }));
  const readable = useDraft((draft) => Boolean(draft.served?.data));
  const info = useDraft((draft) => draft.served!.info);
  const [chatted, setChatted] = useState(false);
  if (side === "chat" && !chatted) setChatted(true);
  return (
    <aside
      className="side"
      hidden={!side}
      aria-label={side === "node" ? "Node settings" : side && TITLES[side]}
    >
      {side === "node" && <NodePanel key={node} id={node!} />}
      {side && side !== "node" && (
        <header className="side-head">
          <h2 className="grow">{TITLES[side]}</h2>
          <IconButton icon={X} label="Close panel" onClick={() => editor.show(undefined)} />
        </header>
      )}
      {side === "details" && readable && <DetailsPanel />}
      {side === "problems" && <Problems />}
      {side === "versions" && <VersionsPanel info={info} flush={flush} />}
      {side === "used-by" && <UsedByPanel workflow={id} />}
      <div className="side-chat" hidden={side !== "chat"}>
        {chatted && <TestChat workflow={id} flush={flush} onRun={editor.light} />}
      </div>
    </aside>
  );
}

function Problems() {
  const editor = useEditor();
  const problems = useDraft((draft) => draft.served!.problems);
  if (!problems.length)
    return (
      <Empty icon={CircleCheck} title="No problems">
        Every check passes.
      </Empty>
    );
  return (
    <ul className="plain-list problem-list">
      {problems.map((problem, n) => {
        const { node, line, message, severity } = problem;
        const tone = toneOf(problem);
        const Icon = TONE_ICONS[tone];
        return (
          <li key={n}>
            <button
              type="button"
              className={cx("menu-item", `tone-${tone}`)}
              onClick={() => (node ? editor.inspect(node) : editor.show("details"))}
            >
              <Icon role="img" aria-label={severity} />
              <span className="grow">
                <span className="row">
                  <b className="truncate">{node ?? "Workflow"}</b>
                  <span className="muted small">line {line}</span>
                </span>
                {message}
              </span>
            </button>
          </li>
        );
      })}
    </ul>
  );
}
