import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { api, data, queryClient, type Schemas } from "./client";
import { useMayOpen } from "./me";

export type WorkflowInfo = Schemas["Listed"];
export type Kind = Schemas["Kind"];
export type Kinds = Record<string, Kind>;

export const workflowsQuery = {
  queryKey: ["workflows"],
  queryFn: async () => (await data(api.GET("/api/workflows"))).items,
  staleTime: 1000, // the parts of a page that arrive one after another share one answer
};

export function useWorkflows() {
  return useQuery({ ...workflowsQuery, refetchInterval: 3000, enabled: useMayOpen()("/") });
}

/** Call after a publish, a restore or anything else that changes workflows behind the editor. */
export function refreshWorkflows() {
  return queryClient.invalidateQueries({ queryKey: ["workflows"] });
}

/** The node kinds by type, with their ports and JSON Schemas. */
export const kindsQuery = {
  queryKey: ["kinds"],
  queryFn: async (): Promise<Kinds> => {
    const { items } = await data(api.GET("/api/kinds"));
    return Object.fromEntries(items.map((kind) => [kind.type, kind]));
  },
  staleTime: Infinity,
};

export function useKinds() {
  return useQuery(kindsQuery);
}

/** A workflow as a run or a version fixed it. Give its `data` to GraphView. */
export function useStoredGraph(id: string | undefined, hash: string | undefined) {
  return useQuery({
    queryKey: ["graph", id, hash],
    queryFn: () =>
      data(
        api.GET("/api/workflows/{id}/graphs/{hash}", {
          params: { path: { id: id!, hash: hash! } },
        }),
      ),
    enabled: Boolean(id && hash),
    staleTime: Infinity,
  });
}

/** With `node`, the editor opens that node's panel. */
export function workflowPath(id: string, node?: string | null) {
  return `/workflows/${encodeURIComponent(id)}${node ? `?${new URLSearchParams({ node })}` : ""}`;
}

/** Workflow names by id. */
export function useNames() {
  const { data } = useWorkflows();
  return useMemo(() => new Map(data?.map(({ id, name }) => [id, name])), [data]);
}

/** A workflow's name, or its id once it is gone. */
export function useWorkflowName() {
  const names = useNames();
  return (id: string) => names.get(id) ?? id;
}
