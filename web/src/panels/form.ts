import { createContext, use } from "react";
import { isError, type Problem, type Schemas } from "../api/client";
import type { Card } from "../graph/model";
import { asData, asText, type Data } from "../lib/data";

/** The part of JSON Schema that the forms read. */
export type Shape = {
  type?: string;
  format?: string;
  description?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: Shape[];
  minimum?: number;
  maximum?: number;
  items?: Shape;
  properties?: Record<string, Shape>;
  required?: string[];
  additionalProperties?: { $ref?: string } | boolean;
};

/** The node that a panel edits. */
export type NodeForm = {
  card: Card;
  problems: Problem[];
  /** From the saved file, so it trails the fields by a moment. */
  inspection?: Schemas["Inspection"];
  /** `undefined` removes a field. */
  set: (changes: Data) => void;
};

export const FormContext = createContext<NodeForm | null>(null);

export function useForm() {
  return use(FormContext)!;
}

/** An optional field is a union with null. This is the rest of it. */
export function essence(shape: Shape): Shape {
  const options = shape.anyOf?.filter((option) => option.type !== "null");
  return options?.length === 1 ? { ...shape, ...options[0] } : shape;
}

export function shapesOf(card: Card) {
  return asData(card.kind?.fields.properties) as Record<string, Shape>;
}

export function useField(name: string) {
  const { card, problems, set } = useForm();
  const shape = essence(shapesOf(card)[name] ?? {});
  const value = card.fields[name];
  const errors = problems.filter((problem) => problem.field === name && isError(problem));
  const missing = errors.length > 0 && (value ?? "") === "";
  return {
    shape,
    value,
    text: asText(value),
    hint: shape.description?.replaceAll("`", ""),
    error:
      missing && errors[0]!.message.includes("is required")
        ? "Required."
        : errors.map(({ message }) => message).join(" "),
    /** A blank or a default is left out of the file. */
    set: (next: unknown) =>
      set({ [name]: next === "" || next === shape.default ? undefined : next }),
  };
}

/** The messages about one entry of a field, which the validator names first, in quotes. */
export function problemsAbout(problems: Problem[], field: string, entry: string | number) {
  const about = ({ message }: Problem) => {
    const named = /"([^"]*)"/.exec(message)?.[1];
    return named === entry || `${named}.`.startsWith(`${field}.${entry}.`);
  };
  return problems.filter((problem) => problem.field === field && about(problem));
}

export function worded(problems: Problem[]) {
  return problems.map(({ message }) => message.replace(/^"[^"]*\.[^"]*": /, "")).join(" ");
}
