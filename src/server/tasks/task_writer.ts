// The one writer of a running turn. It stores updates in batches, renews the lease, and notices when another writer has
// ended the task.
//
// States, in order:
// - Open (no `ending`): updates are queued and written in batches.
// - Ending (`ending` is set, lease held): the skill returned, or the turn was interrupted or ran out of time. New updates
//   are dropped, and the queue is written at once with the final status, or for a handover with a lapsed lease.
// - Closed (lease gone): the final status is stored, the turn was handed over, or someone else canceled the task or took
//   it over. `run` resolves.
// - Abandoned: the store refused a write. A bare failure is written if possible; if not, `run` rejects.
//
// Invariants:
// - Only `run` writes, one write at a time, and only while the latest record holds this turn's lease.
// - The other methods only set fields and wake `run`, so on Workers they are safe to call from another request.
// - Each write renews the lease and adds one to `lease.writes`, so a write whose answer was lost is not made twice.
// - A write of only chunks and progress changes no other note, so others can work out its record without reading it.
// - Readers get updates from the store, so nothing is announced before it is stored.
// - The first ending wins, unless it cannot be stored. `onInterrupt` is called at most once, and never after `finish`.
import { Notifier } from "../../lib/notifier.ts";
import { sleep } from "../../lib/wait.ts";
import type { StatusUpdate, TaskUpdate } from "../../protocol/event.ts";
import { isOutage } from "../../stores/failures.ts";
import { StoreError, type TaskRecord } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import { throughOutage } from "../records/outage.ts";
import {
  changeOf,
  type Lease,
  notesOf,
  REPLIED,
  statusUpdate,
  type TaskNotes,
  taskNotFound,
} from "../records/record.ts";
import { isGivenUp } from "../records/remote_tasks.ts";
import { isOutputOnly, writeChange } from "../records/update_with_retry.ts";
import type { Ending } from "../skills/turn.ts";

/** Updates wait this long after a write, so that a stream of small chunks is stored in batches. */
const BATCH_MS = 20;
/** A skill that gets this far ahead of the store waits for it. */
const BATCH_SIZE = 1024;
/** Less than this of superseded updates is not worth writing a task whole for. */
const MIN_COMPACT_BYTES = 256 * 1024;

/** Ends the turn here, and leaves the task running for another instance to take up. */
export const HANDOVER: Ending = { state: "working", said: "The server is stopping, and another will run the task" };

/** The notes that a turn sets. */
type TurnNotes = Pick<TaskNotes, "skill" | "remote">;

interface WriterListeners {
  /** Called with each version that this writer stored. */
  onWrite(record: TaskRecord): void;
  /** Called when the turn is ended by anything but `finish`. With `goesOn`, the task has not been given up. */
  onInterrupt(ending: Ending, goesOn: boolean): void;
}

export class TaskWriter {
  readonly #server: ServerContext;
  readonly #listeners: WriterListeners;
  readonly #notifier = new Notifier();
  /** The latest stored version that this writer has read or written. */
  #record: TaskRecord;
  #lease: Lease;
  #notes: TurnNotes;
  #hasNewNotes = false;
  #queue: TaskUpdate[] = [];
  /** Each is called after the next write, with whether it was stored. */
  #flushes: ((isStored: boolean) => void)[] = [];
  /** The highest version that the store has announced since the last write. `Infinity` if it is unknown. */
  #announcedVersion: number;
  /** What the store's log holds that is no longer part of the task, such as earlier progress notes. */
  #supersededBytes = 0;
  #shouldCompact = false;
  /** All that this turn's progress notes have taken up. */
  #progressBytes = 0;
  #expectsEnding = false;
  #ending: Ending | undefined;
  /** An ending that `interrupt` has asked for, and `run` has yet to act on. */
  #interruption: Ending | undefined;
  /** Releases a skill that is waiting in `backpressure`. */
  #onDrained: (() => void) | undefined;

  /** `record` holds this turn's lease. */
  constructor(server: ServerContext, record: TaskRecord, listeners: WriterListeners) {
    this.#server = server;
    this.#listeners = listeners;
    this.#record = record;
    const { lease, skill, remote } = notesOf(record);
    this.#lease = lease!;
    this.#notes = { skill, remote };
    // Others know the id of a task that is not new, and may have written before this writer began to watch.
    this.#announcedVersion = record.version > 1 ? Infinity : 0;
  }

  get ending(): Ending | undefined {
    return this.#ending;
  }

  get leaseUntil(): number {
    return this.#lease.until;
  }

  get notes(): TurnNotes {
    return this.#notes;
  }

