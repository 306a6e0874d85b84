import type { TaskUpdate } from "../../protocol/event.ts";
import type { Store, TaskRecord, UpdateHint } from "../../stores/store.ts";
import { changeOf, notesOf, type RecordChange, taskNotFound, type Transition } from "./record.ts";
import { isStep } from "./steps.ts";

/** The latest record seen, and whether it was written by the call that gave this. */
export interface Outcome {
  record: TaskRecord;
  written: boolean;
}

/** Writes what `decide` makes of a record, deciding again whenever another writer gets there first. */
export async function updateWithRetry(store: Store, record: TaskRecord, decide: Transition): Promise<Outcome> {
  const { id } = record.task;
  const announced = new Map<number | undefined, readonly TaskUpdate[] | undefined>();
  let unwatch: (() => void) | undefined;
  try {
    for (let change = decide(record); change; change = decide(record)) {
      if (await writeChange(store, record, change)) return { record: change.next, written: true };
      unwatch ??= store.watch(id, (version, updates) => announced.set(version, updates));
      const current = await store.get(id, record);
      if (!current) throw taskNotFound(id);
      record = withBatches(current, announced);
      announced.clear();
    }
    return { record, written: false };
  } finally {
    unwatch?.();
  }
}

/** Stores the version after `previous`, and says whether it did. */
export function writeChange(
  store: Store,
  previous: TaskRecord,
  change: RecordChange,
  hint?: UpdateHint,
): Promise<boolean> {
  hint ??= isSmallAct(previous, change) ? "append" : undefined;
  return store.update(hint ? { ...change.next, hint } : change.next, change.updates);
}

/**
 * Whether the change only touches the notes, or fails or cancels the task. It must then cost what it changes, to win
 * against a stream's writes and to fit on a disk that is nearly full.
 */
function isSmallAct({ task: before }: TaskRecord, { next: { task }, updates }: RecordChange): boolean {
  if (!updates.length) return task === before;
  const { state } = task.status;
  if ((state !== "failed" && state !== "canceled") || task.history !== before.history) return false;
  return (before.artifacts ?? []).every(({ artifactId }, place) => task.artifacts?.[place]?.artifactId === artifactId);
}

/** Whether the updates are chunks and progress notes. A turn's writer changes only its lease in a write of those. */
export function isOutputOnly(updates: readonly TaskUpdate[]): boolean {
  return updates.length > 0 &&
    updates.every((update) =>
      update.type === "artifact" ? !isStep(update.artifact) : update.status.state === "working"
    );
}

/**
 * Adds the batches that the task's runner wrote while the record was being read. A store that reads a long stream whole
 * can take longer than the runner pauses, so without this a cancel would lose every race.
 */
function withBatches(
  record: TaskRecord,
  announced: Map<number | undefined, readonly TaskUpdate[] | undefined>,
): TaskRecord {
  while (record.task.status.state === "working") {
    const { lease } = notesOf(record);
    const updates = announced.get(record.version + 1);
    if (!lease || !updates || !isOutputOnly(updates)) break;
    record = changeOf(record, updates, { lease: { ...lease, writes: lease.writes + 1 } }).next;
  }
  return record;
}
