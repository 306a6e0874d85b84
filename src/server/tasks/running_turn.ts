// One turn of one task, running in this process, and its one writer. It stores the skill's updates in batches, renews the
// lease, and notices when another writer has ended the task.
//
// - Open (no `ending`): updates are queued and written in batches.
// - Ending: the skill returned, or the turn was interrupted or ran out of time. New updates are dropped, and the queue is
//   written at once with the final status, or for a handover with a lapsed lease. The first ending wins.
// - Closed (the lease is gone): that is stored, or someone else canceled the task or took it over.
//
// Only `write` writes, one write at a time, and only while the latest record holds this turn's lease. The other methods
// only set fields and wake it, so on Workers they are safe to call from another request.
import type { JsonObject } from "../../lib/json.ts";
import { Notifier } from "../../lib/notifier.ts";
import { retryDelayMs } from "../../lib/retry.ts";
import { sleep } from "../../lib/wait.ts";
import { type Usage, usageOf } from "../../model/chat.ts";
import type { TaskUpdate } from "../../protocol/event.ts";
import { joinText, type Message } from "../../protocol/message.ts";
import type { Artifact } from "../../protocol/task.ts";
import { isOutage } from "../../stores/failures.ts";
import { StoreError, type TaskRecord } from "../../stores/store.ts";
import { Detach } from "../../tool/detach.ts";
import type { TraceSpan } from "../../tool/telemetry.ts";
import type { Caller } from "../../tool/tool.ts";
import type { ServerContext } from "../context.ts";
import { outagePolicy } from "../records/outage.ts";
import {
  changeOf,
  type Lease,
  notesOf,
  REPLIED,
  type RequestDetails,
  statusUpdate,
  taskNotFound,
  withoutToken,
} from "../records/record.ts";
import {
  isGivenUp,
  isSameRemoteTask,
  isUnfinished,
  type RemoteTask,
  type RemoteTaskNotes,
  withRemoteTask,
} from "../records/remote_tasks.ts";
import { isStep, stepsOf, stepUpdate } from "../records/steps.ts";
import { isOutputOnly, writeChange } from "../records/update_with_retry.ts";
import { TaskError } from "../skills/task_error.ts";
import type { Ending, Turn } from "../skills/turn.ts";
import { turnSpan } from "./turn_span.ts";

/** Updates wait this long after a write, so that a stream of small chunks is stored in batches. */
const BATCH_MS = 20;
/** A skill that gets this far ahead of the store waits for it. */
const BATCH_SIZE = 1024;
/** Less than this of superseded updates is not worth writing a task whole for. */
const MIN_COMPACT_BYTES = 256 * 1024;
/** About what a progress note takes in a store, besides its text. */
const STATUS_BYTES = 350;

/** Ends the turn here, and leaves the task running for another instance to take up. */
const HANDOVER: Ending = { state: "working", said: "The server is stopping, and another will run the task" };

/** What a turn needs from the runner. */
export interface TurnHost {
  /** Has about the size of the task that this process holds, which `grow` adds to. */
  readonly slot: { readonly bytes: number };
  grow(bytes: number): void;
  /** Called with each version that the turn stores. */
  onWrite(record: TaskRecord): void;
  /** Called with each unfinished remote task that was not stored before the task was given up. */
  onUnlisted(remote: RemoteTask): void;
  /** Called when nothing more will be written, with the last record unless the store could not take it. */
  onClose(record: TaskRecord | undefined): void;
}

export class RunningTurn implements Turn {
  readonly taskId: string;
  readonly contextId: string;
  readonly owner: string;
  readonly caller: Caller | undefined;
  readonly extensions: readonly string[];
  readonly metadata: JsonObject | undefined;
  readonly acceptedOutputModes: readonly string[];
  readonly trace: TraceSpan | undefined;
  readonly isRerun: boolean;
  readonly history: readonly Message[];
  readonly startedAt = Date.now();
  skillName: string | undefined;
  usage: Usage | undefined;
  /** The latest stored version that this turn has read or written. */
  record: TaskRecord;
  lease: Lease;
  ending: Ending | undefined;
  /** Whether the skill may still answer with a message: the caller has not been given the task, and it has no artifact. */
  mayReplyDirectly = false;

