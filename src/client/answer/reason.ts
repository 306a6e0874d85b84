// Finds why a task failed, was rejected or was canceled.
import { isObject, textOf } from "../../lib/json.ts";
import type { Part } from "../../protocol/message.ts";
import { CONVENTIONS } from "./conventions.ts";
import { spokenParts } from "./messages.ts";
import type { TurnRecord } from "./record.ts";
import { render } from "./render.ts";

/** The reasons that the agent marked as such, each once. */
export function reasonOf({ task, statusMetadata, errorText }: TurnRecord): Part[] {
  if (task?.status.state === "canceled") return spokenParts(task.status.message);
  const inMetadata = [statusMetadata, task?.metadata].flatMap((metadata = {}) => [
    ...CONVENTIONS.map((convention) => convention.readReason?.(metadata)),
    textOf(isObject(metadata.error) ? metadata.error.message : metadata.error),
  ]).find(Boolean);
  const all = [render(spokenParts(task?.status.message)), errorText ?? "", inMetadata ?? ""];
  const fresh = all.filter((text, index) => text && !all.slice(0, index).some((earlier) => earlier.includes(text)));
  return fresh.length ? [{ text: fresh.join("\n") }] : [];
}
