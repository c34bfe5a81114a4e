import { Handle, Position, type NodeProps } from "@xyflow/react";
import { ArrowUpRight, Check, Clock, LoaderCircle, ShieldCheck, X } from "lucide-react";
import { memo, use, type SyntheticEvent } from "react";
import type { Problem } from "../api/client";
import { asData, asList, asText } from "../lib/data";
import { plural } from "../lib/words";
import { cx, TONE_ICONS } from "../ui";
import { toneOf } from "../ui/Problems";
import { IntentsContext, type CardNode } from "./elements";
import { SIDES } from "./handles";
import { KindIcon } from "./KindIcon";
import { callsWorkflow, sourceOf, type Card, type Port } from "./model";
import { SHOWN_INPUTS } from "./size";
import type { NodeRun } from "./types";

const RUN_ICONS = { running: LoaderCircle, waiting: Clock, done: Check, failed: X };
const SOURCE_WORDS = { ai: "AI", static: "static", variable: "variable" };
const GIST_FIELDS = ["function", "connection", "use", "team", "persona", "reason", "reply"];

function CardBody({ data: { card, callee, problems, run } }: NodeProps<CardNode>) {
  const ports = (...places: Port["place"][]) =>
    card.ports.filter((port) => places.includes(port.place));
  const [title, gist] = headingOf(card);
  return (
    <div className="node" data-run={run?.status} data-node={card.id}>
      <Handle id="left" type="target" position={Position.Left} isConnectable={false} />
      <Handle id="top" type="target" position={Position.Top} isConnectable={false} />
      <div className="node-head">
        <KindIcon kind={card.kind} />
        <div className="grow">
          <div className="node-title truncate" title={title}>
            {title}
          </div>
          <div className="node-gist truncate" title={gist}>
            {gist}
          </div>
        </div>
      </div>
      {callsWorkflow(card.kind) && <Callee id={asText(card.fields.workflow)} name={callee} />}
      {card.kind?.role === "tool" && <Inputs card={card} />}
      {ports("branch").map((port) => (
        <div key={port.key} className="node-branch">
          <span className="truncate" title={port.label}>
            {port.label}
          </span>
          <Plus node={card.id} port={port} />
        </div>
      ))}
      {ports("next", "fault").map((port) => (
        <Plus key={port.key} node={card.id} port={port} />
      ))}
      {ports("attach").length > 0 && <AgentBody card={card} ports={ports("attach")} />}
      <div className="node-marks">
        {run && <RunMark run={run} />}
        {Boolean(card.fields.approval) && (
          <span className="badge accent" title="A person approves it first">
            <ShieldCheck role="img" aria-label="Needs approval" />
          </span>
        )}
        {!!problems?.length && <ProblemMark problems={problems} />}
      </div>
    </div>
  );
}

// Position is among the props, and a card that moves need not be drawn again.
export const CardView = memo(CardBody, (before, after) => before.data === after.data);

function headingOf({ id, kind, fields }: Card): [string, string] {
  if (!kind) return [id, `Unknown type ${asText(fields.type)}`];
  if (callsWorkflow(kind)) {
    const fallback = asText(asData(asData(kind.fields.properties).name).default) || id;
    const name = fields.workflow ? asText(fields.name) || fallback : "pick a workflow";
    return [kind.label, `${name} · ${asText(fields.mode) || "sync"}`];
  }
  const named = GIST_FIELDS.map((field) => asText(fields[field])).find(Boolean);
  const gist = named ?? Object.keys(asData(fields.vars)).join(", ");
  return [id, gist ? `${kind.label} · ${gist}` : kind.label];
}

function Callee({ id, name }: { id: string; name?: string }) {
  const intents = use(IntentsContext);
  const label = <span className="grow truncate">{name ?? (id || "No target yet")}</span>;
  if (!intents || !name) return <div className={cx("node-callee", !name && "unset")}>{label}</div>;
  return (
    <div className="node-callee">
      {label}
      <button
        type="button"
        className="nodrag"
        aria-label={`Open ${name}`}
        title={`Open ${name}`}
        onClick={(event) => (event.stopPropagation(), intents.open(id))}
      >
        <ArrowUpRight />
      </button>
    </div>
  );
}

function Inputs({ card }: { card: Card }) {
  const all = Object.entries(asData(card.fields.inputs));
  const shown = all.length > SHOWN_INPUTS ? all.slice(0, SHOWN_INPUTS - 1) : all;
  return (
    <>
      {shown.map(([name, mapping]) => (
        <div key={name} className="node-input" data-source={sourceOf(mapping)}>
          <span className="truncate">{name}</span>
          <span>{SOURCE_WORDS[sourceOf(mapping)]}</span>
        </div>
      ))}
      {shown.length < all.length && (
        <div className="node-input muted">and {all.length - shown.length} more</div>
      )}
    </>
  );
}

function AgentBody({ card, ports }: { card: Card; ports: Port[] }) {
  const editable = use(IntentsContext) !== null;
  const tools = asList(card.fields.tools).length;
  return (
    <>
      <p className="node-prompt">{asText(card.fields.instructions) || "No instructions yet."}</p>
      <div className={cx("node-drop", !editable && "still")}>
        {editable ? "Drop a tool here" : plural(tools, "tool")}
      </div>
      <div className="node-slots">
        {ports.map((port) => (
          <div key={port.key}>
            {port.label}
            <Plus node={card.id} port={port} />
          </div>
        ))}
      </div>
    </>
  );
}

function Plus({ node, port }: { node: string; port: Port }) {
  const intents = use(IntentsContext);
  const pick = (event: SyntheticEvent) => {
    event.stopPropagation();
    event.preventDefault();
    intents?.pick(node, port, event.currentTarget.getBoundingClientRect());
  };
  const asButton = intents && {
    role: "button",
    tabIndex: 0,
    title: port.label,
    "aria-label": `${port.label} port of ${node}`,
    onClick: pick,
  };
  return (
    <Handle
      id={port.key}
      type="source"
      position={SIDES[port.place]}
      className={cx(
        "port",
        `port-${port.place}`,
        port.targets.length > 0 && "linked",
        !intents && "still",
      )}
      isConnectable={Boolean(intents)}
      isConnectableEnd={false}
      onKeyDown={(event) => (event.key === "Enter" || event.key === " ") && pick(event)}
      {...asButton}
    />
  );
}

function RunMark({ run: { status, branch, detail } }: { run: NodeRun }) {
  const Icon = RUN_ICONS[status];
  const tone = { running: "accent", waiting: "warn", done: "ok", failed: "danger" }[status];
  return (
    <span className={cx("badge", tone)}>
      <Icon className={status === "running" ? "spin" : undefined} role="img" aria-label={status} />
      {(branch || detail) && <span className="truncate">{branch ? `→ ${branch}` : detail}</span>}
    </span>
  );
}

function ProblemMark({ problems }: { problems: Problem[] }) {
  const tone = toneOf(...problems);
  const Icon = TONE_ICONS[tone];
  return (
    <span
      className={cx("badge", tone)}
      title={problems.map((problem) => problem.message).join("\n")}
    >
      <Icon role="img" aria-label={tone === "danger" ? "Errors" : "Warnings"} />
      {problems.length}
    </span>
  );
}
