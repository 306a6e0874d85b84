// When a failed request is worth repeating, and how long to wait first.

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
