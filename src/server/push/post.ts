import { discard } from "../../http/body.ts";
import type { Fetch } from "../../http/fetch.ts";
import type { PushConfig } from "../../protocol/operations.ts";
import { retryAfterMs } from "../../lib/retry.ts";
import { type TimeoutOptions, withTimeout } from "../../lib/with_timeout.ts";

/** Why a post did not get through. With `pauseMs` it is worth trying again, and no sooner. */
export interface Miss {
  reason: string;
  pauseMs?: number;
}

/** Posts one notification. Never rejects. */
export async function post(
  fetch: Fetch,
  { url, token, authentication: auth }: PushConfig,
  { contentType, body }: { contentType: string; body: string },
  bounds: Pick<TimeoutOptions, "ms" | "signal">,
): Promise<Miss | undefined> {
  const headers: Record<string, string> = { "content-type": contentType };
  // Receivers differ on which of the two they read, so both are sent.
  if (token) headers["x-a2a-notification-token"] = token;
  if (auth?.credentials) headers.authorization = `${auth.scheme} ${auth.credentials}`;
  try {
    const response = await withTimeout(
      { ...bounds, timedOut: () => new Error("Timed out") },
      ({ signal }) => fetch(url, { method: "POST", headers, body, redirect: "manual", signal }),
    );
    discard(response);
    if (response.ok) return undefined;
    const { status } = response;
    const isRetryable = status >= 500 || status === 408 || status === 429;
    return { reason: `it answered ${status}`, pauseMs: isRetryable ? retryAfterMs(response.headers) ?? 0 : undefined };
  } catch {
    // The runtime's error would quote the URL, whose path or query may be a secret.
    return { reason: "it could not be reached", pauseMs: 0 };
  }
}
