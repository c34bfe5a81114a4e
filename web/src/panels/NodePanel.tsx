import "./panels.css";
import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Copy, Trash2, X } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { api, data } from "../api/client";
import { useDraft, useEditor, useView } from "../editor/context";
import { KindIcon } from "../graph/KindIcon";
import { getIn, setIn, type Data } from "../lib/data";
import { Button, IconButton, Note, toast } from "../ui";
import { toneOf } from "../ui/Problems";
import { fieldsOf } from "./Advanced";
import { ActionForm, RunAgentForm } from "./delegation";
import { FormContext, useForm } from "./form";
import { KindForm } from "./KindForm";
import { LastRun } from "./LastRun";

export function NodePanel({ id }: { id: string }) {
  const editor = useEditor();
  useDraft((draft) => getIn(draft.data, ["nodes", id]));
  const card = editor.graph.cards.get(id);
  const problems = useDraft((draft) => draft.served!.problems).filter(({ node }) => node === id);
  const inspection = useInspection(id);
  if (!card) return null;
  const set = (changes: Data) =>
    editor.draft.edit(
      (data) =>
        Object.entries(changes).reduce(
          (sofar, [key, value]) => setIn(sofar, ["nodes", id, key], value),
          data,
        ),
      `${id} ${Object.keys(changes)}`,
    );
  const Form = { action: ActionForm, run_agent: RunAgentForm }[card.kind?.type ?? ""] ?? KindForm;
  return (
    <FormContext value={{ card, problems, inspection, set }}>
      <header className="side-head node-panel-head">
        <KindIcon kind={card.kind} />
        <div className="grow">
          <h2>{card.kind?.label ?? "Unknown kind"}</h2>
          <NodeId id={id} />
        </div>
        <IconButton
          icon={Copy}
          label="Duplicate node"
          onClick={() => editor.paste(editor.copy())}
        />
        <IconButton icon={Trash2} label="Delete node" onClick={() => editor.remove()} />
        <IconButton icon={X} label="Close panel" onClick={() => editor.select([])} />
      </header>
      <div className="panel-body stack">
        <LastRun node={id} />
        <LooseProblems />
        <Form />
      </div>
    </FormContext>
  );
}

function useInspection(node: string) {
  const { id } = useEditor().draft;
  const saved = useDraft((draft) => getIn(draft.base, ["nodes", node]));
  return useQuery({
    queryKey: ["workflows", id, "node", node, saved],
    queryFn: () =>
      data(
        api.GET("/api/workflows/{id}/draft/node", { params: { path: { id }, query: { node } } }),
      ),
    enabled: Boolean(saved),
    placeholderData: keepPreviousData,
    // Its target may be changing elsewhere. A service is asked for its tools less often.
    refetchInterval: ({ state }) => (state.data?.listed ? 15_000 : 2000),
    gcTime: 0,
  }).data;
}

function NodeId({ id }: { id: string }) {
  const editor = useEditor();
  const [name, setName] = useState(id);
  const box = useRef<HTMLInputElement>(null);
  const asked = useView((view) => view.renaming);
  useEffect(() => {
    if (!asked) return;
    box.current?.focus();
    box.current?.select();
    editor.view.setState({ renaming: false });
  }, [asked, editor]);
  function commit() {
    const wanted = name.trim();
    if (wanted && !editor.graph.cards.has(wanted)) return editor.rename(id, wanted);
    if (wanted && wanted !== id) toast(`Another node has the id "${wanted}".`, "danger");
    setName(id);
  }
  return (
    <input
      ref={box}
      className="node-id"
      aria-label="Node id"
      title="Rename this node"
      spellCheck={false}
      value={name}
      onChange={({ target }) => setName(target.value)}
      onBlur={commit}
      onKeyDown={(event) => {
        if (event.key === "Escape") setName(id);
        if (event.key === "Enter") {
          event.preventDefault();
          event.currentTarget.blur();
        }
      }}
    />
  );
}

/** Those that no field of the form shows. An unknown key or a dead link can be removed from here. */
function LooseProblems() {
  const { card, problems, set } = useForm();
  const { graph } = useEditor();
  const shown = fieldsOf(card);
  const loose = problems.filter(({ field }) => !shown.includes(field ?? ""));
  return loose.map((problem, n) => {
    const { field, message } = problem;
    const port = card.ports.find(({ key }) => key === field);
    const alive = port?.targets.filter((target) => graph.cards.has(target)) ?? [];
    const removable =
      field &&
      field !== "type" &&
      field in card.fields &&
      (!port || alive.length < port.targets.length);
    return (
      <Note key={n} tone={toneOf(problem)}>
        {message}
        {removable && (
          <Button small onClick={() => set({ [field]: port?.many ? alive : alive[0] })}>
            Remove it
          </Button>
        )}
      </Note>
    );
  });
}
