import {
  Check,
  ChevronRight,
  CloudOff,
  History,
  LoaderCircle,
  MessageSquare,
  Network,
  Rocket,
  SlidersHorizontal,
} from "lucide-react";
import { Fragment } from "react";
import { Link } from "react-router";
import { useWorkflowName, workflowPath } from "../api/queries";
import { asText } from "../lib/data";
import { Button } from "../ui";
import { PublishDialog } from "../versions/PublishDialog";
import { StatusBadge, WorkflowMenu } from "../workflows/WorkflowMenu";
import { useDraft, useEditor, useView } from "./context";
import { sideOf, type Tab } from "./view";

const TABS: [Tab, string, typeof Check][] = [
  ["details", "Details", SlidersHorizontal],
  ["used-by", "Used by", Network],
  ["versions", "Versions", History],
  ["chat", "Test chat", MessageSquare],
];

/** `trail` is the workflows that led here by their Action cards. */
export function Header({ trail }: { trail: string[] }) {
  const editor = useEditor();
  const { id } = editor.draft;
  const publishing = useView((view) => view.publishing);
  const info = useDraft((draft) => draft.served!.info);
  const readable = useDraft((draft) => Boolean(draft.served!.data));
  const name = useDraft((draft) => asText(draft.data.name)) || id;
  const [side, workflowName] = [useView(sideOf), useWorkflowName()];
  return (
    <header className="editor-header">
      <title>{`${name} · Depute`}</title>
      <nav className="crumbs" aria-label="Breadcrumbs">
        {!trail.length && (
          <>
            <Link to="/">Workflows</Link>
            <ChevronRight />
          </>
        )}
        {trail.map((parent, n) => (
          <Fragment key={n}>
            <Link
              className="truncate"
              to={workflowPath(parent)}
              state={{ trail: trail.slice(0, n) }}
            >
              {workflowName(parent)}
            </Link>
            <ChevronRight />
          </Fragment>
        ))}
        <h1 className="truncate" title={name}>
          {name}
        </h1>
      </nav>
      <StatusBadge info={info} />
      {readable && <SaveState />}
      <span className="grow" />
      {TABS.map(([tab, label, icon]) => (
        <Button
          key={tab}
          variant={tab === "chat" ? undefined : "ghost"}
          icon={icon}
          title={label}
          aria-pressed={side === tab}
          onClick={() => editor.show(side === tab ? undefined : tab)}
        >
          <span className="tab-label">{label}</span>
        </Button>
      ))}
      <Button variant="primary" icon={Rocket} onClick={editor.publish}>
        Publish
      </Button>
      {publishing && (
        <PublishDialog id={id} onClose={() => editor.view.setState({ publishing: false })} />
      )}
      <WorkflowMenu info={info} />
    </header>
  );
}

function SaveState() {
  const state = useDraft(({ fault, data, base }) =>
    fault ? "Not saved" : data === base ? "Saved" : "Saving",
  );
  return (
    <span className="save-state" data-state={state} role="status">
      {state === "Saved" ? (
        <Check />
      ) : state === "Saving" ? (
        <LoaderCircle className="spin" />
      ) : (
        <CloudOff />
      )}
      {state}
    </span>
  );
}
