import type { Schemas } from "../api/client";

export type Usage = Schemas["Usage"];

export function duration(ms: number): string {
  if (ms < 1) return "<1 ms";
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} m ${seconds % 60} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 1440) return `${Math.floor(minutes / 60)} h ${minutes % 60} m`;
  return `${Math.floor(minutes / 1440)} d ${Math.floor((minutes % 1440) / 60)} h`;
}

export function tokens(usage: Usage | undefined): string {
  return usage?.model_calls ? (usage.input_tokens + usage.output_tokens).toLocaleString() : "";
}

export function cost(usage: Usage | undefined): string {
  if (usage?.cost == null) return "";
  if (usage.cost > 0 && usage.cost < 0.0001) return "<$0.0001";
  return `$${usage.cost.toFixed(usage.cost < 1 && usage.cost > 0 ? 4 : 2)}`;
}

const RELATIVE = new Intl.RelativeTimeFormat("en");
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

/** Both times are in seconds. */
export function relative(at: number, now: number): string {
  const found = UNITS.find(([, size]) => Math.abs(at - now) >= size);
  if (found) return RELATIVE.format(Math.trunc((at - now) / found[1]), found[0]);
  return at - now > 10 ? "in under a minute" : "just now";
}

export function versionName(version: number | null | undefined): string {
  return version ? `v${version}` : "draft";
}

export function runPath(id: string): string {
  return `/runs/${encodeURIComponent(id)}`;
}
