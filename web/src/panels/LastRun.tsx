import { useView } from "../editor/context";
import { Inspector } from "../runs/Inspector";
import { useRunTree } from "../runs/queries";
import { buildRows, flatten, latestVisit } from "../runs/tree";
import { Folded } from "./parts";

/** What the node did in the run that lights the canvas. */
export function LastRun({ node }: { node: string }) {
  const id = useView((view) => view.run?.overlay.run);
  const runs = useRunTree(id).data;
  const run = id && runs?.[id];
  const visit = run && latestVisit(flatten(buildRows(runs, run)), run, node);
  if (!visit) return null;
  return (
    <div className="last-run">
      <Folded title="In the last test run">
        <Inspector row={visit} />
      </Folded>
    </div>
  );
}
