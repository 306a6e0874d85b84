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
    for (let other, silentPolls = 0; (other = attempts.get(key)) && silentPolls < MAX_SILENT_POLLS;) {
      const { beats } = other;
      await sleep(POLL_MS, signal);
      if (other.outcome) return other.outcome();
      silentPolls = other === attempts.get(key) && other.beats === beats ? silentPolls + 1 : 0;
    }
    const own: Attempt<T> = { beats: 0 };
    const pulse = setInterval(() => own.beats++, BEAT_MS);
    attempts.set(key, own);
    try {
      const value = await withTimeout({ signal }, work);
      own.outcome = () => value;
      return value;
    } catch (error) {
      // One caller's deadline is no reason for the others to fail.
      if (!signal?.aborted) {
        own.outcome = () => {
          throw error;
        };
      }
      throw error;
    } finally {
      clearInterval(pulse);
      if (attempts.get(key) === own) attempts.delete(key);
    }
  };
}
