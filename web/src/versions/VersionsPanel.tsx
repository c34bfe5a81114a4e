import "./versions.css";
import { useMutation, useQuery } from "@tanstack/react-query";
import { History } from "lucide-react";
import { useState } from "react";
import { api, ApiError, data, type Schemas } from "../api/client";
import { refreshWorkflows } from "../api/queries";
import { When } from "../runs/marks";
import { Badge, Button, Dialog, Empty, ErrorNote, Loading, Note, toast } from "../ui";
import { report } from "../ui/Problems";
import { Comparison } from "./Comparison";
import { Diff, type Sides } from "./Diff";
import { HowToCall } from "./HowToCall";

type Props = { info: Schemas["WorkflowInfo"]; flush: () => Promise<void> };

/** Fills the editor's side panel, a 380 px flex column. */
export function VersionsPanel({ info, flush }: Props) {
  const { id } = info;
  const history = useQuery({
    queryKey: ["workflows", id, "versions"],
    queryFn: () => data(api.GET("/api/workflows/{id}/versions", { params: { path: { id } } })),
    refetchInterval: 2000,
  });
  const [compared, setCompared] = useState<Sides>();
  const [atRisk, setAtRisk] = useState<{ number: number; discard?: string | null }>();
  const restore = useMutation({
    mutationFn: async ({ number, discard }: NonNullable<typeof atRisk>) => {
      await flush();
      const params = { path: { id, number } };
      return data(
        api.POST("/api/workflows/{id}/versions/{number}/restore", { params, body: { discard } }),
      );
    },
    onSuccess: ({ kept }, { number }) => {
      setAtRisk(undefined);
      toast(
        `The draft is now version ${number}.${kept ? ` The one before is kept as ${kept}.` : ""}`,
      );
    },
    onError: async (error, { number }) => {
      if (!(error instanceof ApiError && error.code === "unpublished_draft")) return report(error);
      setAtRisk({ number, discard: (await history.refetch()).data?.draft });
    },
    onSettled: refreshWorkflows,
  });
  const compare = (sides: Sides) => flush().then(() => setCompared(sides), report);

  if (!history.data) return history.error ? <ErrorNote error={history.error} /> : <Loading />;
  const { items, draft } = history.data;
  const live = items[0];
  if (!live) {
    return (
      <Empty icon={History} title="No versions yet">
        Publishing keeps a numbered copy of the workflow, which you can compare and restore here.
      </Empty>
    );
  }
  // A draft whose cards have only moved still counts as the live version.
  const isDraft = (hash: string) =>
    hash === draft || (hash === live.hash && info.status === "published");
  return (
    <>
      <ol className="plain-list versions" aria-label="Versions">
        {draft && info.status === "changed" && (
          <li className="row">
            <div className="grow">
              <strong>Draft</strong>
              <p className="muted small">Differs from version {live.number}</p>
            </div>
            <Button
              small
              aria-label="Compare the draft"
              onClick={() => compare({ before: live.number })}
            >
              Compare
            </Button>
          </li>
        )}
        {items.map(({ number, hash, published_at }, n) => (
          <li key={number} className="row">
            <div className="grow">
              <div className="row">
                <strong>Version {number}</strong>
                {n === 0 && <Badge tone="ok">live</Badge>}
              </div>
              <p className="muted small dotted">
                <When at={published_at} />
                {isDraft(hash) && <span>same as the draft</span>}
              </p>
            </div>
            {!isDraft(hash) && (
              <Button
                small
                variant="ghost"
                aria-label={`Restore version ${number}`}
                disabled={restore.isPending}
                onClick={() => restore.mutate({ number })}
              >
                Restore
              </Button>
            )}
            <Button
              small
              aria-label={`Compare version ${number}`}
              onClick={() =>
                compare(
                  items[n + 1]
                    ? { before: items[n + 1]!.number, after: number }
                    : { before: number, after: items[n - 1]?.number },
                )
              }
            >
              Compare
            </Button>
          </li>
        ))}
      </ol>
      {!info.internal && <HowToCall id={id} />}
      {compared && (
        <Comparison
          id={id}
          versions={items}
          initial={compared}
          onClose={() => setCompared(undefined)}
        />
      )}
      {atRisk && (
        <Dialog
          wide
          title={`Restore version ${atRisk.number}?`}
          onClose={() => setAtRisk(undefined)}
        >
          <Note tone="warn">
            The draft has changes that were never published. Restoring changes it as shown below. A
            copy of the draft is kept in .depute/replaced.
          </Note>
          <Diff key={atRisk.discard} id={id} sides={{ after: atRisk.number }} />
          <div className="dialog-actions">
            <Button onClick={() => setAtRisk(undefined)}>Keep the draft</Button>
            <Button
              variant="primary"
              disabled={restore.isPending}
              onClick={() => restore.mutate(atRisk)}
            >
              Replace the draft
            </Button>
          </div>
        </Dialog>
      )}
    </>
  );
}
