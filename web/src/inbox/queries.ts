import { useInfiniteQuery, useQuery } from "@tanstack/react-query";
import { CircleHelp, Hand, MessageCircleQuestion, ShieldCheck } from "lucide-react";
import { api, type Schemas } from "../api/client";
import { exactly } from "../lib/json";

export type Task = Required<Schemas["Task"]>;
export type TaskStatus = Task["status"];
export type Decision = Schemas["TaskAnswer"]["decision"];

export const KINDS = {
  approval: { label: "Approval", icon: ShieldCheck, tone: "accent" },
  handoff: { label: "Handoff", icon: Hand, tone: "accent" },
  question: { label: "Question", icon: MessageCircleQuestion, tone: "accent" },
  ask: { label: "Question to the user", icon: MessageCircleQuestion, tone: "neutral" },
  uncertain: { label: "Outcome unknown", icon: CircleHelp, tone: "warn" },
} as const;

export function useTasks(status: TaskStatus) {
  const query = useInfiniteQuery({
    queryKey: ["tasks", status],
    queryFn: ({ pageParam: cursor }) =>
      exactly<{ items: Task[]; next: string | null }>(
        api.GET("/api/tasks", { params: { query: { status, cursor } }, parseAs: "text" }),
      ),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    refetchInterval: 3000,
  });
  return { query, tasks: query.data?.pages.flatMap((page) => page.items) };
}

export function useTask(id: string) {
  return useQuery({
    queryKey: ["tasks", "one", id],
    queryFn: () =>
      exactly<Task>(api.GET("/api/tasks/{id}", { params: { path: { id } }, parseAs: "text" })),
    refetchInterval: ({ state }) => Boolean(state.data) && 3000,
  });
}
