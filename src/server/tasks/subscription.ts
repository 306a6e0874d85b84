import { Notifier } from "../../lib/notifier.ts";
import { sizeOf } from "../../lib/size.ts";
import { catchUpToLatest } from "../../protocol/catch_up.ts";
import type { SendResult, TaskUpdate } from "../../protocol/event.ts";
import { isSettled, isTerminal, isWaiting, type Task } from "../../protocol/task.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { Buffers, Transfer } from "../buffers.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { visibleTask } from "../records/steps.ts";
import { Refusal } from "../refusal.ts";
import { Feed, type FeedReader, type LoadTask } from "./feed.ts";
import type { Recovery } from "./recovery.ts";

/** A reader that is this many updates behind loses its queue, and later catches up in one step. */
const MAX_BACKLOG = 4096;
/** Short enough for a keep-alive to beat proxies' timeouts, and Bun's, which cuts a response that is idle for 10 s. */
const MAX_QUIET_MS = 5000;

/** A stream: its first event, and the updates to come, if any. */
export interface Stream {
  type: "stream";
  first: SendResult;
  subscription?: SubscriptionReader;
}

/** The side of a subscription that a response reads. */
export type SubscriptionReader = Pick<Subscription, "ended" | "take" | "next" | "close">;

interface FollowOptions {
  runtime: RequestContext | undefined;
  /** Follow the task through its questions, and not only to the end of its turn. */
  untilTerminal?: boolean;
  /** The caller whose `limits.subscriptionsPerCaller` it counts towards. A turn's own stream is bounded by its slot. */
  callerId?: string;
  /** Nobody else knows the task's id yet, so nothing can have been written since the record. */
  isNew?: boolean;
}

/** Opens subscriptions, on one feed for each task. */
export class Subscriptions {
  readonly #server: ServerContext;
  readonly #recovery: Recovery;
  readonly #feeds = new Map<string, Feed>();
  #failure: unknown;

  constructor(server: ServerContext, recovery: Recovery) {
    this.#server = server;
    this.#recovery = recovery;
  }

  /** The version of a task that its feed last read, if it has one. */
  known(taskId: string): TaskRecord | undefined {
    return this.#feeds.get(taskId)?.known;
  }

