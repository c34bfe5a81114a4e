import "./settings.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import {
  Cable,
  Database,
  Globe,
  LoaderCircle,
  Mail,
  Pencil,
  Plus,
  Sparkles,
  Trash2,
  type LucideIcon,
} from "lucide-react";
import { useState } from "react";
import { api, data, queryClient, type Schemas } from "../api/client";
import { duration } from "../runs/format";
import { Badge, Button, Dialog, ErrorNote, IconButton, Loading, Note, Page, toast } from "../ui";
import { Problems, Refusal } from "../versions/Problems";
import { Keys } from "./Keys";
import { KIND_FIELD, kindName, NOUNS, useEntrySchemas, type Section } from "./schema";
import { SettingDialog } from "./SettingDialog";

type Setting = Schemas["Setting"];

const SECTIONS = {
  models: {
    title: "Models",
    lead: "An agent uses the one named default, unless its AI Model node picks another.",
    none: "No models yet. Add one named default, and every agent can use it.",
  },
  connections: {
    title: "Connections",
    lead: "The databases, services and servers that tools may reach.",
    none: "No connections yet.",
  },
};

const ICONS: Record<string, LucideIcon> = { sql: Database, http: Globe, smtp: Mail, mcp: Cable };

/** `revision` is the file as it was when the dialog opened, so a later change is a conflict. */
type Open = { section: Section; setting?: Setting; revision: string; removing?: boolean };

export function SettingsPage() {
  const { data: settings, error } = useQuery({
    queryKey: ["settings"],
    queryFn: () => data(api.GET("/api/settings")),
    refetchInterval: 3000,
  });
  const schemas = useEntrySchemas().data;
  const [open, setOpen] = useState<Open>();
  const close = () => setOpen(undefined);

  return (
    <Page
      title="Settings"
      lead="Models and connections are kept in depute.yaml. Secrets go to .env, and are never shown again."
    >
      <ErrorNote error={error} />
      {!settings && !error && <Loading />}
      {settings && settings.problems.length > 0 && (
        <section className="stack tight">
          <h2>The files do not load, so the last good settings stay in use</h2>
          <Problems problems={settings.problems} />
        </section>
      )}
      {settings?.revision &&
        (["models", "connections"] as const).map((section) => {
          const show = (more: Partial<Open>) =>
            setOpen({ section, revision: settings.revision, ...more });
          return (
            <section
              key={section}
              className="settings-section"
              aria-label={SECTIONS[section].title}
            >
              <div className="row">
                <div className="grow">
                  <h2>{SECTIONS[section].title}</h2>
                  <p className="muted">{SECTIONS[section].lead}</p>
                </div>
                <Button icon={Plus} onClick={() => show({})}>
                  Add {NOUNS[section]}
                </Button>
              </div>
              <ul className="card plain-list">
                {settings[section].map((setting) => (
                  <Entry
                    key={setting.name}
                    section={section}
                    setting={setting}
                    revision={settings.revision}
                    onEdit={() => show({ setting })}
                    onRemove={() => show({ setting, removing: true })}
                  />
                ))}
                {!settings[section].length && <li className="muted">{SECTIONS[section].none}</li>}
              </ul>
            </section>
          );
        })}
      {(settings || error) && <Keys />}
      {open?.removing && <Removal {...open} name={open.setting!.name} onClose={close} />}
      {open && !open.removing && settings && schemas && (
        <SettingDialog
          {...open}
          settings={settings}
          schemas={schemas[open.section]}
          onClose={close}
        />
      )}
    </Page>
  );
}

type EntryProps = {
  section: Section;
  setting: Setting;
  revision: string;
  onEdit: () => void;
  onRemove: () => void;
};

function Entry({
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

function Removal({
  section,
  name,
  revision,
  onClose,
}: Open & { name: string; onClose: () => void }) {
  const remove = useMutation({
    mutationFn: () =>
      data(
        api.DELETE("/api/settings/{section}/{name}", {
          params: { path: { section, name }, query: { revision } },
        }),
      ),
    onSuccess: () => (toast(`Removed ${name}.`), onClose()),
    onSettled: () => queryClient.invalidateQueries({ queryKey: ["settings"] }),
  });
  return (
    <Dialog title={`Remove ${name}?`} onClose={onClose}>
      <p>
        The {NOUNS[section]} is taken out of depute.yaml. Any secret that it has in .env stays
        there.
      </p>
      <Refusal error={remove.error} />
      <div className="dialog-actions">
        <Button onClick={onClose}>Cancel</Button>
        <Button variant="danger" disabled={remove.isPending} onClick={() => remove.mutate()}>
          Remove
        </Button>
      </div>
    </Dialog>
  );
}
