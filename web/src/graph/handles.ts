// Where a card's ports are. graph.css agrees. Without this, React Flow draws every card of a big
// workflow once, in sight or not, only to measure them.
import { Position, type Node } from "@xyflow/react";
import type { Card, Port } from "./model";
import { HEAD, ROW, sizeOf } from "./size";

export const SIDES = {
  next: Position.Right,
  branch: Position.Right,
  fault: Position.Top,
  attach: Position.Bottom,
};
const PORT = 18;
const TARGET = 6;
const FAULT_INSET = 22;

function square(x: number, y: number, size: number) {
  return { x: x - size / 2, y: y - size / 2, width: size, height: size };
}

export function handlesOf(card: Card): Node["handles"] {
  const { width, height } = sizeOf(card);
  const at = (place: Port["place"]) => card.ports.filter((port) => port.place === place);
  const centreOf = (port: Port): [number, number] => {
    const row = at(port.place);
    const along = row.indexOf(port) + 0.5;
    if (port.place === "attach") return [(width * along) / row.length, height];
    if (port.place === "branch") return [width, HEAD + ROW * along];
    return port.place === "fault" ? [width - FAULT_INSET, 0] : [width, HEAD / 2];
  };
  const entry = at("branch").length > 2 ? height / 2 : HEAD / 2;
  return [
    { id: "left", type: "target", position: Position.Left, ...square(0, entry, TARGET) },
    { id: "top", type: "target", position: Position.Top, ...square(width / 2, 0, TARGET) },
    ...card.ports.map((port) => ({
      id: port.key,
      type: "source" as const,
      position: SIDES[port.place],
      ...square(...centreOf(port), PORT),
    })),
  ];
}
