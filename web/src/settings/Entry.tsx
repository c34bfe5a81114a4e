import { useMutation } from "@tanstack/react-query";
import {
  Cable,
  Database,
  Globe,
  LoaderCircle,
  Mail,
  Pencil,
  Sparkles,
  Trash2,
  type LucideIcon,
} from "lucide-react";
import { api, data, type Schemas } from "../api/client";
import { duration } from "../runs/format";
import { Badge, Button, ErrorNote, IconButton, Note } from "../ui";
import { KIND_FIELD, kindName, type Section } from "./schema";

const ICONS: Record<string, LucideIcon> = { sql: Database, http: Globe, smtp: Mail, mcp: Cable };

type EntryProps = {
  section: Section;
  setting: Schemas["Setting"];
  revision: string;
  onEdit: () => void;
  onRemove: () => void;
};

export function Entry({
  section,
  setting: { name, fields, locked },
  revision,
  onEdit,
  onRemove,
}: EntryProps) {
  const test = useMutation({
    mutationFn: (_revision: string) =>
      data(
        api.POST("/api/settings/{section}/{name}/test", { params: { path: { section, name } } }),
      ),
  });
  const result = test.variables === revision ? test.data : undefined;
  const Icon = ICONS[String(fields.type)] ?? Sparkles;
  const program = Array.isArray(fields.command) && fields.command[0];
  const facts = [fields.name, fields.base_url, fields.url, program].filter(Boolean).map(String);
  return (
    <li aria-label={name}>
      <div className="row">
        <Icon className="settings-icon" />
        <div className="grow">
          <div className="row">
            <strong className="truncate">{name}</strong>
            <Badge>{kindName(fields[KIND_FIELD[section]])}</Badge>
            {Boolean(fields.fallback) && (
              <span className="muted small truncate">falls back to {String(fields.fallback)}</span>
            )}
            {locked && (
              <span className="muted small">
                launches a command, so it is edited in depute.yaml
              </span>
            )}
          </div>
          <p className="muted mono truncate" title={facts.join("\n")}>
            {facts.join(" · ")}
          </p>
        </div>
        <Button
          small
          aria-label={`Test ${name}`}
          disabled={test.isPending}
          onClick={() => test.mutate(revision)}
        >
          {test.isPending && <LoaderCircle className="spin" />}
          Test
        </Button>
        <IconButton small icon={Pencil} label={`Edit ${name}`} disabled={locked} onClick={onEdit} />
        <IconButton
          small
          icon={Trash2}
          label={`Remove ${name}`}
          disabled={locked}
          onClick={onRemove}
        />
      </div>
      <div className="settings-result" role="status">
        {result && (
          <Note tone={result.ok ? "ok" : "danger"}>
            {result.message} {result.ok && `It took ${duration(result.latency_ms)}.`}
          </Note>
        )}
        <ErrorNote error={test.error} />
      </div>
    </li>
  );
}
