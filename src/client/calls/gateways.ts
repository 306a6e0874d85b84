// Only the user can know what a gateway lets through. These failures suggest one, so their errors name the key to set.
import { CallcardError } from "../../lib/errors.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import { isRetryable } from "../errors.ts";
import type { CallContext } from "./call_context.ts";
import { QUIET_MS } from "./pace.ts";

/** For a request that was held open and gave nothing, if it ran out of our time or a gateway's. */
export function suggestPolling(error: unknown, { startedAt }: CallContext): void {
  if (!(error instanceof CallcardError)) return;
  const wasCut = error.retryable && error.sent !== false && Date.now() - startedAt >= QUIET_MS;
  if (!wasCut && error.code !== "TIMEOUT" && error.status !== 504) return;
  error.message += `; if a gateway holds back streams or long requests, set "follow": "poll" in the agent's config`;
}

/** For the first read of a task that the agent has just named, if it was refused in a way that time will not mend. */
export function suggestWaiting(error: unknown, { config }: CallContext): void {
  if (!(error instanceof CallcardError) || config.agent.follow === "wait") return;
  const wasAnswered = error instanceof ProtocolError || !!error.status;
  if (!wasAnswered || isRetryable(error)) return;
  error.message += `; if a gateway passes on only messages, set "follow": "wait" in the agent's config`;
}
