import type { ReactNode } from "react";
import { isError } from "../api/client";
import type { Card } from "../graph/model";
import { approvalFields } from "./Approval";
import { shapesOf, useForm } from "./form";
import { Folded } from "./parts";
import { SchemaField } from "./SchemaField";

/** A kind's fields, but for those that are set by linking cards. */
export function fieldsOf(card: Card) {
  const ports = card.kind?.ports.filter((port) => !port.within).map((port) => port.field) ?? [];
  return Object.keys(shapesOf(card)).filter((name) => name !== "type" && !ports.includes(name));
}

/** Fields that mean nothing until another is set. */
const NEEDS: Record<string, string> = { approval_timeout: "approval", ask_timeout: "ask" };

type Props = {
  except: string[];
  /** The fields that `children` edit. */
  first?: string[];
  children?: ReactNode;
};

/** Every field that the form above has not shown, so that a new field needs no change here. */
export function Advanced({ except, first = [], children }: Props) {
  const { card, problems } = useForm();
  const shown = card.kind?.role === "tool" ? [...except, ...approvalFields(card)] : except;
  const rest = fieldsOf(card).filter(
    (name) =>
      !shown.includes(name) && (!NEEDS[name] || card.fields[NEEDS[name]] || name in card.fields),
  );
  const inside = [...first, ...rest];
  if (!inside.length) return null;
  return (
    <Folded
      title="Advanced"
      forced={problems.some((problem) => isError(problem) && inside.includes(problem.field ?? ""))}
    >
      {children}
      {rest.map((name) => (
        <SchemaField key={name} name={name} />
      ))}
    </Folded>
  );
}
