import type { Job } from "../records/record.ts";

const MAX_POSTS = 256;
/** Lower, so that one slow receiver leaves room for the others. */
const MAX_POSTS_PER_ORIGIN = 64;
/** Deliveries beyond this many stay due in the store, where a sweep finds them. */
const MAX_WAITING_PER_ORIGIN = 10_000;

/** Caps the webhook posts that one process has in flight. A delivery that waits is only remembered, and holds nothing. */
export class PostSlots {
  readonly #leaseMs: number;
  /** With when each counts as free, since Workers can end a delivery without running its `finally`. */
  readonly #taken = new Map<Job, number>();
  /** By origin, then by task and webhook, in order of arrival. */
  readonly #waiting = new Map<string, Map<string, Job>>();

  constructor(leaseMs: number) {
    this.#leaseMs = leaseMs;
  }

  /** Takes a slot and says so, or else queues the job. */
  take(job: Job): boolean {
    const { id, origin } = job.hook!;
    if (this.#hasRoom(origin)) {
      this.#taken.set(job, Date.now() + this.#leaseMs);
      return true;
    }
    const queue = this.#waiting.get(origin) ?? new Map();
    if (queue.size < MAX_WAITING_PER_ORIGIN) queue.set(`${job.taskId} ${id}`, job);
    this.#waiting.set(origin, queue);
    return false;
  }

  /** Frees the job's slot, and gives the next job that it makes room for. Origins take turns. */
  free(job: Job): Job | undefined {
    this.#taken.delete(job);
    for (const [origin, queue] of this.#waiting) {
      if (!this.#hasRoom(origin)) continue;
      const [[key, next]] = queue;
      queue.delete(key);
      this.#waiting.delete(origin);
      if (queue.size) this.#waiting.set(origin, queue);
      return next;
    }
  }

  #hasRoom(origin: string): boolean {
    const now = Date.now();
    let own = 0;
    for (const [job, until] of this.#taken) {
      if (until < now) this.#taken.delete(job);
      else if (job.hook!.origin === origin) own++;
    }
    return this.#taken.size < MAX_POSTS && own < MAX_POSTS_PER_ORIGIN;
  }
}
