// The one writer of a running turn. It stores updates in batches, renews the lease, and notices when another writer has
// ended the task.
//
// - Open (no `ending`): updates are queued and written in batches.
// - Ending: the skill returned, or the turn was interrupted or ran out of time. New updates are dropped, and the queue is
//   written at once with the final status, or for a handover with a lapsed lease. The first ending wins.
// - Closed (the lease is gone): that is stored, or someone else canceled the task or took it over.
//
// Only `write` writes, one write at a time, and only while the latest record holds this turn's lease. The other methods
// only set fields and wake it, so on Workers they are safe to call from another request.
import { sleep } from "../../lib/deadline.ts";
import { type Deferred, deferred } from "../../lib/deferred.ts";
import { Notifier } from "../../lib/notifier.ts";
import { retryDelayMs } from "../../lib/retry.ts";
import type { TaskUpdate } from "../../protocol/event.ts";
import { joinText, type Part } from "../../protocol/message.ts";
import type { TaskState } from "../../protocol/task.ts";
import { isOutage, outagePolicy } from "../../stores/failures.ts";
import { StoreError, type TaskRecord } from "../../stores/store.ts";
import { Detach } from "../../tool/detach.ts";
import type { ServerContext } from "../context.ts";
import { changeOf, type Lease, notesOf, replied, statusUpdate, taskNotFound } from "../records/record.ts";
import { isGivenUp, type RemoteTaskNotes } from "../records/remote_tasks.ts";
import { isOutputOnly, writeChange } from "../records/update_with_retry.ts";

/** Updates wait this long after a write, so that a stream of small chunks is stored in batches. */
const BATCH_MS = 20;
/** A skill that gets this far ahead of the store waits for it. */
export const BATCH_SIZE = 1024;
/** Less than this of superseded updates is not worth writing a task whole for. */
const MIN_COMPACT_BYTES = 256 * 1024;

/** How a turn ends. */
export interface Ending {
  state: TaskState;
  /** The content of the status message. */
  said?: string | Part[];
  /** The caller gets `said` as a message, and never learns of the task. */
  direct?: boolean;
}

/** Ends the turn here, and leaves the task running for another instance to take up. */
export const HANDOVER: Ending = { state: "working", said: "The server is stopping, and another will run the task" };

export abstract class TurnWriter {
  readonly startedAt = Date.now();
  /** The latest stored version that this writer has read or written. */
  record: TaskRecord;
  lease: Lease;
  ending: Ending | undefined;
  /** The skill that the task is for, or `undefined` while the model has yet to choose. */
  skillName: string | undefined;
  /** Promises that the ending follows with no wait in between, so the queue is kept for that write. */
  expectsEnding = false;
  readonly server: ServerContext;
  /** Has about the size of the task that this process holds. */
  protected abstract readonly slot: { bytes: number };
  protected queue: TaskUpdate[] = [];
  protected remote: RemoteTaskNotes | undefined;
  /** Set when `skillName` or `remote` has changed. They are stored with the next write. */
  protected hasNewNotes = false;
  /** What this turn has stored that does not stay part of the task, such as progress notes. */
  protected supersededBytes = 0;
  protected abortReason: Error | undefined;
  readonly #notifier = new Notifier();
  /** These settle after the next write and the one under way, with whether it was stored. */
  #nextWrite: Deferred<boolean> | undefined;
  #writing: Deferred<boolean> | undefined;
  /** The highest version that the store has announced since the last write. `Infinity` if it is unknown. */
  #announcedVersion: number;
  /** An ending that `interrupt` has asked for, and `write` has yet to act on. */
  #interruption: Ending | undefined;
  /** How much of `supersededBytes` the store's log has been cleared of. */
  #compactedBytes = 0;
  #controller: AbortController | undefined;

  /** `record` holds this turn's lease. */
  constructor(server: ServerContext, record: TaskRecord) {
    const { lease, skill, remote } = notesOf(record);
    this.server = server;
    this.record = record;
    this.lease = lease!;
    this.skillName = skill;
    this.remote = remote;
    // Others know the id of a task that is not new, and may have written before this turn began to watch.
    this.#announcedVersion = record.version > 1 ? Infinity : 0;
  }

