import { useQuery } from "@tanstack/react-query";
import { Ban, KeyRound, Plus, RefreshCw } from "lucide-react";
import { useState } from "react";
import { api, data, queryClient, type Schemas } from "../api/client";
import { useMe } from "../api/me";
import { Badge, Button, Dialog, ErrorNote, Field, IconButton, Input, Note, toast } from "../ui";
import { Confirm } from "../ui/Confirm";
import { NewKey, ROLES } from "./NewKey";

type Key = Schemas["Key"];
type Issued = Schemas["IssuedKey"];
type Open = "new" | { issued: Issued } | { key: Key; revoking: boolean };

export function Keys() {
  const { data: keys, error } = useQuery({
    queryKey: ["keys"],
    queryFn: async () => (await data(api.GET("/api/keys"))).items.filter((key) => !key.revoked_at),
  });
  const me = useMe().data;
  const [open, setOpen] = useState<Open>();
  const close = () => setOpen(undefined);
  const done = (issued?: Issued) => {
    setOpen(issued && { issued });
    void queryClient.invalidateQueries({ queryKey: ["keys"] });
  };

  return (
    <section className="settings-section" aria-label="Keys">
      <div className="row">
        <div className="grow">
          <h2>Keys</h2>
          <p className="muted">
            One for each person or back end, so that each can be revoked alone.
          </p>
        </div>
        <Button icon={Plus} onClick={() => setOpen("new")}>
          Add key
        </Button>
      </div>
      <ErrorNote error={error} />
      <ul className="card plain-list">
        {keys?.map((key) => (
          <li key={key.id} className="row" aria-label={key.name}>
            <KeyRound className="settings-icon" />
            <div className="grow">
              <div className="row">
                <strong className="truncate">{key.name}</strong>
                <Badge>{ROLES[key.role].label}</Badge>
              </div>
              <p className="muted truncate" title={reach(key)}>
                {reach(key)}
              </p>
            </div>
            {/* Ending the key in use would sign this tab out before a new secret was copied. */}
            {key.name === me?.name ? (
              <span className="muted small">You are signed in with it</span>
            ) : (
              <>
                <IconButton
                  small
                  icon={RefreshCw}
                  label={`Rotate ${key.name}`}
                  onClick={() => setOpen({ key, revoking: false })}
                />
                <IconButton
                  small
                  icon={Ban}
                  label={`Revoke ${key.name}`}
                  onClick={() => setOpen({ key, revoking: true })}
                />
              </>
            )}
          </li>
        ))}
        {keys?.length === 0 && <li className="muted">No keys yet, besides the server's own.</li>}
      </ul>
      {open === "new" ? (
        <NewKey onClose={close} onMade={done} />
      ) : open && "issued" in open ? (
        <Secret issued={open.issued} onClose={close} />
      ) : (
        open && <Ending target={open.key} revoking={open.revoking} onClose={close} onDone={done} />
      )}
    </section>
  );
}

function reach({ role, workflows, teams, ctx, created_at }: Key) {
  return [
    role === "caller" && (workflows.join(", ") || "All published workflows"),
    role === "operator" && (teams.join(", ") || "All tasks"),
    ctx && `ctx ${JSON.stringify(ctx)}`,
    `Created ${new Date(created_at * 1000).toLocaleDateString()}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function Secret({ issued: { key, info }, onClose }: { issued: Issued; onClose: () => void }) {
  const shown = {
    Key: key,
    ...(info.role !== "caller" && { "Sign-in link": `${location.origin}/#key=${key}` }),
  };
  return (
    <Dialog title={`The key for ${info.name}`} onClose={onClose}>
      <Note tone="warn">Copy it now. Only its hash is kept, so it cannot be shown again.</Note>
      {Object.entries(shown).map(([label, value], n) => (
        <Field key={label} label={label}>
          <Input
            readOnly
            autoFocus={!n}
            className="mono"
            value={value}
            onFocus={(e) => e.target.select()}
          />
        </Field>
      ))}
      <div className="dialog-actions">
        {navigator.clipboard && (
          <Button onClick={() => navigator.clipboard.writeText(key).then(() => toast("Copied."))}>
            Copy key
          </Button>
        )}
        <Button variant="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}

type EndingProps = {
  target: Key;
  revoking: boolean;
  onClose: () => void;
  onDone: (issued?: Issued) => void;
};

function Ending({ target: { id, name }, revoking, onClose, onDone }: EndingProps) {
  const params = { path: { id } };
  const rotate = () => data(api.POST("/api/keys/{id}/rotate", { params })).then(onDone);
  async function revoke() {
    await api.DELETE("/api/keys/{id}", { params });
    toast(`Revoked ${name}.`);
    onDone();
  }
  return (
    <Confirm
      verb={revoking ? "Revoke" : "Rotate"}
      name={name}
      act={revoking ? revoke : rotate}
      onClose={onClose}
    >
      Its secret stops working at once, and so do the browser tokens made with it.{" "}
      {revoking ? "This cannot be undone." : "You get a new secret, which keeps its conversations."}
    </Confirm>
  );
}
