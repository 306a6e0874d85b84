import { isObject, tryParse } from "../../lib/json.ts";
import { clip } from "../../lib/quote.ts";
import { isRetryableStatus, retryAfterMs } from "../../lib/retry.ts";
import { readError, type WireError } from "../../protocol/dialects/calling/response.ts";
import { RemoteError, Transient } from "../errors.ts";
import type { AgentConfig } from "./agent_config.ts";

export function isHtml(body: string): boolean {
  return /^\s*</.test(body);
}

/** Quotes an agent's error and its details. Each is quoted alone, so that neither cuts the other short. */
export function quoteError(config: AgentConfig, { text, details }: WireError): string {
  return config.quote(text) + (details ? ` (details: ${config.quote(details)})` : "");
}

/** Throws for Cloudflare's error 1042, which would pass for an ordinary 404. */
export function checkNotSameZone(displayUrl: string, status: number, body: string): void {
  if (status !== 404 || !body.startsWith("error code: 1042")) return;
  const reason =
    `Cloudflare refused the request to ${displayUrl} (error 1042), because a Worker may not fetch another ` +
    `on its own zone; add the compatibility flag "global_fetch_strictly_public", or pass a service binding's as "fetch"`;
  throw new RemoteError("UNREACHABLE", reason, { status });
}

function credentialsFix({ agent, id, credentials }: AgentConfig): string {
  const { oauth, tokenCommand } = agent;
  const advice = credentials?.advice?.(agent, id);
  if (advice) return advice;
  if (tokenCommand) return `check that "tokenCommand" prints a token for this agent`;
  if (oauth && !oauth.tokenUrl) return 'pass "credentials": only the callcard command uses the token of a login';
  if (credentials && !credentials.advice) return `check "credentials", or "headers" or "oauth" in the agent's config`;
  return `check "headers" or "oauth" in the agent's config`;
}

/** The error for a failing HTTP status. `security` lists the credentials that the card asks for, if it is loaded. */
export function statusError(
  config: AgentConfig,
  displayUrl: string,
  { status, headers }: Response,
  body: string,
  security: string[] = [],
): RemoteError {
  const json = tryParse(body);
  const wireError = readError(json, true) ?? { text: isHtml(body) ? "" : body.trim() };
  const answered = wireError.text ? `HTTP ${status} ${quoteError(config, wireError)}` : `HTTP ${status}`;
  const waitMs = retryAfterMs(headers);
  const details = { status, retryAfterMs: waitMs, answered };
  const what = `${displayUrl} answered ${answered}`;
  if (status === 401 || status === 403) {
    const challenge = headers.get("www-authenticate");
    const asks = security.length
      ? `the card asks for ${clip([...new Set(security)].join(" or "), 300)}`
      : `it asks for ${challenge ? config.quote(challenge) : "credentials"}`;
    const reason = `${what}; ${asks}, so ${credentialsFix(config)}`;
    return new RemoteError(status === 401 ? "UNAUTHENTICATED" : "FORBIDDEN", reason, details);
  }
  if (status === 429 || status === 503) {
    // A proxy also says 503 when it loses an agent that has the request, and Varnish adds Retry-After to that page.
    // So only Retry-After, and for a 503 an error in JSON as well, proves that nothing ran.
    const hasJsonError = isObject(json) && isObject(json.error);
    const unsent = waitMs !== undefined && (status === 429 || hasJsonError);
    const when = waitMs ? `in ${Math.ceil(waitMs / 1000)} s` : "later";
    return new Transient("BUSY", `${what}; try again ${when}`, unsent, details);
  }
  return isRetryableStatus(status)
    ? new Transient("HTTP_ERROR", what, false, details)
    : new RemoteError("HTTP_ERROR", what, details);
}