  /** Called with each version that this writer stores. */
  protected abstract onWrite(record: TaskRecord): void;
  /** Called when nothing more will be written, with the error if the store could not take the last record. */
  protected abstract onClose(error?: StoreError): void;

  /** Made on first use, since most quick skills never look at it. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.abortReason) this.#controller.abort(this.abortReason);
    return this.#controller.signal;
  }

  /** A `Detach` leaves the skill's remote tasks running. */
  abort(reason: Error): void {
    this.abortReason ??= reason;
    this.#controller?.abort(this.abortReason);
  }

  /** Ends the turn without waiting for its skill. */
  interrupt(ending: Ending): void {
    this.#interruption ??= ending;
    this.wake();
  }

  /** Makes `write` check now whether anything is due, such as renewing the lease. */
  wake(): void {
    this.#notifier.notify();
  }

  /** Writes until the turn is over, and gives its last record. Rejects if the store could not take it. */
  async write(): Promise<TaskRecord> {
    const { store, limits: { taskMs } } = this.server;
    const deadline = this.startedAt + taskMs;
    let unwatch: (() => void) | undefined;
    let wroteAt = 0;
    try {
      while (this.#holdsLease()) {
        if (this.#interruption) this.#endEarly(this.#interruption);
        if (!this.ending) {
          const now = Date.now();
          if (now >= deadline) {
            this.#endEarly({ state: "failed", said: `The task ran longer than ${taskMs} ms (limits.taskMs)` });
          } else if (this.expectsEnding) {
            await this.#notifier.notified();
            continue;
          }
          unwatch ??= store.watch(this.record.task.id, (version = Infinity) => {
            this.#announcedVersion = Math.max(this.#announcedVersion, version);
            this.wake();
          });
          const writeAt = this.#nextWriteAt(wroteAt);
          if (now < writeAt) {
            await this.#notifier.wait(Math.min(writeAt, deadline) - now);
            continue;
          }
        }
        await this.#writeQueue();
        wroteAt = Date.now();
      }
      const { state, message } = this.record.task.status;
      if (!this.ending) this.#endEarly({ state, said: message?.parts });
    } catch (error) {
      await this.#abandon(error);
    } finally {
      unwatch?.();
      this.#nextWrite?.resolve(false);
    }
    this.onClose();
    return this.record;
  }

  protected add(update: TaskUpdate): void {
    if (this.ending) return;
    const length = this.queue.push(update);
    if (length === 1 || length === this.server.store.batch?.size || length >= BATCH_SIZE) this.wake();
  }

  /** Writes what is queued without waiting for a batch, and says whether it was stored. */
  protected flush(): Promise<boolean> {
    if (this.ending) return Promise.resolve(false);
    this.wake();
    this.#nextWrite ??= deferred();
    return this.#nextWrite.promise;
  }

  protected mayRunAgain(): boolean {
    return !!this.server.skillCatalog.get(this.skillName)?.retry;
  }

  /** When the next write is due: 0 for at once. */
  #nextWriteAt(wroteAt: number): number {
    if (this.ending || this.#nextWrite || this.queue.length >= BATCH_SIZE) return 0;
    // Someone else has written. Our write will fail as stale, and then their record is read.
    if (this.#announcedVersion > this.record.version) return 0;
    const renewAt = this.lease.until - this.server.limits.leaseMs * 2 / 3;
    if (!this.queue.length) return renewAt;
    const { batch } = this.server.store;
    return Math.min(wroteAt + (batch && this.queue.length < batch.size ? batch.ms : BATCH_MS), renewAt);
  }

  /**
   * Stores the queue as one version, trying again until it is stored or the lease is gone. Each write adds one to
   * `lease.writes`, so a write whose answer was lost is not made twice.
   */
  async #writeQueue(): Promise<void> {
    const { store, limits } = this.server;
    const { ending } = this;
    const { writes, until } = this.lease;
    const updates = this.#takeUpdates();
    const compacts = !ending && this.#takeCompaction();
    this.#writing = this.#nextWrite;
    this.#nextWrite = undefined;
    this.#announcedVersion = 0;
    let isStale = false;
    let outages = 0;
    while (this.#holdsLease() && this.lease.writes === writes) {
      try {
        if (isStale) {
          this.#adopt(await store.get(this.record.task.id, this.record));
          isStale = false;
          continue;
        }
        const lease = ending === HANDOVER
          // Nobody holds this lease, and it has lapsed whatever another instance's clock says.
          ? { ...this.lease, since: this.record.version + 1, until: 0, attempt: this.lease.attempt - 1 }
          : { ...this.lease, writes: writes + 1, until: Date.now() + limits.leaseMs };
        const change = changeOf(this.record, updates, { skill: this.skillName, remote: this.remote, lease });
        if (ending?.direct) change.next = replied(change.next);
        isStale = !await writeChange(store, this.record, change, compacts ? "compact" : undefined);
        if (isStale) continue;
        this.#adopt(change.next);
        this.onWrite(change.next);
      } catch (error) {
        await sleep(retryDelayMs(outagePolicy(until), error, outages++));
      }
    }
    this.#writing?.resolve(this.lease.writes > writes);
  }

  /**
   * The updates for the next write. Output stays queued if it would be the only update beside a change of notes, so
   * that others can work out the record after a write of only output without reading it.
   */
  #takeUpdates(): TaskUpdate[] {
    const { ending, record: { task } } = this;
    const updates = this.queue;
    if (ending && ending !== HANDOVER) updates.push(statusUpdate(task, ending.state, ending.said));
    const changesNotes = this.hasNewNotes || ending === HANDOVER;
    this.hasNewNotes = false;
    if (changesNotes && task.status.state === "working" && isOutputOnly(updates)) return [];
    this.queue = [];
    return updates;
  }

