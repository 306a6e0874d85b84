import { retry, type RetryPolicy } from "../../lib/retry.ts";
import { isOutage } from "../../stores/failures.ts";

/**
 * A turn's reads and writes are made again while the store is down, as when a database restarts, until the time given.
 * A write may have been stored although it failed, so the next attempt must find that out and not make it twice.
 */
export function outagePolicy(until: number): RetryPolicy {
  return { firstMs: 25, maxMs: 1000, when: isOutage, until };
}

export function throughOutage<T>(until: number, work: () => Promise<T>): Promise<T> {
  return retry(outagePolicy(until), work);
}