  /** Whether the turn's skill may be run again if this run is cut short. */
  get mayRunAgain(): boolean {
    return !!this.#server.skillCatalog.get(this.#notes.skill)?.retry;
  }

  /** They are stored with the next write. */
  setNotes(change: TurnNotes): void {
    this.#notes = { ...this.#notes, ...change };
    this.#hasNewNotes = true;
  }

  /** Writes what is queued without waiting for a batch, and says whether it was stored. */
  flush(): Promise<boolean> {
    if (this.#ending) return Promise.resolve(false);
    this.wake();
    return new Promise((resolve) => this.#flushes.push(resolve));
  }

  add(update: TaskUpdate): void {
    if (this.#ending) return;
    this.#queue.push(update);
    const { length } = this.#queue;
    if (length === 1 || length === this.#server.store.batch?.size || this.#isFull()) this.wake();
  }

  /**
   * Progress cannot be made to wait, and not every store compacts its log. So in a full batch, and once the turn's notes
   * have taken up `limits.taskBytes`, a note replaces the one that is queued before it.
   */
  addProgress(update: StatusUpdate, bytes: number): void {
    if (this.#ending) return;
    this.#progressBytes += bytes;
    if (this.#isFull() || this.#progressBytes > this.#server.limits.taskBytes) {
      const place = this.#queue.findLastIndex(({ type }) => type === "status");
      if (place >= 0) this.#queue.splice(place, 1);
    }
    this.add(update);
  }

  /**
   * Counts bytes that will be stored and then superseded. The task is written whole once they outgrow it, which bounds
   * the log at a cost in proportion to what was written.
   */
  countSuperseded(bytes: number, taskSize: number): void {
    this.#supersededBytes += bytes;
    const allowed = Math.min(Math.max(taskSize, MIN_COMPACT_BYTES), this.#server.limits.taskBytes);
    if (this.#supersededBytes <= allowed) return;
    this.#supersededBytes = 0;
    this.#shouldCompact = true;
  }

  /** Marks the newest queued update as the artifact's last chunk. False if it is not a chunk of that artifact. */
  markLastChunk(artifactId: string): boolean {
    const newest = this.#queue.at(-1);
    if (newest?.type !== "artifact" || newest.artifact.artifactId !== artifactId) return false;
    newest.lastChunk = true;
    return true;
  }

  /** When the batch is full: resolves once it is stored and the event loop has run other work. */
  backpressure(): Promise<void> | undefined {
    if (!this.#isFull() || this.#ending) return undefined;
    return new Promise<void>((resolve) => this.#onDrained = resolve).then(() => sleep(0));
  }

  /** Promises that `finish` follows with no wait in between, so the queue is kept for that write. */
  expectEnding(): void {
    this.#expectsEnding = true;
  }

  /** Ends the turn as its skill decided. */
  finish(ending: Ending): void {
    this.#ending ??= ending;
    this.wake();
  }

  /** Ends the turn from outside its skill. */
  interrupt(ending: Ending): void {
    this.#interruption ??= ending;
    this.wake();
  }

  /** Makes `run` check now whether anything is due. */
  wake(): void {
    this.#notifier.notify();
  }

  /** Writes until the turn is over, and gives its last record. Rejects if the store could not take it. */
  async run(): Promise<TaskRecord> {
    const unwatch = this.#server.store.watch(this.#record.task.id, (version = Infinity) => {
      this.#announcedVersion = Math.max(this.#announcedVersion, version);
      this.wake();
    });
    try {
      await this.#writeUntilClosed();
    } catch (error) {
      await this.#abandon(error);
    } finally {
      unwatch();
      this.#onDrained?.();
      for (const settle of this.#flushes) settle(false);
    }
    return this.#record;
  }

  async #writeUntilClosed(): Promise<void> {
    const { taskMs } = this.#server.limits;
    const deadline = Date.now() + taskMs;
    let wroteAt = 0;
    while (this.#holdsLease()) {
      const now = Date.now();
      if (this.#interruption) this.#endEarly(this.#interruption);
      if (now >= deadline) {
        this.#endEarly({ state: "failed", said: `The task ran longer than ${taskMs} ms (limits.taskMs)` });
      }
      if (this.#expectsEnding && !this.#ending) {
        await this.#notifier.notified();
        continue;
      }
      const writeAt = this.#nextWriteAt(wroteAt);
      if (now < writeAt) {
        await this.#notifier.wait(Math.min(writeAt, deadline) - now);
        continue;
      }
      this.#announcedVersion = 0;
      const flushes = this.#flushes.splice(0);
      let isStored = false;
      try {
        isStored = await this.#writeQueue();
      } finally {
        for (const settle of flushes) settle(isStored);
      }
      wroteAt = Date.now();
    }
    const { state, message } = this.#record.task.status;
    this.#endEarly({ state, said: message?.parts });
  }

  /** When the next write is due: 0 for at once. */
  #nextWriteAt(wroteAt: number): number {
    if (this.#ending || this.#flushes.length || this.#isFull()) return 0;
    // Someone else has written. Our write will fail as stale, and then their record is read.
    if (this.#announcedVersion > this.#record.version) return 0;
    const renewAt = this.#lease.until - this.#server.limits.leaseMs * 2 / 3;
    if (!this.#queue.length) return renewAt;
    const { batch } = this.#server.store;
    const pauseMs = batch && this.#queue.length < batch.size ? batch.ms : BATCH_MS;
    return Math.min(wroteAt + pauseMs, renewAt);
  }

  /** Stores the queue as one version, trying again until it is stored or the lease is gone. Says if it was stored. */
  async #writeQueue(): Promise<boolean> {
    const { store } = this.#server;
    const ending = this.#ending;
    const updates = this.#takeUpdates();
    const writes = this.#lease.writes + 1;
    const compacts = this.#shouldCompact && !ending;
    this.#shouldCompact = false;
    let isStale = false;
    let isStored = false;
    await throughOutage(this.#lease.until, async () => {
      while (this.#holdsLease() && this.#lease.writes < writes) {
        if (isStale) {
          await this.#reread();
          isStale = false;
          continue;
        }
        const lease = ending === HANDOVER ? this.#releasedLease() : this.#renewedLease();
        const change = changeOf(this.#record, updates, { ...this.#notes, lease });
        const { next } = change;
        if (ending?.direct) next.owner = REPLIED + next.owner;
        isStale = !await (compacts
          ? store.update({ ...next, hint: "compact" }, updates)
          : writeChange(store, this.#record, change));
        if (isStale) {
          continue;
        }
        this.#adopt(next);
        this.#listeners.onWrite(next);
        isStored = true;
      }
    });
    if (!this.#isFull()) this.#onDrained?.();
    return isStored || this.#lease.writes === writes;
  }

  /** The updates for the next write. Output stays queued if it would be the only update beside a change of notes. */
  #takeUpdates(): TaskUpdate[] {
    const ending = this.#ending;
    const updates = this.#queue;
    if (ending && ending !== HANDOVER) updates.push(statusUpdate(this.#record.task, ending.state, ending.said));
    const changesNotes = this.#hasNewNotes || ending === HANDOVER;
    this.#hasNewNotes = false;
    if (changesNotes && this.#record.task.status.state === "working" && isOutputOnly(updates)) return [];
    this.#queue = [];
    return updates;
  }

  #renewedLease(): Lease {
    return { ...this.#lease, writes: this.#lease.writes + 1, until: Date.now() + this.#server.limits.leaseMs };
  }

  /** A lease that nobody holds and that has already lapsed, whatever another instance's clock says. */
  #releasedLease(): Lease {
    return { ...this.#lease, since: this.#record.version + 1, until: 0, attempt: this.#lease.attempt - 1 };
  }

  /** The store refused a write. Unless it is down, a bare failure may still fit where the result did not. */
  async #abandon(error: unknown): Promise<void> {
    const said = `The task could not be stored${error instanceof StoreError ? `: ${error.message}` : ""}`;
    const ending: Ending = { state: "failed", said };
    this.#server.report(error, this.#record.task.id);
    // After an outage the lease lapses, and a skill with `retry` then runs again.
    this.#endEarly(ending, isOutage(error) && this.mayRunAgain);
    this.#ending = ending;
    this.#queue = [];
    const failure = new StoreError(error instanceof StoreError ? error.code : "STORE_FAILED", said);
    if (isOutage(error)) throw failure;
    await this.#writeQueue().catch(() => Promise.reject(failure));
  }

  async #reread(): Promise<void> {
    const { id } = this.#record.task;
    const current = await this.#server.store.get(id, this.#record);
    if (!current) throw taskNotFound(id);
    this.#adopt(current);
  }

  #adopt(record: TaskRecord): void {
    this.#record = record;
    if (this.#holdsLease()) this.#lease = notesOf(record).lease!;
  }

  #holdsLease(): boolean {
    return notesOf(this.#record).lease?.since === this.#lease.since;
  }

  #isFull(): boolean {
    return this.#queue.length >= BATCH_SIZE;
  }

  /** Does nothing if the turn's end is already decided. */
  #endEarly(ending: Ending, goesOn: boolean = !isGivenUp(ending.state)): void {
    if (this.#ending) return;
    this.#ending = ending;
    this.#listeners.onInterrupt(ending, goesOn);
  }
}