  /** A task is written whole once what is superseded outgrows it, which bounds its log at a cost in proportion. */
  #takeCompaction(): boolean {
    const allowed = Math.min(Math.max(this.slot.bytes, MIN_COMPACT_BYTES), this.server.limits.taskBytes);
    if (this.supersededBytes - this.#compactedBytes <= allowed) return false;
    this.#compactedBytes = this.supersededBytes;
    return true;
  }

  /** The store refused a write. Unless it is down, a bare failure may still fit where the result did not. */
  async #abandon(cause: unknown): Promise<void> {
    const said = `The task could not be stored${cause instanceof StoreError ? `: ${cause.message}` : ""}`;
    const ending: Ending = { state: "failed", said };
    this.server.report(cause, this.record.task.id);
    // After an outage the lease lapses, and a skill with `retry` then runs again.
    this.#endEarly(ending, isOutage(cause) && this.mayRunAgain());
    this.ending = ending;
    this.queue = [];
    this.#writing?.resolve(false);
    if (!isOutage(cause) && await this.#writeQueue().then(() => true, () => false)) return;
    const error = new StoreError(cause instanceof StoreError ? cause.code : "STORE_FAILED", said);
    this.onClose(error);
    throw error;
  }

  /** Decides the turn's end, unless that is done, and aborts the skill. With `goesOn`, its remote tasks are left running. */
  #endEarly(ending: Ending, goesOn: boolean = !isGivenUp(ending.state)): void {
    if (this.ending) return;
    this.ending = ending;
    const reason = (typeof ending.said === "string" ? ending.said : joinText(ending.said)) ||
      `The task is ${ending.state}`;
    this.abort(goesOn ? new Detach(reason) : new DOMException(reason, "AbortError"));
  }

  #adopt(record: TaskRecord | undefined): void {
    if (!record) throw taskNotFound(this.record.task.id);
    this.record = record;
    if (this.#holdsLease()) this.lease = notesOf(record).lease!;
  }

  #holdsLease(): boolean {
    return notesOf(this.record).lease?.since === this.lease.since;
  }
}