  readonly #server: ServerContext;
  readonly #host: TurnHost;
  readonly #notifier = new Notifier();
  #queue: TaskUpdate[] = [];
  #remote: RemoteTaskNotes | undefined;
  #hasNewNotes = false;
  /** These settle after the next write and the one under way, with whether it was stored. */
  #nextWrite: PromiseWithResolvers<boolean> | undefined;
  #writing: PromiseWithResolvers<boolean> | undefined;
  /** The highest version that the store has announced since the last write. `Infinity` if it is unknown. */
  #announcedVersion: number;
  #expectsEnding = false;
  #isClosed = false;
  /** An ending that `interrupt` has asked for, and `write` has yet to act on. */
  #interruption: Ending | undefined;
  /** The JSON text of each step. Most tasks have none. */
  #steps: Map<string, string> | undefined;
  /** This turn's output and the steps of all turns, which together must stay within `limits.taskBytes`. */
  #usedBytes = 0;
  /** What this turn has stored that does not stay part of the task, such as progress notes. */
  #supersededBytes = 0;
  /** How much of that the store's log has been cleared of. */
  #compactedBytes = 0;
  /** How many steps and sends are under way, which a handover waits for. */
  #handoverDelays = 0;
  #wantsHandover = false;
  #controller: AbortController | undefined;
  #abortReason: Error | undefined;