  /** Follows a task from `record` on, including whatever was written since it was read. */
  async follow(record: TaskRecord, { runtime, untilTerminal, callerId, isNew }: FollowOptions): Promise<Subscription> {
    const { id } = record.task;
    if (callerId !== undefined) this.#checkRoomFor(callerId);
    const feed = this.#feeds.get(id) ?? new Feed(this.#server, record, () => this.#feeds.delete(id));
    // A feed that has not heard of this version may have lost a notification.
    const mayHaveMissed = feed.readers.size ? feed.version < record.version : !isNew;
    const load: LoadTask = (known) => this.#recovery.load(id, runtime, known);
    const isLast = untilTerminal ? isTerminal : isSettled;
    const subscription = new Subscription(feed, record, { load, isLast, callerId, buffers: this.#server.buffers });
    this.#feeds.set(id, feed);
    if (this.#failure) subscription.fail(this.#failure);
    if (mayHaveMissed) await feed.read(load);
    return subscription;
  }

  /** Ends the open subscriptions with the error, and any that are opened later. */
  failAll(error: unknown): void {
    this.#failure = error;
    for (const { readers } of this.#feeds.values()) readers.forEach((reader) => reader.fail(error));
  }

  #checkRoomFor(callerId: string): void {
    const max = this.#server.limits.subscriptionsPerCaller;
    if (max === Infinity) return;
    let count = 0;
    for (const { readers } of this.#feeds.values()) {
      for (const reader of readers) if (reader.owner === callerId) count++;
    }
    if (count < max) return;
    throw new Refusal("BUSY", `You have ${max} subscriptions open (limits.subscriptionsPerCaller): close one first`);
  }
}

interface ReaderOptions {
  load: LoadTask;
  /** Whether an update to this state is the last that the reader gets. */
  isLast: typeof isSettled;
  callerId: string | undefined;
  buffers: Buffers;
}

/** All that a subscription keeps of its task. */
interface ReaderPlace {
  readonly feed: Feed;
  /** The task as far as it has been handed out. */
  seen: Task;
  /** The updates from there to `version`. Without them, the reader is given the difference. */
  queue: TaskUpdate[] | undefined;
  version: number;
  /** The size of the queue's updates, but for those that are about to be handed out. */
  queuedBytes: number;
}

/** One reader's place in a task's feed. What it keeps for a reader that is behind counts in the server's buffers. */
export class Subscription implements FeedReader, Transfer {
  /** The last update has been handed out. */
  ended = false;
  readonly owner: string | undefined;
  readonly #options: ReaderOptions;
  readonly #notifier = new Notifier();
  /** Gone once the subscription is closed or dropped. */
  #place: ReaderPlace | undefined;
  #isAwaited = false;
  #failure: unknown;

  constructor(feed: Feed, record: TaskRecord, options: ReaderOptions) {
    this.#options = options;
    this.owner = options.callerId;
    this.#place = { feed, seen: visibleTask(record.task), queue: [], version: record.version, queuedBytes: 0 };
    feed.readers.add(this);
    this.receive();
  }

  /** Hands out the updates that have arrived, without waiting. */
  take(): TaskUpdate[] {
    const place = this.#place;
    if (!place || place.version > place.feed.version) return [];
    const updates = place.queue ?? differenceOf(place.seen, place.feed.task);
    place.queue = [];
    place.queuedBytes = 0;
    place.seen = place.feed.task;
    this.#options.buffers.release(this);
    const last = updates.findIndex((update) => update.type === "status" && this.#options.isLast(update.status.state));
    if (last < 0) return updates;
    this.close();
    return updates.slice(0, last + 1);
  }

  /** Waits for updates. Gives none after a quiet spell, so that the caller can send a keep-alive. */
  async next(): Promise<TaskUpdate[]> {
    const quietUntil = Date.now() + MAX_QUIET_MS;
    while (!this.ended) {
      const updates = this.take();
      if (updates.length) return updates;
      const now = Date.now();
      const feed = this.#place?.feed;
      if (feed && now >= feed.readAt) await feed.read(this.#options.load);
      else if (!feed || this.#failure) throw this.#failure;
      else if (now >= quietUntil) break;
      else {
        this.#isAwaited = true;
        await this.#notifier.wait(Math.min(feed.readAt, quietUntil) - now);
        this.#isAwaited = false;
      }
    }
    return [];
  }

  receive(updates?: readonly TaskUpdate[]): void {
    const place = this.#place;
    if (place && place.feed.version > place.version) {
      const { feed, queue } = place;
      place.version = feed.version;
      if (!updates || !queue || queue.length > MAX_BACKLOG) place.queue = undefined;
      else for (const update of updates) queue.push(update);
      if (!this.#isAwaited) {
        place.queuedBytes = place.queue ? place.queuedBytes + sizeOf(updates) : 0;
        // A running task is counted among those. After that its readers may be all that keeps it, and they share it.
        const bytes = Math.max(place.queuedBytes, isSettled(feed.task.status.state) ? sizeOf(feed.task) : 0);
        this.#options.buffers.grow(this, Math.ceil(bytes / feed.readers.size));
      }
    }
    this.#notifier.notify();
  }

  /** Makes `next` throw, once what has arrived is handed out. */
  fail(error: unknown): void {
    this.#failure ??= error;
    this.#notifier.notify();
  }

  /** Makes `next` throw at once. The task goes on, and the reader can subscribe again. */
  drop(): void {
    const reason = "The stream's reader fell too far behind (limits.bufferBytes)";
    this.fail(new Refusal("STOPPED", `${reason}: get the task, or subscribe to it again`));
    this.#leave();
  }

  close(): void {
    this.ended = true;
    this.#leave();
    this.#notifier.notify();
  }

  #leave(): void {
    const feed = this.#place?.feed;
    this.#place = undefined;
    this.#options.buffers.release(this);
    feed?.readers.delete(this);
    if (!feed?.readers.size) feed?.close();
  }
}

function differenceOf(seen: Task, now: Task): TaskUpdate[] {
  const isWhole = now.status.state === "completed" || isWaiting(now.status.state);
  return catchUpToLatest(seen, now)
    .map((update) => isWhole && update.type === "artifact" ? { ...update, lastChunk: true } : update);
}
