import { Command, Maximize, Plus, Redo2, Undo2, WandSparkles, ZoomIn, ZoomOut } from "lucide-react";
import { plural } from "../lib/words";
import { openCommands } from "../shell/commands";
import { Button, cx, IconButton, TONE_ICONS } from "../ui";
import { toneOf } from "../ui/Problems";
import { useCamera } from "./camera";
import { useDraft, useEditor, useView } from "./context";
import { showsPalette, sideOf } from "./view";

export function Toolbar() {
  const [editor, camera] = [useEditor(), useCamera()];
  const palette = useView(showsPalette);
  const canUndo = useDraft((draft) => draft.past.length > 0);
  const canRedo = useDraft((draft) => draft.future.length > 0);
  return (
    <>
      <Button
        className="palette-toggle"
        icon={Plus}
        aria-expanded={palette}
        onClick={() => editor.view.setState({ palette: !palette })}
      >
        Add node
      </Button>
      <div className="toolbar card" role="group" aria-label="Canvas tools">
        <IconButton icon={Undo2} label="Undo" disabled={!canUndo} onClick={editor.draft.undo} />
        <IconButton icon={Redo2} label="Redo" disabled={!canRedo} onClick={editor.draft.redo} />
        <hr />
        <IconButton icon={ZoomOut} label="Zoom out" onClick={() => camera.zoom(false)} />
        <IconButton icon={ZoomIn} label="Zoom in" onClick={() => camera.zoom(true)} />
        <IconButton icon={Maximize} label="Fit to view" onClick={() => camera.fit()} />
        <IconButton
          icon={WandSparkles}
          label="Tidy up"
          onClick={() => (editor.tidy(), camera.fit())}
        />
        <IconButton icon={Command} label="Commands and shortcuts" onClick={openCommands} />
        <hr />
        <ProblemCount />
      </div>
      <CanvasHint />
    </>
  );
}

function ProblemCount() {
  const editor = useEditor();
  const problems = useDraft((draft) => draft.served?.problems) ?? [];
  const shown = useView(sideOf) === "problems";
  const tone = toneOf(...problems);
  return (
    <span className={cx("problem-count", tone)}>
      <Button
        variant="ghost"
        icon={TONE_ICONS[tone]}
        aria-pressed={shown}
        onClick={() => editor.show(shown ? undefined : "problems")}
      >
        {problems.length ? plural(problems.length, "problem") : "No problems"}
      </Button>
    </span>
  );
}

function CanvasHint() {
  const editor = useEditor();
  const nodes = useDraft((draft) => draft.data.nodes);
  const run = useView((view) => view.run);
  if (run && run.nodes !== nodes) {
    return (
      <p className="canvas-hint card">
        This run is from before your last edit.
        <Button small onClick={() => editor.light(null)}>
          Clear
        </Button>
      </p>
    );
  }
  if (Object.keys(nodes ?? {}).length > 1) return null;
  return (
    <p className="canvas-hint card">
      Click the + on the trigger to add a first step, such as an AI Agent.
    </p>
  );
}
