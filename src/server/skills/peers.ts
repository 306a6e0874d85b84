import { sleep } from "../../lib/deadline.ts";
import { type Backoff, backoffMs } from "../../lib/retry.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;
/** About 20 s in all, which is as long as a call that is polling waits out a restart. */
const TOOL_TRIES = 10;
const TOOL_BACKOFF: Backoff = { firstMs: 100, maxMs: 4000 };

function hasFailedPeer(toolkit: Toolkit): boolean {
  return toolkit.status().some((source) => source.state === "failed");
}

/**
 * Tries the toolkit's failed peers again, with back-off. Tasks drive it, not a timer, so that it also works where
 * nothing runs between requests. The function gives the attempt, if it starts one.
 */
export function peerRetrier(toolkit: Toolkit, report: (error: unknown) => void): () => Promise<void> | undefined {
  let pause = FIRST_PAUSE_MS;
  let nextAt = 0;
  return () => {
    const now = Date.now();
    if (now < nextAt) return undefined;
    const anyFailed = hasFailedPeer(toolkit);
    nextAt = now + pause;
    pause = anyFailed ? Math.min(pause * 2, LONGEST_PAUSE_MS) : FIRST_PAUSE_MS;
    return anyFailed ? toolkit.refresh({ failedOnly: true }).catch(report) : undefined;
  };
}

/** Waits a while for a missing tool, in case its peer was down when this instance started, as in a deploy of both. */
export async function waitForTool(toolkit: Toolkit, name: string, signal: AbortSignal): Promise<void> {
  for (let tries = 0; tries < TOOL_TRIES && !toolkit.get(name) && hasFailedPeer(toolkit); tries++) {
    await sleep(backoffMs(TOOL_BACKOFF, tries), signal);
    await toolkit.refresh({ failedOnly: true });
  }
}
