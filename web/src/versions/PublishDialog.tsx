import "./versions.css";
import { keepPreviousData, useMutation, useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, data, isError, type Schemas } from "../api/client";
import { refreshWorkflows } from "../api/queries";
import { plural } from "../lib/words";
import { Actions, Badge, Button, Checkbox, Dialog, ErrorNote, Loading, Note, toast } from "../ui";
import { Problems } from "../ui/Problems";

type Release = Schemas["Release"];

export function PublishDialog({ id, onClose }: { id: string; onClose: () => void }) {
  const [picked, setPicked] = useState<string[]>();
  const params = { path: { id } };
  const preview = useQuery({
    queryKey: ["release", id, picked],
    queryFn: () =>
      data(api.POST("/api/workflows/{id}/publish/preview", { params, body: { together: picked } })),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const release = preview.data;
  const included = release?.companions.filter((other) => other.included) ?? [];
  const together = picked ?? included.map((other) => other.workflow.id);
  const publish = useMutation({
    mutationFn: () => data(api.POST("/api/workflows/{id}/publish", { params, body: { together } })),
    onSuccess: ({ items }) => {
      const own = items.length === 1 && items[0]!.workflow === id;
      toast(
        own
          ? `Published version ${items[0]!.number}.`
          : `Published ${plural(items.length, "workflow")}.`,
      );
      onClose();
    },
    onError: () => preview.refetch(),
    onSettled: refreshWorkflows,
  });

  const errors = release?.problems.filter(isError) ?? [];
  const count = together.length + (release?.workflow.status === "published" ? 0 : 1);
  const ready = release && !preview.isPlaceholderData && !errors.length && count > 0;
  return (
    <Dialog title={release ? `Publish ${release.workflow.name}` : "Publish"} onClose={onClose}>
      {preview.isPending && <Loading />}
      <ErrorNote error={preview.error} />
      {release && (
        <>
          <Summary workflow={release.workflow} />
          <Companions release={release} together={together} onChange={setPicked} />
          {errors.length > 0 && <h3>Fix {plural(errors.length, "error")} first</h3>}
          {release.problems.length > 0 && <Problems problems={release.problems} onJump={onClose} />}
          {release.hints.length > 0 && (
            <Problems problems={release.hints} tone="accent" onJump={onClose} />
          )}
          {!release.problems.length && count > 0 && <Note tone="ok">Every check passes.</Note>}
        </>
      )}
      {!errors.length && <ErrorNote error={publish.error} />}
      <Actions onCancel={onClose}>
        <Button
          variant="primary"
          disabled={!ready || publish.isPending}
          onClick={() => publish.mutate()}
        >
          {count > 1 ? `Publish ${count} workflows` : "Publish"}
        </Button>
      </Actions>
    </Dialog>
  );
}

function Summary({ workflow: { status, version } }: { workflow: Release["workflow"] }) {
  const text = {
    draft: "This makes the first version, which callers can then run.",
    changed: `The draft replaces version ${version} for new runs. Runs under way finish as they began.`,
    published: `Version ${version} is live, and the draft has not changed since.`,
  };
  return <p className="muted">{text[status]}</p>;
}

type CompanionProps = { release: Release; together: string[]; onChange: (ids: string[]) => void };

function Companions({ release, together, onChange }: CompanionProps) {
  if (!release.companions.length) return null;
  return (
    <div className="stack tight" role="group" aria-label="Publish together">
      <h3>Publish together, all or none</h3>
      <div className="card versions-companions">
        {release.companions.map(({ workflow: { id, name, status }, relation }) => (
          <div key={id} className="row">
            <span className="grow">
              <Checkbox
                label={name}
                checked={together.includes(id)}
                onChange={(event) =>
                  onChange(
                    event.target.checked
                      ? [...together, id]
                      : together.filter((other) => other !== id),
                  )
                }
              />
            </span>
            <span className="muted small">
              {relation === "callee" ? "needed by this one" : "a caller"}
            </span>
            <Badge tone={status === "changed" ? "warn" : "neutral"}>{status}</Badge>
          </div>
        ))}
      </div>
    </div>
  );
}
