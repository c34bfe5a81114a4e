import { matchPath } from "react-router";
import { queryClient } from "../api/client";
import { kindsQuery, workflowsQuery } from "../api/queries";
import { useSession } from "../api/session";
import { draftQuery } from "../editor/draft";
import { treeQuery } from "../runs/queries";

/** Asks for the first page's data at once, while the shell is still learning the key's role. */
export function prefetch(path: string) {
  const [workflow, run] = ["/workflows/:id", "/runs/:id"].map(
    (pattern) => matchPath(pattern, path)?.params.id,
  );
  if (!useSession.getState().key || !(workflow || run)) return;
  // An id that had to be escaped is left to the page, which gets it decoded.
  if (workflow && !workflow.includes("%")) void queryClient.prefetchQuery(draftQuery(workflow));
  if (run) void queryClient.prefetchQuery(treeQuery(run));
  void queryClient.prefetchQuery(kindsQuery);
  void queryClient.prefetchQuery(workflowsQuery);
}
