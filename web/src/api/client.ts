import { QueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import type { components, paths } from "./schema";
import { signOut, useSession } from "./session";

export type Schemas = components["schemas"];
export type Problem = Schemas["Problem"];

/** `status` is 0 when the server could not be reached. */
export class ApiError extends Error {
  constructor(
    message: string,
    readonly status: number,
    readonly code: string,
    readonly problems: Problem[] = [],
  ) {
    super(message);
  }
}

/** `fetch` with the key. Anything but a 2xx answer throws an ApiError. Use it for streams. */
export async function send(input: RequestInfo, init?: RequestInit): Promise<Response> {
  const request = new Request(input, init);
  const { key } = useSession.getState();
  request.headers.set("Authorization", `Bearer ${key?.replace(/[^ -~]/g, "?")}`);
  const response = await fetch(request).catch((error: unknown) => {
    throw request.signal.aborted ? error : new ApiError("Depute cannot be reached.", 0, "offline");
  });
  if (response.ok) return response;
  if (response.status === 401 && key && key === useSession.getState().key) signOut(true);
  const body: Partial<Schemas["ErrorReply"]> = await response.json().catch(() => ({}));
  const fault = body.error ?? { code: "http", message: `The server answered ${response.status}.` };
  throw new ApiError(fault.message, response.status, fault.code, fault.problems ?? []);
}

export const api = createClient<paths>({ fetch: send });

/** The body of a typed call: `await data(api.GET("/api/runs"))`. */
export async function data<T>(call: Promise<{ data?: T }>): Promise<T> {
  return (await call).data as T;
}

export const queryClient = new QueryClient({
  defaultOptions: {
    // The server is often on this machine, so the browser being offline says nothing about it.
    queries: {
      networkMode: "always",
      retry: (count, error) => count < 2 && error instanceof ApiError && error.status === 0,
    },
    mutations: { networkMode: "always" },
  },
});

useSession.subscribe(() => queryClient.clear());

export function isError(problem: Problem) {
  return problem.severity !== "warning";
}
