import { sleep } from "../../lib/deadline.ts";
import { type Backoff, backoffMs } from "../../lib/retry.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";

/** About 20 s in all, which is as long as a call that is polling waits out a restart. */
const TOOL_TRIES = 10;
const TOOL_BACKOFF: Backoff = { firstMs: 100, maxMs: 4000 };

function hasFailedPeer(toolkit: Toolkit): boolean {
  return toolkit.status().some(({ state }) => state === "failed" || state === "pending");
}

/** Waits a while for a missing tool, in case its peer was down when this instance started, as in a deploy of both. */
export async function waitForTool(toolkit: Toolkit, name: string, signal: AbortSignal): Promise<void> {
  for (let tries = 0; tries < TOOL_TRIES && !toolkit.get(name) && hasFailedPeer(toolkit); tries++) {
    await sleep(backoffMs(TOOL_BACKOFF, tries), signal);
    await toolkit.refresh({ failedOnly: true });
  }
}
