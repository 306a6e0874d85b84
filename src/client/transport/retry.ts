import { sleep } from "../../lib/wait.ts";
import { type Backoff, backoffMs } from "../../lib/retry.ts";
import type { Deadline } from "./deadline.ts";
import { codeOf, Transient } from "../errors.ts";

const BACKOFF: Backoff = { firstMs: 50, jitter: 0.5 };

/** Whether a request that is safe to repeat might succeed next time. */
export function isRetryable(error: unknown): boolean {
  return error instanceof Transient || codeOf(error) === "INTERNAL_ERROR";
}

/** Whether the agent provably did not act on the request, and might next time. */
export function wasUnsent(error: unknown): boolean {
  return error instanceof Transient && error.unsent;
}

/** Repeats an attempt with back-off, while `allowed` says so and the wait would leave time for another. */
export async function retry<T>(
  deadline: Deadline,
  retries: number,
  allowed: (error: unknown) => boolean,
  attempt: () => Promise<T>,
): Promise<T> {
  for (let failures = 0;; failures++) {
    try {
      return await attempt();
    } catch (error) {
      if (failures >= retries || !allowed(error)) throw error;
      const askedMs = (error as Transient).retryAfterMs ?? 0;
      const waitMs = Math.max(backoffMs(BACKOFF, failures), askedMs);
      if (Date.now() + waitMs >= deadline.endsAt) throw error;
      deadline.check();
      await sleep(waitMs, deadline.signal);
    }
  }
}
