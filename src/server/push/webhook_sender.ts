import { settlesWithin } from "../../lib/notifier.ts";
import { CallcardError } from "../../lib/errors.ts";
import { backoffMs } from "../../lib/retry.ts";
import { type Fetch, globalFetch } from "../../http/fetch.ts";
import { writeNotification } from "../../protocol/dialects/serving/dialect.ts";
import type { StatusUpdate } from "../../protocol/event.ts";
import type { Task } from "../../protocol/task.ts";
import { sizeOf } from "../../lib/size.ts";
import type { TaskRecord } from "../../stores/store.ts";
import { sleep } from "../../lib/wait.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { updateWithRetry } from "../records/update_with_retry.ts";
import { changeOf, notesOf, type RecordChange } from "../records/record.ts";
import { type Hook, shift } from "../records/outbox.ts";
import { visibleTask } from "../records/steps.ts";
import { type Miss, post } from "./post.ts";
import { PostSlots } from "./post_slots.ts";
import type { Webhooks } from "./webhooks.ts";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 300_000;
/** With the pauses above, about 18 minutes. */
const MAX_MISSES = 14;
const POST_MS = 10_000;
/** How long deliveries may go on once the server's tasks have stopped. What is left stays in the store. */
const CLOSING_MS = 1000;
/** A dialect that posts the task with each progress note gets one larger than this without history and artifacts. */
const MAX_PROGRESS_TASK_BYTES = 65_536;

/** The work of posting one task's notices to its webhooks at one origin. */
interface Delivery {
  taskId: string;
  origin: string;
  /** How many posts it may have in flight: one for each webhook. */
  posts: number;
  /** The latest record seen, which spares reading the whole task. It is let go during a long wait. */
  known: TaskRecord | undefined;
}

/** Where a round left one webhook. */
type DeliveryState = Pick<Hook, "sending" | "misses"> & { pauseMs: number };

/** Delivers each webhook's notices in order, at least once. All its state is in the store, so any instance can go on. */
export class WebhookSender {
  readonly #server: ServerContext;
  readonly #webhooks: Webhooks;
  readonly #fetch: Fetch;
  readonly #deliveries = new Set<Promise<void>>();
  readonly #slots: PostSlots;
  /** When each delivery that is waiting for a slot gives up, by task and origin. */
  readonly #queuedUntil = new Map<string, number>();
  /** Made on first use, since Workers allow no `AbortController` while a handler is being built. */
  #stops: { pauses: AbortController; posts: AbortController } | undefined;

  constructor(server: ServerContext, webhooks: Webhooks) {
    const { push } = server.options;
    this.#server = server;
    this.#webhooks = webhooks;
    this.#slots = new PostSlots(server.limits.leaseMs);
    this.#fetch = (typeof push === "object" && push.fetch) || globalFetch;
  }

