import { MAX_DELAY_MS } from "./deadline.ts";

/**
 * Wakes one waiting loop. Notifying only resolves a promise, which is all that Workers let one request do to another:
 * the loop's timer, and whatever it does next, stay in its own request.
 */
export class Notifier {
  #wake: (() => void) | undefined;

  /** Resolves at the next `notify`. */
  notified(): Promise<void> {
    return new Promise((resolve) => this.#wake = resolve);
  }

  /** Resolves at the next `notify`, or after `ms`. */
  async wait(ms: number): Promise<void> {
    const notified = this.notified();
    const timer = setTimeout(() => this.notify(), Math.min(ms, MAX_DELAY_MS));
    await notified;
    clearTimeout(timer);
  }

  notify(): void {
    this.#wake?.();
    this.#wake = undefined;
  }
}

/** Waits for `work` to settle, but no longer than `ms`, and says whether it did. */
export async function settlesWithin(work: Promise<unknown>, ms: number): Promise<boolean> {
  const notifier = new Notifier();
  let settled = false;
  const onSettled = (): void => {
    settled = true;
    notifier.notify();
  };
  work.then(onSettled, onSettled);
  await notifier.wait(ms);
  return settled;
}
