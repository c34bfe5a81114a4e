// Cards have known sizes, so a graph is laid out before anything is drawn. graph.css agrees.
import { asData } from "../lib/data";
import { callsWorkflow, type Card } from "./model";

export const HEAD = 56;
export const ROW = 28;
export const SHOWN_INPUTS = 4;

export function sizeOf({ kind, fields, ports }: Card) {
  if (ports.some((port) => port.place === "attach")) return { width: 288, height: 176 };
  const branches = ports.filter((port) => port.place === "branch").length;
  if (branches) return { width: 208, height: HEAD + branches * ROW + 6 };
  const inputs = kind?.role === "tool" ? Object.keys(asData(fields.inputs)).length : 0;
  const rows = Math.min(inputs, SHOWN_INPUTS);
  const height = HEAD + (callsWorkflow(kind) ? 36 : 0) + (rows && rows * 20 + 8);
  const width = kind?.role === "tool" ? 232 : kind?.role === "step" ? 208 : 160;
  return { width, height };
}