  get #stop(): { pauses: AbortController; posts: AbortController } {
    return this.#stops ??= { pauses: new AbortController(), posts: new AbortController() };
  }

  /** Starts delivering whatever is due in the record, without holding up its task. */
  deliverDue(record: TaskRecord, runtime?: RequestContext): void {
    const due = notesOf(record).hooks?.filter(isDue);
    if (!due?.length) return;
    const taskId = record.task.id;
    const origins = due.map(originOf);
    for (const origin of new Set(origins)) {
      const posts = origins.filter((other) => other === origin).length;
      const delivering = this.#deliver({ taskId, origin, posts, known: record })
        .catch((error) => {
          // Closing ends a delivery's pause by aborting it, which is no failure.
          if (!this.#stop.pauses.signal.aborted) this.#server.report(error, taskId);
        })
        .finally(() => this.#deliveries.delete(delivering));
      this.#deliveries.add(delivering);
      runtime?.waitUntil?.(delivering);
    }
  }

  async close(): Promise<void> {
    const all = Promise.all(this.#deliveries);
    this.#stop.pauses.abort();
    await settlesWithin(all, CLOSING_MS);
    this.#stop.posts.abort();
    this.#slots.dismissWaiting();
    await all;
  }

  /** Makes rounds until every webhook that this delivery has touched is up to date, or is another's to deliver. */
  async #deliver(delivery: Delivery): Promise<void> {
    const dueAt = new Map<string, number>();
    do {
      const release = await this.#takeSlot(delivery);
      // The notices stay due in the store, where a later sweep finds them.
      if (!release) return;
      for (const [hookId, at] of dueAt) if (at <= Date.now()) dueAt.delete(hookId);
      const hooks = await this.#round(delivery).finally(release);
      for (const hook of hooks) if (hook.dueAt) dueAt.set(hook.config.id, hook.dueAt);
      const pause = dueAt.size && Math.min(...dueAt.values()) - Date.now();
      if (pause > 0) {
        delivery.known = undefined;
        await sleep(pause, this.#stop.pauses.signal);
      }
    } while (dueAt.size && !this.#stop.posts.signal.aborted);
  }

  /** Gives the function that frees the slot. Gives nothing if none came, or if another delivery is queued for this work. */
  async #takeSlot(delivery: Delivery): Promise<(() => void) | undefined> {
    const { taskId, origin, posts } = delivery;
    const key = `${origin} ${taskId}`;
    if ((this.#queuedUntil.get(key) ?? 0) > Date.now()) return undefined;
    this.#queuedUntil.set(key, Date.now() + this.#server.limits.leaseMs);
    const release = await this.#slots.take(origin, posts, () => delivery.known = undefined);
    this.#queuedUntil.delete(key);
    return release;
  }

  /** Takes the webhooks that are due, posts to them, and gives them as it left them. It costs two writes in all. */
  async #round(delivery: Delivery): Promise<Hook[]> {
    const { store, limits: { leaseMs } } = this.#server;
    const found = await store.get(delivery.taskId, delivery.known);
    if (!found) return [];
    const until = Date.now() + leaseMs;
    let taken: Hook[] = [];
    const { record, written } = await updateWithRetry(store, found, (current) => {
      const due = notesOf(current).hooks?.filter((hook) => isDue(hook) && originOf(hook) === delivery.origin) ?? [];
      taken = due.map((hook) => take(hook, until));
      return withHooks(current, taken);
    });
    if (!written) return [];

    const outcomes = new Map(
      await Promise.all(taken.map(async (hook) => [hook.config.id, await this.#send(hook, record.task)] as const)),
    );
    let settled: Hook[] = [];
    const last = await updateWithRetry(store, record, (current) => {
      const ours = notesOf(current).hooks?.filter((hook) => hook.dueAt === until && outcomes.has(hook.config.id));
      settled = ours?.map((hook) => settle(hook, outcomes.get(hook.config.id)!)) ?? [];
      return withHooks(current, settled);
    }).catch((error) => {
      if ((error as CallcardError).code !== "TASK_NOT_FOUND") throw error;
    });
    delivery.known = last?.record;
    return settled;
  }

  /** Posts until one must be tried again. No post starts that could outlast the lease. */
  async #send({ config, dialect, sending, misses }: Hook, task: Task): Promise<DeliveryState> {
    const { leaseMs } = this.#server.limits;
    const bounds = { ms: Math.min(POST_MS, leaseMs * 2 / 3), signal: this.#stop.posts.signal };
    let isLarge: boolean | undefined;
    const taskFor = ({ status }: StatusUpdate): Task => {
      isLarge ??= sizeOf(task) > MAX_PROGRESS_TASK_BYTES;
      // Posting all the output so far with each note would make a stream's cost quadratic.
      const isProgress = status.state === "working" && status.message;
      return isProgress && isLarge ? { id: task.id, contextId: task.contextId, status } : visibleTask(task);
    };
    const lastStart = Date.now() + leaseMs / 4;
    do {
      const [update, rest] = shift(sending, task);
      const notification = update &&
        writeNotification(dialect, update, update.type === "status" ? taskFor(update) : task);
      const miss: Miss | undefined = notification &&
        (this.#webhooks.mayCall(config.url)
          ? await post(this.#fetch, config, notification, bounds)
          : { reason: "it is not allowed" });
      if (miss?.pauseMs !== undefined && misses + 1 < MAX_MISSES) {
        const pauseMs = Math.min(
          Math.max(backoffMs({ firstMs: FIRST_PAUSE_MS }, misses), miss.pauseMs),
          LONGEST_PAUSE_MS,
        );
        return { sending, misses: misses + 1, pauseMs };
      }
      if (miss) {
        const message = `Cannot notify the webhook at ${new URL(config.url).origin}: ${miss.reason}`;
        this.#server.report(new CallcardError("PUSH_FAILED", message), task.id);
      }
      // A webhook that stayed down would otherwise get the same long wait for each notice in turn.
      sending = miss?.pauseMs === undefined ? rest : rest.slice(-1).filter((notice) => "status" in notice);
      misses = 0;
    } while (sending.length && Date.now() < lastStart);
    return { sending, misses, pauseMs: 0 };
  }
}

function isDue(hook: Hook): boolean {
  return hook.dueAt !== undefined && hook.dueAt <= Date.now();
}

function originOf({ config: { url } }: Hook): string {
  return URL.canParse(url) ? new URL(url).origin : "";
}

function take(hook: Hook, until: number): Hook {
  return hook.sending.length ? { ...hook, dueAt: until } : { ...hook, sending: hook.queued, queued: [], dueAt: until };
}

function settle({ dueAt: _, ...hook }: Hook, { sending, misses, pauseMs }: DeliveryState): Hook {
  const isBehind = sending.length > 0 || hook.queued.length > 0;
  return { ...hook, sending, misses, ...(isBehind && { dueAt: Date.now() + pauseMs }) };
}

function withHooks(record: TaskRecord, changed: Hook[]): RecordChange | undefined {
  if (!changed.length) return undefined;
  const hooks = notesOf(record).hooks?.map((old) => changed.find((hook) => hook.config.id === old.config.id) ?? old);
  return changeOf(record, [], { hooks });
}
