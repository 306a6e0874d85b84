import { Notifier } from "../../lib/notifier.ts";
import { catchUpToLatest } from "../../protocol/catch_up.ts";
import type { SendResult, TaskUpdate } from "../../protocol/event.ts";
import { isSettled, isTerminal, isWaiting, type Task } from "../../protocol/task.ts";
import type { TaskRecord } from "../../stores/store.ts";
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
    const subscription = new Subscription(feed, record, load, untilTerminal ? isTerminal : isSettled, callerId);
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
      for (const reader of readers) if (reader.callerId === callerId) count++;
    }
    if (count < max) return;
    throw new Refusal("BUSY", `You have ${max} subscriptions open (limits.subscriptionsPerCaller): close one first`);
  }
}

/** One reader's place in a task's feed. */
export class Subscription implements FeedReader {
  /** The last update has been handed out. */
  ended = false;
  readonly callerId: string | undefined;
  readonly #feed: Feed;
  readonly #load: LoadTask;
  readonly #isLast: typeof isSettled;
  readonly #notifier = new Notifier();
  /** The task as far as it has been handed out. */
  #seen: Task;
  /** The updates from there to `#version`. Without them, the reader is given the difference. */
  #queue: TaskUpdate[] | undefined = [];
  #version: number;
  #failure: unknown;

  constructor(feed: Feed, record: TaskRecord, load: LoadTask, isLast: typeof isSettled, callerId: string | undefined) {
    this.#feed = feed;
    this.#load = load;
    this.#isLast = isLast;
    this.callerId = callerId;
    this.#seen = visibleTask(record.task);
    this.#version = record.version;
    feed.readers.add(this);
    this.receive();
  }

  /** Hands out the updates that have arrived, without waiting. */
  take(): TaskUpdate[] {
    if (this.#version > this.#feed.version) return [];
    const updates = this.#queue ?? differenceOf(this.#seen, this.#feed.task);
    this.#queue = [];
    this.#seen = this.#feed.task;
    const last = updates.findIndex((update) => update.type === "status" && this.#isLast(update.status.state));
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
      const { readAt } = this.#feed;
      if (now >= readAt) await this.#feed.read(this.#load);
      else if (this.#failure) throw this.#failure;
      else if (now >= quietUntil) break;
      else await this.#notifier.wait(Math.min(readAt, quietUntil) - now);
    }
    return [];
  }

  receive(updates?: readonly TaskUpdate[]): void {
    const { version } = this.#feed;
    if (version > this.#version) {
      if (!updates || !this.#queue || this.#queue.length > MAX_BACKLOG) this.#queue = undefined;
      else for (const update of updates) this.#queue.push(update);
      this.#version = version;
    }
    this.#notifier.notify();
  }

  /** Makes `next` throw, once what has arrived is handed out. */
  fail(error: unknown): void {
    this.#failure ??= error;
    this.#notifier.notify();
  }

  close(): void {
    this.ended = true;
    this.#feed.readers.delete(this);
    if (!this.#feed.readers.size) this.#feed.close();
    this.#notifier.notify();
  }
}

function differenceOf(seen: Task, now: Task): TaskUpdate[] {
  const isWhole = now.status.state === "completed" || isWaiting(now.status.state);
  return catchUpToLatest(seen, now)
    .map((update) => isWhole && update.type === "artifact" ? { ...update, lastChunk: true } : update);
}
