// A connection may be lost without a word. Silence alone proves nothing, since a tool that blocks its server's one thread
// is just as silent, so nothing here gives up on a server for being slow.
import { sleep } from "../../lib/deadline.ts";
import { settlesWithin } from "../../lib/notifier.ts";

/** How long a server may say nothing before it is asked again. */
const QUIET_MS = 5000;
/** Longer than the 15 s between the official servers' keep-alives, which go on while one drains before a restart. */
const LOST_MS = 20_000;

/** Repeats a read that stays unanswered, beside the earlier tries, and gives the first answer. The others are aborted. */
export async function firstAnswer<T>(signal: AbortSignal, read: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const losers = new Set<AbortController>();
  const abortLosers = (): void => losers.forEach((controller) => controller.abort(signal.reason));
  let startAnother!: () => void;
  const answer = new Promise<T>((resolve, reject) => {
    let winner: AbortController | undefined;
    startAnother = () => {
      const controller = new AbortController();
      // A busy server may refuse a repeat, so only the first try decides a failure.
      const onFailure = losers.size === 0 ? reject : () => {};
      losers.add(controller);
      read(controller.signal).then((value) => {
        losers.delete(winner ??= controller);
        resolve(value);
      }, onFailure);
    };
  });
  signal.addEventListener("abort", abortLosers);
  try {
    for (let ms = QUIET_MS;; ms *= 2) {
      signal.throwIfAborted();
      startAnother();
      if (await settlesWithin(answer, ms)) return await answer;
    }
  } finally {
    signal.removeEventListener("abort", abortLosers);
    abortLosers();
  }
}

/**
 * Resolves once the server has long been silent and a check has failed too. Rejects when the signal aborts. `check` asks
 * for a sign of life, and rejects if what came shows that no answer to a call will.
 */
export async function untilLost(
  transport: { heardAt?: number },
  check: () => Promise<unknown>,
  signal: AbortSignal,
): Promise<void> {
  const startedAt = Date.now();
  const quietMs = (): number => Date.now() - Math.max(startedAt, transport.heardAt ?? 0);
  for (let hasFailed = false; !hasFailed || quietMs() < LOST_MS;) {
    // Checks thin out as a call goes on, since a Worker may make only so many requests.
    await sleep(hasFailed ? QUIET_MS : Math.max(QUIET_MS, (Date.now() - startedAt) / 4), signal);
    hasFailed = quietMs() >= QUIET_MS && await check().then(() => false, () => true);
  }
}
