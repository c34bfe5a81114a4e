import { api, data, send } from "../api/client";
import { refreshWorkflows } from "../api/queries";
import { draftOf } from "../editor/draft";
import { report } from "../ui/Problems";

export async function exportWorkflow(id: string) {
  try {
    await draftOf(id).flush();
    const response = await send(`/api/workflows/${encodeURIComponent(id)}/export`);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: `${id}.depute.yaml` }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    report(error as Error);
  }
}

export async function importFile(file: File) {
  const text = await file.arrayBuffer().then(decode);
  const imported = await data(api.POST("/api/imports", { body: { name: file.name, text } }));
  await refreshWorkflows();
  return imported;
}

function decode(bytes: ArrayBuffer) {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("The file is not UTF-8 text. Save it as UTF-8.");
  }
}
