import { messageOf } from "../lib/errors.ts";
import { retry, type RetryPolicy } from "../lib/retry.ts";
import { StoreError } from "./store.ts";

const MESSAGES = {
  STORE_UNAVAILABLE: "The task store is down, locked or too slow to answer: try again shortly",
  STORE_FULL: "The task store is full: its operator must free some space or shorten its retention",
  STORE_REFUSED: "The task store refused access: its operator must check its location, credentials and permissions",
  STORE_DAMAGED: "The task store is damaged or is not a database: its operator must restore it or choose another",
  STORE_CLOSED: "The task store has been closed: close it only after the server has stopped",
  STORE_FAILED: "The task store could not carry out the operation: its operator can find why in the error's cause",
};

type FailureCode = keyof typeof MESSAGES;

/** How to tell a database's kinds of failure by their code or message. The first match wins. */
export type FailurePatterns = Partial<Record<FailureCode, RegExp>>;

export function failureOf(patterns: FailurePatterns, text: string, thrown: unknown): StoreError {
  const [code = "STORE_FAILED"] = Object.entries(patterns).find(([, pattern]) => pattern.test(text)) ?? [];
  return storeFailure(code as FailureCode, thrown);
}

/** An error that is safe to show. Its cause keeps only the text of `thrown`, which may also carry the query's values. */
export function storeFailure(code: FailureCode, thrown?: unknown): StoreError {
  if (thrown instanceof StoreError) return thrown;
  return new StoreError(code, MESSAGES[code], thrown === undefined ? {} : { cause: new Error(messageOf(thrown)) });
}

/** Whether the store is down for now, so that the same call may work later. */
export function isOutage(error: unknown): boolean {
  return error instanceof StoreError && error.code === "STORE_UNAVAILABLE";
}

/**
 * Tries again while the store is down, as when a database restarts, until the time given. A write may have been stored
 * although it failed, so the next attempt must find that out and not make it twice.
 */
export function outagePolicy(until: number): RetryPolicy {
  return { firstMs: 25, maxMs: 1000, when: isOutage, until };
}

export function throughOutage<T>(waitMs: number, work: () => Promise<T>): Promise<T> {
  return retry(outagePolicy(Date.now() + waitMs), work);
}
