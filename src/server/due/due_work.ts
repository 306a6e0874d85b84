// Work that a stored task is owed after its writes: notifying its webhooks, and canceling its remote tasks. All of its
// state is in the record, so any instance can go on with it. Each job is taken, tried and settled in the same way.
import { sleep } from "../../lib/deadline.ts";
import { CallcardError } from "../../lib/errors.ts";
import { settlesWithin } from "../../lib/notifier.ts";
import { outsideRequest } from "../../platform/async_context.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { Caller } from "../../tool/tool.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { type Job, notesOf } from "../records/record.ts";
import type { RemoteTask } from "../records/remote_tasks.ts";
import { updateWithRetry } from "../records/update_with_retry.ts";
import { deliveriesOf } from "./delivery.ts";
import { PostSlots } from "./post_slots.ts";
import { cancelJob, cancelRemoteTask, postponed, tokenBrought } from "./remote_cancels.ts";

/** How long deliveries may go on once the server's tasks have stopped. What is left stays in the store. */
const CLOSING_MS = 1000;

type Subject = Pick<Job, "taskId" | "hook">;

export class DueWork {
  readonly #server: ServerContext;
  readonly #slots: PostSlots;
  readonly #pending = new Map<Promise<void>, Subject>();
  #stops: { pauses: AbortController; posts: AbortController } | undefined;

  constructor(server: ServerContext) {
    this.#server = server;
    this.#slots = new PostSlots(server.limits.leaseMs);
  }

  /** Made on first use, since Workers allow no `AbortController` while a handler is being built. */
  get #stop(): { pauses: AbortController; posts: AbortController } {
    return this.#stops ??= { pauses: new AbortController(), posts: new AbortController() };
  }

  /** Called by whoever changed the task's state or output. `live` is its own caller with a token, if one is at hand. */
  afterWrite(record: TaskRecord, runtime: RequestContext | undefined, live?: Caller): void {
    this.#deliver(record, runtime);
    if (notesOf(record).remote?.cancelAt === undefined) return;
    this.#start(cancelJob(this.#server, record.task.id, undefined, live), runtime, record);
  }

  /** Starts what is due in the record, unless another instance gets there first. */
  startDue(record: TaskRecord, runtime: RequestContext | undefined): void {
    this.#deliver(record, runtime);
    if (postponed(record)) this.#start(cancelJob(this.#server, record.task.id, postponed), runtime, record);
  }

  /** Called when a task's own caller asks about it. Their token serves the cancels that failed for lack of one. */
  retryWithToken(seen: TaskRecord, caller: Caller | undefined, runtime: RequestContext | undefined): void {
    const { remote } = notesOf(seen);
    if (!caller?.token || (!remote?.needsToken && remote?.cancelAt === undefined)) return;
    const job = cancelJob(this.#server, seen.task.id, tokenBrought, caller);
    // This very request may have found the task dead, and started a cancel with no token.
    const earlier = [...this.#pending].filter(([, { taskId, hook }]) => taskId === job.taskId && !hook);
    this.#inBackground(job, runtime, async () => {
      await Promise.all(earlier.map(([pending]) => pending));
      await this.#try(job);
    });
  }

  /** Cancels a remote task whose id came too late to be stored. */
  cancelUnlisted(taskId: string, remote: RemoteTask, caller: Caller | undefined, runtime?: RequestContext): void {
    this.#inBackground({ taskId }, runtime, () => cancelRemoteTask(this.#server, taskId, remote, { caller }));
  }

  async close(): Promise<void> {
    this.#stop.pauses.abort();
    const settled = (async () => {
      while (this.#pending.size) await Promise.all(this.#pending.keys());
    })();
    await settlesWithin(settled, CLOSING_MS);
    this.#stop.posts.abort();
    await settled;
  }

  #deliver(record: TaskRecord, runtime: RequestContext | undefined): void {
    if (!notesOf(record).hooks) return;
    for (const job of deliveriesOf(this.#server, record)) this.#start(job, runtime, record);
  }

  /** Runs the job in the background, again as often as it asks, and then whichever job has waited for its slot. */
  #start(job: Job, runtime: RequestContext | undefined, known?: TaskRecord): void {
    if (job.hook && (this.#stop.posts.signal.aborted || !this.#slots.take(job))) return;
    this.#inBackground(job, runtime, async () => {
      let againAt: number | undefined;
      try {
        known = await this.#try(job, known);
        againAt = known && job.againAt?.(known);
      } finally {
        const next = job.hook && this.#slots.free(job);
        if (next) this.#start(next, runtime);
      }
      if (againAt === undefined) return;
      while (Date.now() < againAt) {
        // A long pause should not hold the task in memory.
        known = undefined;
        await sleep(againAt - Date.now(), this.#stop.pauses.signal);
      }
      this.#start(job, runtime, known);
    });
  }

  /** Takes the job, tries it, and stores how it went. Gives the record that says so, unless the job was another's. */
  async #try(job: Job, known?: TaskRecord): Promise<TaskRecord | undefined> {
    const { store } = this.#server;
    const found = await store.get(job.taskId, known);
    if (!found) return undefined;
    const taken = job.take ? await updateWithRetry(store, found, job.take) : { record: found, written: true };
    if (!taken.written) return undefined;
    const settle = await job.attempt(taken.record, this.#stop.posts.signal);
    const { record, written } = await updateWithRetry(store, taken.record, settle);
    return written ? record : undefined;
  }

  /** The request that makes work due may be another caller's, so the work runs outside its async context. */
  #inBackground(job: Subject, runtime: RequestContext | undefined, work: () => Promise<unknown>): void {
    const working = new Promise((resolve) => outsideRequest(() => resolve(work())));
    const pending: Promise<void> = working.then(() => {}, (error) => {
      const isGone = error instanceof CallcardError && error.code === "TASK_NOT_FOUND";
      // Closing ends a pause by aborting it, which is no failure.
      if (!isGone && error !== this.#stop.pauses.signal.reason) this.#server.report(error, job.taskId);
    }).finally(() => this.#pending.delete(pending));
    this.#pending.set(pending, job);
    runtime?.waitUntil?.(pending);
  }
}
