import { type Backoff, retry } from "../../lib/retry.ts";
import { isOutage } from "../../stores/failures.ts";

const BACKOFF: Backoff = { firstMs: 25, maxMs: 1000 };

/**
 * Runs a turn's reads and writes again while the store is down, as when a database restarts, until the time `giveUpAt`.
 * A write may have been stored although it failed, so `work` must find that out and not make it twice.
 */
export function throughOutage<T>(giveUpAt: number, work: () => Promise<T>): Promise<T> {
  return retry({ ...BACKOFF, when: isOutage, until: giveUpAt }, work);
}
