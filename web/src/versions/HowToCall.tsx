import { workflowPath } from "../api/queries";
import { useTrial } from "../chat/trial";
import { skeletonOf } from "../lib/data";

/** The next step after publishing. */
export function HowToCall({ id }: { id: string }) {
  const { inputs, ctx } = useTrial(id);
  const names = Object.keys(inputs);
  const body = {
    message: "Hello",
    ...(names.length && { input: Object.fromEntries(names.map((name) => [name, ""])) }),
    ...(ctx.length && { ctx: skeletonOf(ctx) }),
  };
  const quoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;
  const command = [
    `curl ${quoted(`${location.origin}/api${workflowPath(id)}/runs`)}`,
    `-H "Authorization: Bearer $DEPUTE_KEY"`,
    `--json ${quoted(JSON.stringify(body))}`,
  ];
  return (
    <section className="versions-call stack tight" aria-label="Call the live version">
      <h3>Call the live version</h3>
      <pre className="code">{command.join(" \\\n  ")}</pre>
      <p className="field-hint">An admin makes a caller key in Settings.</p>
    </section>
  );
}
