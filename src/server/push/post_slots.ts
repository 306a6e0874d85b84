import { Notifier } from "../../lib/notifier.ts";

const MAX_POSTS = 256;
/** Lower, so that one slow receiver leaves room for the others. */
const MAX_POSTS_PER_ORIGIN = 64;

/** Room for some posts to one origin. */
interface Slot {
  origin: string;
  posts: number;
  /** When it counts as free, since Workers can end a delivery without running its `finally`. */
  until: number;
}

/** Caps the webhook posts that one process has in flight. */
export class PostSlots {
  readonly #leaseMs: number;
  readonly #taken = new Set<Slot>();
  /** By origin, in order of arrival. */
  readonly #waiting = new Map<string, Map<Slot, Notifier>>();

  /** A delivery waits for a slot, and then holds it, for at most `leaseMs`. */
  constructor(leaseMs: number) {
    this.#leaseMs = leaseMs;
  }

  /** Waits for room, and gives the function that frees it, or `undefined` if none came in time. */
  async take(origin: string, posts: number, onWait: () => void): Promise<(() => void) | undefined> {
    const slot: Slot = { origin, posts, until: Date.now() + this.#leaseMs };
    const notifier = new Notifier();
    const queue = this.#waiting.get(origin) ?? new Map();
    queue.set(slot, notifier);
    this.#waiting.set(origin, queue);
    this.#admit();
    if (!this.#taken.has(slot)) {
      onWait();
      await notifier.wait(this.#leaseMs);
    }
    this.#leaveQueue(slot);
    if (!this.#taken.has(slot)) return undefined;
    return () => {
      this.#taken.delete(slot);
      this.#admit();
    };
  }

  /** Ends every wait. */
  dismissWaiting(): void {
    for (const queue of this.#waiting.values()) queue.forEach((notifier) => notifier.notify());
    this.#waiting.clear();
  }

  #admit(): void {
    const now = Date.now();
    const byOrigin = new Map<string, number>();
    let total = 0;
    const count = ({ origin, posts }: Slot): void => {
      byOrigin.set(origin, (byOrigin.get(origin) ?? 0) + posts);
      total += posts;
    };
    for (const slot of this.#taken) {
      if (slot.until < now) this.#taken.delete(slot);
      else count(slot);
    }
    for (const [origin, queue] of this.#waiting) {
      for (const [slot, notifier] of queue) {
        if (total >= MAX_POSTS) return;
        if ((byOrigin.get(origin) ?? 0) >= MAX_POSTS_PER_ORIGIN) break;
        this.#leaveQueue(slot);
        if (slot.until < now) continue;
        slot.until = now + this.#leaseMs;
        this.#taken.add(slot);
        count(slot);
        notifier.notify();
      }
    }
  }

  #leaveQueue(slot: Slot): void {
    const queue = this.#waiting.get(slot.origin);
    queue?.delete(slot);
    if (queue?.size === 0) this.#waiting.delete(slot.origin);
  }
}
