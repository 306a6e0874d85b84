// Callers that need the same thing at the same moment share one attempt to get it. They share its outcome and never its
// promise: on Workers, a promise whose request has ended never settles, and its timers stop without a word.
import { sleep, withTimeout } from "./deadline.ts";

const POLL_MS = 10;
const BEAT_MS = 50;
/** Counted in polls and not in time, so that a busy process is not taken for a request that has ended. */
const MAX_SILENT_POLLS = 25;

interface Attempt<T> {
  /** Goes up for as long as the caller that does the work is alive. */
  beats: number;
  /** Returns or throws what the work did. */
  outcome?: () => T;
}

/** Runs `work`, unless another caller is at the same `key`. If that one is aborted or vanishes, a waiter takes over. */
export type SharedWork<T> = (work: () => Promise<T>, signal?: AbortSignal, key?: string) => Promise<T>;

export function sharedWork<T>(): SharedWork<T> {
  const attempts = new Map<string, Attempt<T>>();

  return async (work, signal, key = "") => {
    let attempt: Attempt<T> = { beats: 0 };
    for (let silentPolls = 0; attempts.has(key) && silentPolls < MAX_SILENT_POLLS;) {
      attempt = attempts.get(key)!;
      const { beats } = attempt;
      await sleep(POLL_MS, signal);
      if (attempt.outcome) return attempt.outcome();
      silentPolls = attempt.beats === beats ? silentPolls + 1 : 0;
    }
    // A waiter that takes over goes on with the same attempt, which the others are watching.
    attempt.beats++;
    const pulse = setInterval(() => attempt.beats++, BEAT_MS);
    attempts.set(key, attempt);
    try {
      const value = await withTimeout({ signal }, work);
      attempt.outcome = () => value;
      return value;
    } catch (error) {
      // One caller's deadline is no reason for the others to fail.
      if (!signal?.aborted) {
        attempt.outcome = () => {
          throw error;
        };
      }
      throw error;
    } finally {
      clearInterval(pulse);
      if (attempts.get(key) === attempt) attempts.delete(key);
    }
  };
}
