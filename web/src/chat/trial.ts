// What a workflow must be sent: its inputs, and the ctx paths that it reads.
import { useQuery } from "@tanstack/react-query";
import { api, type Schemas } from "../api/client";
import { exactly } from "../lib/json";

export type Trial = Schemas["Trial"];

const NO_TRIAL: Trial = { inputs: {}, ctx: [], targets: {}, examples: [] };

export function useTrial(id: string): Trial {
  const query = useQuery({
    queryKey: ["workflows", id, "trial"],
    queryFn: () =>
      exactly<Trial>(
        api.GET("/api/workflows/{id}/trial", { params: { path: { id } }, parseAs: "text" }),
      ),
    refetchInterval: 2000,
  });
  return query.data ?? NO_TRIAL;
}
