import { BaseEdge, getBezierPath, getSmoothStepPath, type EdgeProps } from "@xyflow/react";
import { use } from "react";
import { IntentsContext, type LinkEdge } from "./elements";

export function LinkView({ data, ...edge }: EdgeProps<LinkEdge>) {
  const intents = use(IntentsContext);
  const link = data!.link;
  const goesBack = link.port.place !== "attach" && edge.targetX < edge.sourceX;
  const over = Math.min(edge.sourceY, edge.targetY) - 64;
  const level = Math.abs(edge.sourceY - edge.targetY) < 200;
  const [path, x, y] = goesBack
    ? getSmoothStepPath({ ...edge, borderRadius: 14, centerY: level ? over : undefined })
    : getBezierPath(edge);
  return (
    <>
      <BaseEdge path={path} />
      {intents && (
        <g
          className="link-cut"
          transform={`translate(${x} ${y})`}
          onClick={() => intents.unlink(link)}
        >
          <title>Remove this link</title>
          <circle r={9} />
          <path d="M-3-3 3 3M3-3-3 3" />
        </g>
      )}
    </>
  );
}
