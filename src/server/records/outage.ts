import { sleep } from "../../lib/wait.ts";
import { type Backoff, backoffMs } from "../../lib/retry.ts";
import { isOutage } from "../../stores/failures.ts";

const BACKOFF: Backoff = { firstMs: 25, maxMs: 1000 };

/**
 * Runs a turn's reads and writes again while the store is down, as when a database restarts, until the time `giveUpAt`.
 * A write may have been stored although it failed, so `work` must find that out and not make it twice.
 */
export async function throughOutage<T>(giveUpAt: number, work: () => Promise<T>): Promise<T> {
  for (let retries = 0;; retries++) {
    try {
      return await work();
    } catch (error) {
      const pauseMs = backoffMs(BACKOFF, retries);
      if (!isOutage(error) || Date.now() + pauseMs >= giveUpAt) throw error;
      await sleep(pauseMs);
    }
  }
}
