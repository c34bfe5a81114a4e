import "./editor.css";
import { useQuery } from "@tanstack/react-query";
import { ReactFlowProvider } from "@xyflow/react";
import { FileQuestion } from "lucide-react";
import { useCallback, useEffect, useMemo, useState } from "react";
import { Link, useLocation, useNavigate, useNavigationType, useParams } from "react-router";
import { useStore } from "zustand";
import { useKinds, workflowPath, type Kinds } from "../api/queries";
import { Empty, Loading } from "../ui";
import { Canvas } from "./Canvas";
import { EditorContext, useDraft, useEditor } from "./context";
import { draftOf, draftQuery, type Draft } from "./draft";
import { Editor } from "./editor";
import { Header } from "./Header";
import { useShortcuts } from "./shortcuts";
import { Side } from "./Side";
import { BrokenFile, SaveTrouble } from "./Trouble";
import type { Tab } from "./view";

const WATCH_MS = 1000;

/** By workflow, so that Back from the inbox or a run returns to the open chat. */
const lastTabs = new Map<string, Tab | undefined>();

export function EditorPage() {
  const id = useParams().id!;
  const draft = draftOf(id);
  const kinds = useKinds();
  const loaded = useStore(draft.store, (state) => Boolean(state.served));
  const { error } = useQuery({ ...draftQuery(id), refetchInterval: WATCH_MS });
  if (loaded && kinds.data)
    return <Opened key={id} draft={draft} kinds={kinds.data} readError={error} />;
  return <Opening key={id} error={error ?? kinds.error} />;
}

function Opening({ error }: { error: Error | null }) {
  // A query with no data forgets its error each time that it tries again.
  const [shown, setShown] = useState(error);
  if (error && error !== shown) setShown(error);
  if (!shown) return <Loading />;
  return (
    <Empty
      icon={FileQuestion}
      title="This workflow cannot be opened"
      actions={<Link to="/">See the workflows</Link>}
    >
      {shown.message}
    </Empty>
  );
}

function Opened({
  draft,
  kinds,
  readError,
}: {
  draft: Draft;
  kinds: Kinds;
  readError: Error | null;
}) {
  const { state, search } = useLocation();
  const navigate = useNavigate();
  const returning = useNavigationType() === "POP";
  const [editor] = useState(() => {
    const made = new Editor(draft, kinds);

    if (returning) made.show(lastTabs.get(draft.id));
    else lastTabs.delete(draft.id);
    made.view.subscribe(({ tab }) => lastTabs.set(draft.id, tab));

    return made;
  });
  useEffect(() => {
    const node = new URLSearchParams(search).get("node");
    if (!node) return;
    editor.inspect(node);
    void navigate({ search: "" }, { replace: true, state }); // or Back would open it again
  }, [editor, search, navigate, state]);
  const trail = useMemo<string[]>(() => state?.trail ?? [], [state]);
  return (
    <EditorContext value={editor}>
      <ReactFlowProvider>
        <Header trail={trail} />
        <SaveTrouble readError={readError} />
        <div className="editor-body">
          <Main trail={trail} />
          <Side />
        </div>
      </ReactFlowProvider>
    </EditorContext>
  );
}

function Main({ trail }: { trail: string[] }) {
  return useDraft((draft) => Boolean(draft.served?.data)) ? (
    <Editable trail={trail} />
  ) : (
    <BrokenFile />
  );
}

function Editable({ trail }: { trail: string[] }) {
  const { id } = useEditor().draft;
  const navigate = useNavigate();
  const open = useCallback(
    (child: string) => void navigate(workflowPath(child), { state: { trail: [...trail, id] } }),
    [navigate, trail, id],
  );
  useShortcuts(open);
  return <Canvas open={open} />;
}