  /** `record` holds this turn's lease. `caller` has its token, which the stored one lacks. */
  constructor(server: ServerContext, record: TaskRecord, caller: Caller | undefined, host: TurnHost) {
    const { task } = record;
    const { lease, skill, remote } = notesOf(record);
    this.#server = server;
    this.#host = host;
    this.#remote = remote;
    this.record = record;
    this.lease = lease!;
    this.skillName = skill;
    this.taskId = task.id;
    this.contextId = task.contextId!;
    this.owner = record.owner;
    this.caller = caller ?? this.lease.caller;
    this.extensions = this.lease.extensions ?? [];
    this.history = task.history ?? [];
    this.trace = turnSpan(server, record);
    this.isRerun = !!this.lease.isRerun;
    if (task.artifacts) {
      this.#steps = stepsOf(task);
      for (const [name, json] of this.#steps) this.#usedBytes += name.length + json.length;
    }
    const { request } = this.lease;
    const details = typeof request === "string" ? this.readStep(request) as RequestDetails : request;
    this.metadata = details?.metadata;
    this.acceptedOutputModes = details?.acceptedOutputModes ?? [];
    // Others know the id of a task that is not new, and may have written before this turn began to watch.
    this.#announcedVersion = record.version > 1 ? Infinity : 0;
    if (task.status.state === "submitted") this.progress("");
  }

  // For the skill: see `Turn`.

  get isOver(): boolean {
    return this.ending !== undefined;
  }

  /** Made on first use, since most quick skills never look at it. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#abortReason) this.#controller.abort(this.#abortReason);
    return this.#controller.signal;
  }

  setSkillName(name: string | undefined): void {
    this.skillName = name;
    this.#hasNewNotes = true;
  }

  setUsage(usage: Usage): void {
    this.usage = usage;
  }

  progress(text = ""): void {
    const { taskBytes } = this.#server.limits;
    if (this.ending) return;
    if (text.length > taskBytes) {
      // A skill may report progress from a timer, where nothing would catch an error.
      this.interrupt({ state: "failed", said: `A progress note is larger than ${taskBytes} bytes (limits.taskBytes)` });
      return;
    }
    this.#supersededBytes += STATUS_BYTES + text.length;
    // Progress cannot be made to wait, and not every store compacts its log. So a note may replace the one before it.
    if (this.#queue.length >= BATCH_SIZE || this.#supersededBytes > taskBytes) {
      const place = this.#queue.findLastIndex(({ type }) => type === "status");
      if (place >= 0) this.#queue.splice(place, 1);
    }
    this.#add(statusUpdate(this.record.task, "working", text));
  }

  writeArtifact(artifact: Artifact, { append }: { append: boolean }): void {
    // An id may come from another agent, which must not be able to write this task's steps.
    if (isStep(artifact)) artifact = { ...artifact, artifactId: `_${artifact.artifactId}` };
    const update: TaskUpdate = { type: "artifact", taskId: this.taskId, contextId: this.contextId, artifact };
    if (append) update.append = true;
    this.mayReplyDirectly = false;
    this.#add(update);
  }

  closeArtifact(artifactId: string): void {
    const newest = this.#queue.at(-1);
    if (newest?.type !== "artifact" || newest.artifact.artifactId !== artifactId) {
      this.writeArtifact({ artifactId, parts: [{ text: "" }] }, { append: true });
    }
    const last = this.#queue.at(-1);
    if (!this.ending && last?.type === "artifact") last.lastChunk = true;
  }

  backpressure(): Promise<void> | undefined {
    // The pause lets the event loop run other work, even if the store answers at once.
    return this.#queue.length >= BATCH_SIZE ? this.#flush().then(() => sleep(0)) : undefined;
  }

  expectEnding(): void {
    this.#expectsEnding = true;
  }

  countBytes(bytes: number): void {
    this.#spend(bytes, this.#steps?.size ? "The answer and the stored steps are" : "The answer is");
  }

  readStep(name: string): unknown {
    const json = this.#steps?.get(name);
    return json === undefined ? undefined : JSON.parse(json);
  }

  async saveStep(name: string, value: unknown): Promise<void> {
    const json = JSON.stringify(value) ?? "null";
    const replaced = this.#steps?.get(name);
    this.#spend(json.length + (replaced === undefined ? name.length : -replaced.length), "The stored steps are");
    this.#supersededBytes += replaced?.length ?? 0;
    this.#steps ??= new Map();
    this.#steps.set(name, json);
    this.#add(stepUpdate(this.record.task, name, json));
    if (!await this.#flush()) throw this.#abortReason ?? new DOMException("The turn is over", "AbortError");
  }

  async delayHandover({ isInStep }: { isInStep: boolean }): Promise<() => void> {
    const { signal } = this;
    if (this.#wantsHandover && !isInStep && !signal.aborted) {
      await new Promise((resolve) => signal.addEventListener("abort", resolve));
    }
    signal.throwIfAborted();
    let isReleased = false;
    this.#handoverDelays++;
    return () => {
      if (!isReleased) this.#handoverDelays--;
      isReleased = true;
      if (this.#wantsHandover) this.handOver({ mayWait: true });
    };
  }

  setRemoteTask({ tool, taskId, agent, state }: RemoteTask): void {
    const tasks = this.#remote?.tasks ?? [];
    const known = tasks.find((other) => isSameRemoteTask(other, { tool, taskId, state }));
    const remote = { tool, taskId, agent: agent ?? known?.agent, state };
    this.#remote = { caller: withoutToken(this.caller), tasks: withRemoteTask(tasks, remote) };
    this.#hasNewNotes = true;
    if (known) return;
    if (this.#isClosed) this.#cancelUnlisted([remote]);
    // A change of state can wait for the next write, but nobody else can cancel a task whose id is not stored.
    this.#flush();
  }

  // For the runner.

  /** Ends the turn as its skill decided. */
  finish(ending: Ending): void {
    this.ending ??= ending.direct && !this.mayReplyDirectly ? { ...ending, direct: false } : ending;
    this.wake();
  }

  /** Ends the turn without waiting for its skill. */
  interrupt(ending: Ending): void {
    this.#interruption ??= ending;
    this.wake();
  }

  /** Leaves the turn for another instance to run, if its skill allows that. With `mayWait`, once nothing delays it. */
  handOver({ mayWait }: { mayWait: boolean }): void {
    if (!this.#mayRunAgain()) return;
    this.#wantsHandover = true;
    if (!mayWait || !this.#handoverDelays) this.interrupt(HANDOVER);
  }

  /** Makes `write` check now whether anything is due, such as renewing the lease. */
  wake(): void {
    this.#notifier.notify();
  }

  /** Writes until the turn is over, and gives its last record. Rejects if the store could not take it. */
  async write(): Promise<TaskRecord> {
    const { store, limits: { taskMs } } = this.#server;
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
          } else if (this.#expectsEnding) {
            await this.#notifier.notified();
            continue;
          }
          unwatch ??= store.watch(this.taskId, (version = Infinity) => {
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
    this.trace?.end({ status: this.record.task.status, skill: this.skillName, usage: this.usage ?? usageOf(0, 0) });
    this.#isClosed = true;
    if (this.#remote) this.#cancelUnlisted(this.#remote.tasks);
    this.#host.onClose(this.record);
    return this.record;
  }

  /** When the next write is due: 0 for at once. */
  #nextWriteAt(wroteAt: number): number {
    if (this.ending || this.#nextWrite || this.#queue.length >= BATCH_SIZE) return 0;
    // Someone else has written. Our write will fail as stale, and then their record is read.
    if (this.#announcedVersion > this.record.version) return 0;
    const renewAt = this.lease.until - this.#server.limits.leaseMs * 2 / 3;
    if (!this.#queue.length) return renewAt;
    const { batch } = this.#server.store;
    return Math.min(wroteAt + (batch && this.#queue.length < batch.size ? batch.ms : BATCH_MS), renewAt);
  }

  /**
   * Stores the queue as one version, trying again until it is stored or the lease is gone. Each write adds one to
   * `lease.writes`, so a write whose answer was lost is not made twice.
   */
  async #writeQueue(): Promise<void> {
    const { store, limits } = this.#server;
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
          this.#adopt(await store.get(this.taskId, this.record));
          isStale = false;
          continue;
        }
        const lease = ending === HANDOVER
          // Nobody holds this lease, and it has lapsed whatever another instance's clock says.
          ? { ...this.lease, since: this.record.version + 1, until: 0, attempt: this.lease.attempt - 1 }
          : { ...this.lease, writes: writes + 1, until: Date.now() + limits.leaseMs };
        const change = changeOf(this.record, updates, { skill: this.skillName, remote: this.#remote, lease });
        const { next } = change;
        if (ending?.direct) next.owner = REPLIED + next.owner;
        isStale = !await (compacts ? store.update(next, updates, "compact") : writeChange(store, this.record, change));
        if (isStale) continue;
        this.#adopt(next);
        this.#host.onWrite(next);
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
    const updates = this.#queue;
    if (ending && ending !== HANDOVER) updates.push(statusUpdate(task, ending.state, ending.said));
    const changesNotes = this.#hasNewNotes || ending === HANDOVER;
    this.#hasNewNotes = false;
    if (changesNotes && task.status.state === "working" && isOutputOnly(updates)) return [];
    this.#queue = [];
    return updates;
  }

  /** A task is written whole once what is superseded outgrows it, which bounds its log at a cost in proportion. */
  #takeCompaction(): boolean {
    const allowed = Math.min(Math.max(this.#host.slot.bytes, MIN_COMPACT_BYTES), this.#server.limits.taskBytes);
    if (this.#supersededBytes - this.#compactedBytes <= allowed) return false;
    this.#compactedBytes = this.#supersededBytes;
    return true;
  }

  /** The store refused a write. Unless it is down, a bare failure may still fit where the result did not. */
  async #abandon(cause: unknown): Promise<void> {
    const said = `The task could not be stored${cause instanceof StoreError ? `: ${cause.message}` : ""}`;
    const ending: Ending = { state: "failed", said };
    this.#server.report(cause, this.taskId);
    // After an outage the lease lapses, and a skill with `retry` then runs again.
    this.#endEarly(ending, isOutage(cause) && this.#mayRunAgain());
    this.ending = ending;
    this.#queue = [];
    this.#writing?.resolve(false);
    if (!isOutage(cause) && await this.#writeQueue().then(() => true, () => false)) return;
    const error = new StoreError(cause instanceof StoreError ? cause.code : "STORE_FAILED", said);
    this.trace?.end({ error });
    this.#host.onClose(undefined);
    throw error;
  }

  /** Decides the turn's end, unless that is done, and aborts the skill. With `goesOn`, its remote tasks are left running. */
  #endEarly(ending: Ending, goesOn: boolean = !isGivenUp(ending.state)): void {
    if (this.ending) return;
    this.ending = ending;
    const reason = (typeof ending.said === "string" ? ending.said : joinText(ending.said)) ||
      `The task is ${ending.state}`;
    this.#abortReason = goesOn ? new Detach(reason) : new DOMException(reason, "AbortError");
    this.#controller?.abort(this.#abortReason);
  }

  #add(update: TaskUpdate): void {
    if (this.ending) return;
    const length = this.#queue.push(update);
    if (length === 1 || length === this.#server.store.batch?.size || length >= BATCH_SIZE) this.wake();
  }

  /** Writes what is queued without waiting for a batch, and says whether it was stored. */
  #flush(): Promise<boolean> {
    if (this.ending) return Promise.resolve(false);
    this.wake();
    this.#nextWrite ??= Promise.withResolvers();
    return this.#nextWrite.promise;
  }

  /** Throws `TaskError`, and counts nothing, past `limits.taskBytes`. */
  #spend(bytes: number, subject: string): void {
    const { taskBytes } = this.#server.limits;
    if (this.#usedBytes + bytes > taskBytes) {
      throw new TaskError(`${subject} larger than ${taskBytes} bytes (limits.taskBytes)`);
    }
    this.#usedBytes += bytes;
    this.#host.grow(bytes);
  }

  #cancelUnlisted(remotes: RemoteTask[]): void {
    if (!isGivenUp(this.record.task.status.state)) return;
    const listed = notesOf(this.record).remote?.tasks ?? [];
    for (const remote of remotes.filter(isUnfinished)) {
      if (!listed.some((other) => isSameRemoteTask(other, remote))) this.#host.onUnlisted(remote);
    }
  }

  #adopt(record: TaskRecord | undefined): void {
    if (!record) throw taskNotFound(this.taskId);
    this.record = record;
    if (this.#holdsLease()) this.lease = notesOf(record).lease!;
  }

  #holdsLease(): boolean {
    return notesOf(this.record).lease?.since === this.lease.since;
  }

  #mayRunAgain(): boolean {
    return !!this.#server.skillCatalog.get(this.skillName)?.retry;
  }
}
