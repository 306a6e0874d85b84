// How often a task is read. Waits grow with the time already waited, so that an answer is never late by more than a
// sixth, and five minutes take about 40 reads: a Worker on the free plan may make 50 requests.
import { sleep } from "../../lib/deadline.ts";
import type { CallContext } from "./call_context.ts";

const SHARE_OF_WAITED = 1 / 6;
const FIRST_POLL_MS = 25;
/** Up to this, each wait is twice the one before. */
const STEADY_POLL_MS = 1000;
const LONGEST_WAIT_MS = 60_000;
/** The time that is kept for one last read before a call's timeout. */
const LAST_READ_MS = 2000;

/** A connection that says nothing for this long may have lost its other end, which sends no reset if it has no power. */
export const QUIET_MS = 10_000;

/** Waits for the next read: at least `leastMs`, unless the call would then end with no time for it. */
export function untilNextRead({ deadline }: CallContext, leastMs: number, waitedMs: number): Promise<void> {
  const ms = Math.min(Math.max(leastMs, waitedMs * SHARE_OF_WAITED), LONGEST_WAIT_MS);
  const spareMs = deadline.endsAt - LAST_READ_MS - Date.now();
  return sleep(spareMs > STEADY_POLL_MS ? Math.min(ms, spareMs) : ms, deadline.signal);
}

/** Gives a function that waits for the next poll of a task, for polling that starts now. */
export function pollPace(context: CallContext): () => Promise<void> {
  const { pollEvery } = context.config.agent;
  if (pollEvery !== undefined) return () => sleep(pollEvery, context.deadline.signal);
  const startedAt = Date.now();
  let polls = 0;
  return () => untilNextRead(context, Math.min(FIRST_POLL_MS * 2 ** polls++, STEADY_POLL_MS), Date.now() - startedAt);
}
