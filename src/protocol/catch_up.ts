import { type KeepApart, type Part, runs } from "./message.ts";
import type { TaskUpdate } from "./event.ts";
import { isTerminal, type Task } from "./task.ts";

/**
 * The updates that someone who has seen `seen` lacks, now that the task is `now`. Text that they have is not repeated,
 * however either side has split it into parts; an artifact that no longer starts with what they saw is replaced.
 */
export function catchUp(seen: Task, now: Task, keepApart?: KeepApart): TaskUpdate[] {
  return difference(seen, now, !isTerminal(now.status.state), keepApart);
}

/**
 * Like `catchUp`, for a `now` that cannot be behind. Less than was seen then means that a rerun has started over. A2A
 * cannot remove an artifact, so one that is gone is emptied.
 */
export function catchUpToLatest(seen: Task, now: Task, keepApart?: KeepApart): TaskUpdate[] {
  const kept = new Set(now.artifacts?.map(({ artifactId }) => artifactId));
  const emptied = (seen.artifacts ?? [])
    .filter(({ artifactId, parts }) => !kept.has(artifactId) && parts.some(({ text }) => text !== ""))
    .map(({ artifactId }) => ({ artifactId, parts: [{ text: "" }] }));
  return difference(seen, { ...now, artifacts: [...emptied, ...now.artifacts ?? []] }, false, keepApart);
}

function difference(seen: Task, now: Task, mayLag: boolean, keepApart?: KeepApart): TaskUpdate[] {
  const ids = { taskId: now.id, ...(now.contextId && { contextId: now.contextId }) };
  const known = new Map(seen.artifacts?.map((artifact) => [artifact.artifactId, artifact.parts]));
  const updates: TaskUpdate[] = [];
  for (const artifact of now.artifacts ?? []) {
    const before = known.get(artifact.artifactId);
    const parts = before &&
      partsAfter(runs(before, keepApart), runs(artifact.parts, keepApart), mayLag);
    if (!parts) updates.push({ type: "artifact", ...ids, artifact });
    else if (parts.length) updates.push({ type: "artifact", ...ids, artifact: { ...artifact, parts }, append: true });
  }
  if (!same(seen.status, now.status)) updates.push({ type: "status", ...ids, status: now.status });
  return updates;
}

/** What `now` has beyond `before`, or `undefined` if it is not a continuation. */
function partsAfter(before: Part[], now: Part[], mayLag: boolean): Part[] | undefined {
  // A running task's snapshot can be behind its stream. A finished task that has less has withdrawn the rest.
  const less = mayLag ? [] : undefined;
  for (let index = 0; index < before.length && index < now.length; index++) {
    const old = before[index].text;
    const { text } = now[index];
    if (old === undefined || text === undefined ? same(before[index], now[index]) : old === text) continue;
    if (old === undefined || text === undefined) return undefined;
    if (index === now.length - 1 && old.startsWith(text)) return less;
    if (index < before.length - 1 || !text.startsWith(old)) return undefined;
    return [{ ...now[index], text: text.slice(old.length) }, ...now.slice(index + 1)];
  }
  return now.length < before.length ? less : now.slice(before.length);
}

function same(a: unknown, b: unknown): boolean {
  return JSON.stringify(a) === JSON.stringify(b);
}
