import { useMutation } from "@tanstack/react-query";
import { useState, type FormEvent } from "react";
import { api, ApiError, data, queryClient, type Schemas } from "../api/client";
import { setIn, type Data } from "../lib/data";
import { Actions, Button, Dialog, Field, Input, Note, Options, Select, toast } from "../ui";
import { Refusal } from "../ui/Problems";
import { toFields, toForm } from "./form";
import { KIND_FIELD, kindName, NOUNS, type Schema, type Section } from "./schema";
import { SettingField } from "./SettingField";

const FILE_ONLY = ["command", "env"];
const ADVANCED = ["timeout", "price", "options"];
const UNUSED_BY_LOCAL = ["base_url", "api_key", "headers", "options"];

type Props = {
  section: Section;
  setting?: Schemas["Setting"];
  revision: string;
  settings: Schemas["Configuration"];
  schemas: Record<string, Schema>;
  onClose: () => void;
};

export function SettingDialog({ section, setting, revision, settings, schemas, onClose }: Props) {
  const kindField = KIND_FIELD[section];
  const stored: Data = setting?.fields ?? {};
  const others = settings[section]
    .map((each) => each.name)
    .filter((each) => each !== setting?.name);
  const [name, setName] = useState(
    setting?.name ?? (section === "models" && !others.includes("default") ? "default" : ""),
  );
  const [kind, setKind] = useState(
    String(stored[kindField] ?? (section === "models" ? "openai-compatible" : "sql")),
  );
  const [form, setForm] = useState(() => toForm(stored));

  const schema = schemas[kind] ?? {};
  const hidden = [kindField, ...FILE_ONLY, ...(kind === "local" ? UNUSED_BY_LOCAL : [])];
  const keys = Object.keys(schema.properties ?? {}).filter((key) => !hidden.includes(key));
  const isAdvanced = (key: string) =>
    ADVANCED.includes(key) || (section === "models" && key === "headers");

  const save = useMutation({
    mutationFn: async (over: string) => {
      const untouched = Object.entries(stored).filter(
        ([key]) => kind === stored[kindField] && hidden.includes(key),
      );
      const fields = {
        [kindField]: kind,
        ...Object.fromEntries(untouched),
        ...toFields(form, keys),
      };
      const params = { path: { section, name: name.trim() } };
      return data(
        api.PUT("/api/settings/{section}/{name}", { params, body: { revision: over, fields } }),
      );
    },
    onSuccess: () => (toast(`Saved ${name}.`), onClose()),
    onSettled: () => queryClient.invalidateQueries({ queryKey: ["settings"] }),
    gcTime: 0,
  });
  const conflict = save.error instanceof ApiError && save.error.status === 409;
  const taken = !save.isPending && others.includes(name.trim());

  function submit(event: FormEvent) {
    event.preventDefault();
    if (!taken) save.mutate(revision);
  }

  function changeKind(next: string) {
    setKind(next);
    // One provider's name for a model means nothing to another.
    if (form.texts.name === stored.name) setForm(setIn(form, ["texts", "name"], ""));
  }

  const field = (key: string) => (
    <SettingField
      key={key}
      name={key}
      schema={schema}
      others={others}
      form={form}
      onChange={setForm}
    />
  );
  return (
    <Dialog title={setting ? `Edit ${setting.name}` : `Add a ${NOUNS[section]}`} onClose={onClose}>
      <form className="stack" onSubmit={submit}>
        <div className="settings-pair">
          <Field label="Name" error={taken && "That name is taken."}>
            <Input
              autoFocus={!setting}
              required
              readOnly={Boolean(setting)}
              value={name}
              onChange={(event) => setName(event.target.value)}
            />
          </Field>
          <Field label={section === "models" ? "Provider" : "Type"}>
            <Select value={kind} onChange={(event) => changeKind(event.target.value)}>
              <Options
                of={[...new Set([...Object.keys(schemas), kind])].map((each) => [
                  each,
                  kindName(each),
                ])}
              />
            </Select>
          </Field>
        </div>
        {keys.filter((key) => !isAdvanced(key)).map(field)}
        {kind === "mcp" && (
          <Note>A server that Depute launches with a command is added in depute.yaml.</Note>
        )}
        {keys.some(isAdvanced) && (
          <details className="settings-advanced">
            <summary>Advanced</summary>
            <div className="stack">{keys.filter(isAdvanced).map(field)}</div>
          </details>
        )}
        <div className="stack settings-foot">
          {conflict ? (
            <Note tone="warn">
              {save.error?.message} Saving anyway replaces this {NOUNS[section]} only, and keeps
              every other change.
              <Button small disabled={taken} onClick={() => save.mutate(settings.revision)}>
                Save anyway
              </Button>
            </Note>
          ) : (
            <Refusal error={save.error} />
          )}
          <Actions onCancel={onClose}>
            <Button variant="primary" type="submit" disabled={save.isPending || conflict}>
              Save
            </Button>
          </Actions>
        </div>
      </form>
    </Dialog>
  );
}
