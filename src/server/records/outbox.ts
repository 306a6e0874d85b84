import type { TaskUpdate } from "../../protocol/event.ts";
import type { PushConfig } from "../../protocol/operations.ts";
import type { Task, TaskStatus } from "../../protocol/task.ts";
import { isStep } from "./steps.ts";

/** While a webhook is behind, the oldest progress beyond this many notices is dropped. */
const MAX_NOTICES = 100;

/** Something to tell a webhook: a status, or the finished artifacts at some places in the task, which are not copied. */
export type Notice = { status: TaskStatus } | { from: number; to: number };

/** A webhook and its undelivered notices. It is stored with its task, in the same write as the updates that they are about. */
export interface Hook {
  config: PushConfig & { id: string };
  dialect: string;
  /** What a delivery has taken and not yet posted. Only deliveries change it. */
  sending: Notice[];
  /** What comes after that. */
  queued: Notice[];
  /** How often in a row delivery has failed. */
  misses: number;
  /** When a delivery may next take it. Taking it moves this on, so it is the delivery's lease too. */
  dueAt?: number;
}

/** The hooks with notices of the updates, which have led to `task`. */
export function enqueue(hooks: Hook[], updates: readonly TaskUpdate[], task: Task): Hook[] {
  let places: Map<string, number> | undefined;
  const added = updates.flatMap((update): Notice[] => {
    if (update.type === "status") return [{ status: update.status }];
    if (!update.lastChunk) return [];
    places ??= new Map(task.artifacts?.map(({ artifactId }, place) => [artifactId, place]));
    const from = places.get(update.artifact.artifactId)!;
    return [{ from, to: from + 1 }];
  });
  if (!added.length) return hooks;
  return hooks.map((hook) => ({
    ...hook,
    queued: compacted([...hook.queued, ...added]),
    dueAt: hook.dueAt ?? Date.now(),
  }));
}

/** Keeps the queue short, since it is written again with each batch of its task. */
function compacted(notices: Notice[]): Notice[] {
  let excess = notices.length - MAX_NOTICES;
  const kept: Notice[] = [];
  for (const notice of notices) {
    const last = kept.at(-1);
    if ("status" in notice) {
      if (notice.status.state !== "working" || excess-- <= 0) kept.push(notice);
    } else if (last && "to" in last && last.to === notice.from) {
      kept[kept.length - 1] = { from: last.from, to: notice.to };
    } else kept.push(notice);
  }
  return kept;
}

/** The first update that the notices stand for, if it still exists, and the notices without it. */
export function shift([first, ...rest]: Notice[], task: Task): [TaskUpdate | undefined, Notice[]] {
  const ids = { taskId: task.id, contextId: task.contextId };
  if ("status" in first) return [{ type: "status", ...ids, status: first.status }, rest];
  const artifact = task.artifacts?.[first.from];
  if (first.from + 1 < first.to) rest.unshift({ from: first.from + 1, to: first.to });
  // A rerun drops the artifacts of the attempt before it, so a step may have moved into this place.
  if (!artifact || isStep(artifact)) return [undefined, rest];
  return [{ type: "artifact", ...ids, artifact, lastChunk: true }, rest];
}
