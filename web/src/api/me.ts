import { useQuery } from "@tanstack/react-query";
import { api, data } from "./client";

/** The role that each section needs. The rest are a builder's. */
const NEEDS: Record<string, string> = { inbox: "operator", settings: "admin" };

export function useMe() {
  return useQuery({
    queryKey: ["me"],
    queryFn: () => data(api.GET("/api/me")),
    staleTime: Infinity,
  });
}

/** The server decides what a key may do. This only hides the doors that it would keep shut. */
export function useMayOpen() {
  const role = useMe().data?.role ?? "admin";
  return (path: string) => role === "admin" || role === (NEEDS[path.split("/")[1]!] ?? "builder");
}
