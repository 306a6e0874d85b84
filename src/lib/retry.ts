// When failed work is worth repeating, and how long to wait first.
import { CallcardError } from "./errors.ts";
import { sleep } from "./deadline.ts";

/** How the waits between attempts grow. */
export interface Backoff {
  /** The wait after the first failure. It doubles after each further one. */
  firstMs: number;
  maxMs?: number;
  /** The largest fraction that is taken off a wait at random, so that clients do not all retry together. */
  jitter?: number;
}

/** The wait before the next attempt. `retries` is how many retries have been made so far. */
export function backoffMs({ firstMs, maxMs = Infinity, jitter = 0 }: Backoff, retries: number): number {
  return Math.min(firstMs * 2 ** retries, maxMs) * (1 - Math.random() * jitter);
}

/** Which failures are tried again, and for how long. Without `retries` and `until`, there is no end but `signal`. */
export interface RetryPolicy extends Backoff {
  /** Whether a failure is worth another attempt. By default, every one is. */
  when?(error: unknown): boolean;
  /** How many attempts may follow the first. */
  retries?: number;
  /** The time by which a wait must have ended. */
  until?: number;
  /** Ends a wait, with its reason. */
  signal?: AbortSignal;
}

/** The wait before trying again, which is at least what the server asked for. Throws `error` if the policy gives up. */
export function retryDelayMs(policy: RetryPolicy, error: unknown, retriesMade: number): number {
  const { when, retries = Infinity, until = Infinity } = policy;
  if (retriesMade >= retries || when?.(error) === false) throw error;
  const askedMs = error instanceof CallcardError ? error.retryAfterMs ?? 0 : 0;
  const delayMs = Math.max(backoffMs(policy, retriesMade), askedMs);
  if (Date.now() + delayMs >= until) throw error;
  return delayMs;
}

/** Repeats an attempt until it succeeds or the policy gives up, and then throws its last failure. */
export async function retry<T>(policy: RetryPolicy, attempt: () => Promise<T>): Promise<T> {
  for (let retriesMade = 0;; retriesMade++) {
    try {
      return await attempt();
    } catch (error) {
      await sleep(retryDelayMs(policy, error, retriesMade), policy.signal);
    }
  }
}

/** Whether the same request might get a better status later. */
export function isRetryableStatus(status: number): boolean {
  return status === 408 || status === 429 || status >= 500;
}

/** The wait that a response's `Retry-After` asks for, whether it gives seconds or a date. */
export function retryAfterMs(headers: Headers): number | undefined {
  const value = headers.get("retry-after");
  if (!value) return undefined;
  const seconds = Number(value);
  const ms = Number.isNaN(seconds) ? Date.parse(value) - Date.now() : seconds * 1000;
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}
