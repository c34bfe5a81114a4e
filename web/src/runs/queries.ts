import { queryOptions, useMutation, useQuery } from "@tanstack/react-query";
import { api, ApiError, data, queryClient } from "../api/client";
import { exactly } from "../lib/json";
import { report } from "../ui/Problems";
import { isOver, rootOf, type Run, type Runs } from "./tree";

async function fetchTree(id: string): Promise<Run[]> {
  const call = api.GET("/api/runs/{id}/tree", { params: { path: { id } }, parseAs: "text" });
  const { items } = await exactly<{ items: Run[] }>(call);
  const jobs = items
    .flatMap((run) => run.steps.flatMap((step) => step.child_run ?? []))
    .filter((child) => rootOf(child) !== rootOf(id));
  return [...items, ...(await Promise.all(jobs.map(fetchJob))).flat()];
}

function fetchJob(id: string): Promise<Run[]> {
  return queryClient
    .fetchQuery<Run[]>({
      queryKey: ["job", id],
      queryFn: () => fetchTree(id),
      staleTime: ({ state }) => (state.data?.every(isOver) ? Infinity : 0),
    })
    .catch((error: unknown) => {
      if (error instanceof ApiError && error.status === 404) return []; // it has been pruned
      throw error;
    });
}

/** Every run of a run's tree, with its jobs, kept fresh until all have ended. */
export function useRunTree(id: string | undefined) {
  return useQuery(treeQuery(id));
}

export function treeQuery(id: string | undefined) {
  const root = id && rootOf(id);
  return queryOptions<Runs>({
    queryKey: ["run", root],
    queryFn: async () => Object.fromEntries((await fetchTree(root!)).map((run) => [run.id, run])),
    enabled: Boolean(root),
    staleTime: ({ state }) => (Object.values(state.data ?? {}).every(isOver) ? Infinity : 0),
    refetchInterval: ({ state }) => {
      const open = Object.values(state.data ?? {}).filter((run) => !isOver(run));
      if (state.error instanceof ApiError && state.error.status === 404) return false;
      return open.length > 0 && (open.some((run) => run.status === "running") ? 400 : 1500);
    },
  });
}

export function refreshRun(id: string, { cancelRefetch = true } = {}) {
  return queryClient.invalidateQueries({ queryKey: ["run", rootOf(id)] }, { cancelRefetch });
}

export function useCancel() {
  return useMutation({
    mutationFn: (id: string) =>
      data(api.POST("/api/runs/{id}/cancel", { params: { path: { id } } })),
    onError: report,
    onSettled: (_, __, id) => {
      void queryClient.invalidateQueries({ queryKey: ["tasks"] });
      return refreshRun(id);
    },
  });
}
