import type { TaskUpdate } from "../../protocol/event.ts";
import { foldAll } from "../../protocol/fold.ts";
import { isTerminal, type Task } from "../../protocol/task.ts";
import { isOutage } from "../../stores/failures.ts";
import type { TaskListener, TaskRecord } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import { taskNotFound } from "../records/record.ts";
import { isVisible, visibleTask } from "../records/steps.ts";

/** The pause between reads while the store is down. */
const RETRY_MS = 250;

/** Reads a task as it stands, with a lapsed lease dealt with, given the last version that was read. */
export type LoadTask = (known: TaskRecord) => Promise<TaskRecord | undefined>;

export interface FeedReader {
  /** The id of the caller that it counts for. */
  readonly owner: string | undefined;
  /** Called when anything about the feed has changed. `updates` are given if they alone led to its version. */
  receive(updates?: readonly TaskUpdate[]): void;
  fail(error: unknown): void;
}

/**
 * Follows one task, wherever it runs, for all of its readers in this process: a thousand cost the store no more than one.
 * Steps go no further than this. It has no timer and reads only when a reader asks, since on Workers each request must
 * do its own work.
 */
export class Feed {
  readonly readers = new Set<FeedReader>();
  /** The task at `version`, as callers see it. It is replaced, and never changed. */
  task: Task;
  version: number;
  /** The last record that was read whole. */
  known: TaskRecord;
  readonly #leaseMs: number;
  readonly #unwatch: () => void;
  #onClose: (() => void) | undefined;
  /** Whether the task has changed in a way that only a read will show. */
  #isBehind = false;
  #lastNewsAt = Date.now();
  /** No read starts before this time, because one is under way or has just failed. */
  #pausedUntil = 0;
  /** The writes announced during a read. Its version will show which of them are new. */
  #early: Parameters<TaskListener>[] | undefined;

  constructor({ store, limits }: ServerContext, record: TaskRecord, onClose: () => void) {
    this.task = visibleTask(record.task);
    this.version = record.version;
    this.known = record;
    this.#leaseMs = limits.leaseMs;
    this.#onClose = onClose;
    this.#unwatch = store.watch(record.task.id, (version, updates) => this.#onWrite(version, updates));
  }

  /** A live runner writes three times in each lease, so a lease's silence means a dead one or a lost notification. */
  get readAt(): number {
    return Math.max(this.#pausedUntil, this.#isBehind ? 0 : this.#lastNewsAt + this.#leaseMs);
  }

  /** Never rejects. If the store is down it is read again later, until there has been no news for a lease. */
  async read(load: LoadTask): Promise<void> {
    const early: Parameters<TaskListener>[] = this.#early = [];
    // Workers may drop the request that began a read, so others wait for it no longer than this.
    this.#pausedUntil = Date.now() + this.#leaseMs;
    try {
      const record = await load(this.known);
      if (!record) throw taskNotFound(this.task.id);
      this.known = record;
      this.#isBehind = false;
      this.#pausedUntil = 0;
      this.#lastNewsAt = Date.now();
      if (record.version > this.version) {
        this.task = visibleTask(record.task);
        this.version = record.version;
      }
    } catch (error) {
      this.#isBehind = true;
      this.#pausedUntil = Date.now() + RETRY_MS;
      if (!isOutage(error) || Date.now() >= this.#lastNewsAt + this.#leaseMs) {
        for (const reader of this.readers) reader.fail(error);
      }
    }
    if (this.#early === early) this.#early = undefined;
    this.#announce();
    for (const [version, updates] of early) this.#onWrite(version, updates);
  }

  /** Done when the last reader leaves, and when the task ends, since a reader can vanish without the runtime saying so. */
  close(): void {
    if (!this.#onClose) return;
    this.#unwatch();
    this.#onClose();
    this.#onClose = undefined;
  }

  #onWrite(version: number | undefined, updates: readonly TaskUpdate[] | undefined): void {
    if (version !== undefined && version <= this.version) return;
    this.#lastNewsAt = Date.now();
    if (updates?.some(endsTask)) this.close();
    if (this.#early) this.#early.push([version, updates]);
    else if (updates && version === this.version + 1 && !updates.some(startsOver)) {
      const visible = updates.filter(isVisible);
      if (visible.length) this.task = foldAll(this.task, visible);
      this.version = version;
      this.#announce(visible);
    } else {
      this.#isBehind = true;
      this.#announce();
    }
  }

  #announce(updates?: readonly TaskUpdate[]): void {
    for (const reader of this.readers) reader.receive(updates);
  }
}

function endsTask(update: TaskUpdate): boolean {
  return update.type === "status" && isTerminal(update.status.state);
}

/** A rerun drops artifacts, which no update says, so the task has to be read. */
function startsOver(update: TaskUpdate): boolean {
  return update.type === "status" && update.status.state === "submitted";
}
