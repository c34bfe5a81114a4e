import { useQuery } from "@tanstack/react-query";
import { api, data } from "./client";

export function useMe() {
  return useQuery({ queryKey: ["me"], queryFn: () => data(api.GET("/api/me")) }).data;
}

/** The server decides what a key may do. This only hides the doors that it would keep shut. */
export function useMayOpen() {
  const role = useMe()?.role;
  return (path: string) => {
    const needed = /^\/inbox/.test(path) ? "operator" : /^\/settings/.test(path) ? "admin" : "builder";
    return !role || role === "admin" || role === needed;
  };
}
