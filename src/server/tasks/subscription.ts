import { Notifier } from "../../lib/notifier.ts";
import { catchUpToLatest } from "../../protocol/catch_up.ts";
import type { SendResult, TaskUpdate } from "../../protocol/event.ts";
import { type Fold, foldFrom } from "../../protocol/fold.ts";
import { isSettled, isTerminal, isWaiting } from "../../protocol/task.ts";
import { isOutage } from "../../stores/failures.ts";
import type { TaskListener, TaskRecord } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import { taskNotFound } from "../records/record.ts";
import { isVisible, visibleTask } from "../records/steps.ts";

/** A reader that is this many updates behind loses its queue, and later catches up from the store in one step. */
const MAX_BACKLOG = 4096;
/** Short enough for a keep-alive to beat proxies' timeouts, and Bun's, which cuts a response that is idle for 10 s. */
const MAX_QUIET_MS = 5000;
/** The pause between reads while the store is down. */
const RETRY_MS = 250;

/** A stream: its first event, and the updates to come, if any. */
export interface Stream {
  type: "stream";
  first: SendResult;
  subscription?: SubscriptionReader;
}

/** The side of a subscription that a response reads. */
export type SubscriptionReader = Pick<Subscription, "ended" | "take" | "next" | "close">;

interface SubscriptionOptions {
  /** Follow the task through its questions, and not only to the end of its turn. */
  untilTerminal: boolean;
  /** Reads the record as it stands, with a lapsed lease dealt with. */
  load(): Promise<TaskRecord | undefined>;
  /** When any subscriber last read the task and found it at this version, or 0. */
  confirmedAt(version: number): number;
  /** Called when the subscription stops watching the store. */
  onRelease(): void;
}

/** One reader's view of a task's updates, from a known version on, wherever the task runs. */
export class Subscription {
  /** The last update has been handed out. */
  ended = false;
  readonly #server: ServerContext;
  readonly #options: SubscriptionOptions;
  readonly #seen: Fold;
  readonly #notifier = new Notifier();
  readonly #unwatch: () => void;
  #version: number;
  #queue: TaskUpdate[] = [];
  #behind = false;
  /** The earliest time for the read that catches up. */
  #retryAt = 0;
  #lastNewsAt = Date.now();
  #failure: unknown;
  /** The writes announced while the record is being read. Its version will show which of them are new. */
  #early: Parameters<TaskListener>[] | undefined;

  constructor(server: ServerContext, record: TaskRecord, options: SubscriptionOptions) {
    this.#server = server;
    this.#options = options;
    this.#seen = foldFrom(visibleTask(record.task));
    this.#version = record.version;
    this.#unwatch = server.store.watch(record.task.id, (version, updates) => this.#onWrite(version, updates));
  }

  /** Hands out the updates that have arrived, without waiting. */
  take(): TaskUpdate[] {
    const updates = this.#queue;
    this.#queue = [];
    const isLast = this.#options.untilTerminal ? isTerminal : isSettled;
    for (let index = 0; index < updates.length; index++) {
      const update = updates[index];
      this.#seen.apply(update);
      if (update.type === "status" && isLast(update.status.state)) {
        updates.length = index + 1;
        this.close();
      }
    }
    return updates;
  }

  /** Waits for updates. Gives none after a quiet spell, so that the caller can send a keep-alive. */
  async next(): Promise<TaskUpdate[]> {
    const quietUntil = Date.now() + MAX_QUIET_MS;
    while (!this.ended && !this.#queue.length) {
      const readAt = this.#behind ? this.#retryAt : this.#suspectAt();
      const now = Date.now();
      if (now >= readAt) await this.catchUp();
      else if (this.#failure) throw this.#failure;
      else if (now >= quietUntil) break;
      else await this.#notifier.wait(Math.min(readAt, quietUntil) - now);
    }
    return this.take();
  }

  /** Makes `next` throw, once what has arrived is handed out. */
  fail(error: unknown): void {
    this.#failure ??= error;
    this.#notifier.notify();
  }

  close(): void {
    this.ended = true;
    this.#release();
    this.#notifier.notify();
  }

  /** A live runner writes three times in each lease, so silence until then means a dead one or a lost notification. */
  #suspectAt(): number {
    return Math.max(this.#lastNewsAt, this.#options.confirmedAt(this.#version)) + this.#server.limits.leaseMs;
  }

  /** Also done when the task ends, since a reader can vanish without the runtime saying so. */
  #release(): void {
    this.#unwatch();
    this.#options.onRelease();
  }

  #onWrite(version: number | undefined, updates: readonly TaskUpdate[] | undefined): void {
    if (version !== undefined && version <= this.#version) return;
    this.#lastNewsAt = Date.now();
    if (updates?.some(endsTask)) this.#release();
    if (this.#early) {
      this.#early.push([version, updates]);
      return;
    }
    if (this.#queue.length > MAX_BACKLOG) {
      this.#queue = [];
      this.#behind = true;
    } else if (updates && version === this.#version + 1 && !this.#behind && !updates.some(startsOver)) {
      this.#version = version;
      for (const update of updates) if (isVisible(update)) this.#queue.push(update);
    } else this.#behind = true;
    this.#notifier.notify();
  }

  /**
   * Reads the task, and queues whatever the reader has not seen of it. If the store is down, `next` tries again, until
   * there has been no news for a lease.
   */
  async catchUp(): Promise<void> {
    try {
      await this.#read();
    } catch (error) {
      if (!isOutage(error) || Date.now() >= this.#suspectAt()) throw error;
      this.#behind = true;
      this.#retryAt = Date.now() + RETRY_MS;
    }
  }

  async #read(): Promise<void> {
    const early: Parameters<TaskListener>[] = [];
    this.#early = early;
    const record = await this.#options.load().finally(() => this.#early = undefined);
    if (!record) throw taskNotFound(this.#seen.task.id);
    this.#lastNewsAt = Date.now();
    if (this.#behind || record.version !== this.#version) this.#queueDifference(record);
    for (const [version, updates] of early) this.#onWrite(version, updates);
  }

  #queueDifference(record: TaskRecord): void {
    this.#behind = false;
    this.#version = record.version;
    const { state } = record.task.status;
    const isWhole = state === "completed" || isWaiting(state);
    this.#queue = catchUpToLatest(this.#seen.task, visibleTask(record.task))
      .map((update) => isWhole && update.type === "artifact" ? { ...update, lastChunk: true } : update);
  }
}

function endsTask(update: TaskUpdate): boolean {
  return update.type === "status" && isTerminal(update.status.state);
}

/** A rerun drops artifacts, which no update says, so the task has to be read. */
function startsOver(update: TaskUpdate): boolean {
  return update.type === "status" && update.status.state === "submitted";
}
