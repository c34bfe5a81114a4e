import "./settings.css";
import { useQuery } from "@tanstack/react-query";
import { Plus } from "lucide-react";
import { useState } from "react";
import { api, data, queryClient, type Schemas } from "../api/client";
import { Button, ErrorNote, Loading, Page, toast } from "../ui";
import { Confirm } from "../ui/Confirm";
import { Problems } from "../ui/Problems";
import { Entry } from "./Entry";
import { Keys } from "./Keys";
import { NOUNS, useEntrySchemas, type Section } from "./schema";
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

function Removal({
  section,
  name,
  revision,
  onClose,
}: Open & { name: string; onClose: () => void }) {
  async function remove() {
    const params = { path: { section, name }, query: { revision } };
    await api
      .DELETE("/api/settings/{section}/{name}", { params })
      .finally(() => queryClient.invalidateQueries({ queryKey: ["settings"] }));
    toast(`Removed ${name}.`);
    onClose();
  }
  return (
    <Confirm verb="Remove" name={name} act={remove} onClose={onClose}>
      The {NOUNS[section]} is taken out of depute.yaml. Any secret that it has in .env stays there.
    </Confirm>
  );
}
