import {
  Blocks,
  Bot,
  BotMessageSquare,
  Box,
  Braces,
  Code,
  Cpu,
  Database,
  Drama,
  Flag,
  Globe,
  Headset,
  Mail,
  Plug,
  Split,
  UserRound,
  Workflow,
  Zap,
  type LucideIcon,
} from "lucide-react";
import { createElement } from "react";
import type { Kind } from "../api/queries";

/** In the order that pickers list them. A kind that is not here gets a plain icon, and comes last. */
const ICONS = new Map<string, LucideIcon>(
  Object.entries({
    trigger: Zap,
    agent: Bot,
    condition: Split,
    set: Braces,
    handoff: UserRound,
    end: Flag,
    action: Workflow,
    run_agent: BotMessageSquare,
    sql: Database,
    http: Globe,
    email: Mail,
    python: Code,
    integration: Blocks,
    mcp: Plug,
    personality: Drama,
    model: Cpu,
    operator: Headset,
  }),
);

export function inOrder(kinds: Kind[]) {
  const order = [...ICONS.keys()];
  const rank = (kind: Kind) =>
    order.includes(kind.type) ? order.indexOf(kind.type) : order.length;
  return kinds.toSorted((a, b) => rank(a) - rank(b));
}

export function KindIcon({ kind }: { kind: Kind | undefined }) {
  return (
    <span className="kind-icon" data-kind={kind?.type} data-group={kind?.group}>
      {createElement(ICONS.get(kind?.type ?? "") ?? Box)}
    </span>
  );
}
