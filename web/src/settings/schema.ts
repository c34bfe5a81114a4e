/** The forms of Settings come from the JSON Schema of depute.yaml. */
import { useQuery } from "@tanstack/react-query";
import { api, data } from "../api/client";

export type Section = "models" | "connections";

export type Schema = {
  description?: string;
  default?: unknown;
  const?: string;
  enum?: string[];
  properties?: Record<string, Schema>;
  required?: string[];
};

export const NOUNS = { models: "model", connections: "connection" };
export const KIND_FIELD = { models: "provider", connections: "type" };

/** For each section, the schema of an entry by its provider or type. */
export function useEntrySchemas() {
  return useQuery({
    queryKey: ["settings-schema"],
    queryFn: async (): Promise<Record<Section, Record<string, Schema>>> => {
      const defs = (await data(api.GET("/api/settings/schema"))).$defs as Record<string, Schema>;
      const model = defs.ModelConfig!;
      const providers = model.properties!.provider!.enum!;
      const connections = Object.entries(defs).filter(([name]) => name.endsWith("Connection"));
      return {
        models: Object.fromEntries(providers.map((provider) => [provider, model])),
        connections: Object.fromEntries(connections.map(([, s]) => [s.properties!.type!.const, s])),
      };
    },
    staleTime: Infinity,
  });
}

const KIND_NAMES: Record<string, string> = {
  "openai-compatible": "OpenAI-compatible",
  openai: "OpenAI",
  anthropic: "Anthropic",
  google: "Google",
  bedrock: "Amazon Bedrock",
  ollama: "Ollama",
  local: "Local",
  sql: "SQL database",
  http: "HTTP service",
  smtp: "Email (SMTP)",
  mcp: "MCP server",
};

export function kindName(kind: unknown): string {
  return KIND_NAMES[String(kind)] ?? String(kind ?? "");
}
