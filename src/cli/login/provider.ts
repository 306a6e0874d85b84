// Requests to the provider that a user signs in to. An error's message is only the reason, and is fit to show.
import type * as oauth from "oauth4webapi";
import type { Fetch } from "../../http/fetch.ts";
import { request } from "../../http/request.ts";
import { postAsClient, requestToken, type Token } from "../../http/token.ts";
import { CallcardError, type ErrorDetails } from "../../lib/errors.ts";
import { type JsonObject, textsOf, tryParse } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { withTimeout } from "../../lib/deadline.ts";
import type { Login, LoginClient } from "./login_file.ts";

/** The time for one request. */
export const REQUEST_MS = 15_000;

interface ProviderRequest {
  /** With neither of these it is a GET. */
  json?: object;
  form?: [client: LoginClient, fields: Record<string, string>];
  fetch?: Fetch;
  signal?: AbortSignal;
}

/**
 * Whether the provider is Microsoft Entra, by the path of its v2 endpoints, which is the same in every cloud and under a
 * company's own domain, or by a field of its metadata.
 */
export function isEntra({ token_endpoint, cloud_instance_name }: oauth.AuthorizationServer): boolean {
  return !!cloud_instance_name || /\/oauth2\/v2\.0\/token(\?|$)/.test(token_endpoint ?? "");
}

/** `cause` is the provider's own code, such as `invalid_grant`. */
function refused(why: string, details?: ErrorDetails, cause?: string): CallcardError {
  return new CallcardError("OAUTH_FAILED", why, { ...details, cause });
}

function inTime<T>(signal: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const timedOut = (): Error => refused(`it took more than ${REQUEST_MS}ms`, { retryable: true });
  return withTimeout({ ms: REQUEST_MS, signal, timedOut }, ({ signal }) => work(signal));
}

/** Gives the response's JSON, which is empty if it has none. */
export function askProvider(url: string, { json, form, fetch, signal }: ProviderRequest): Promise<JsonObject> {
  return inTime(signal, async (signal) => {
    if (form) return await postAsClient({ ...form[0], url, form: form[1], fetch, signal, fail: refused });
    const headers = { accept: "application/json", ...json && { "content-type": "application/json" } };
    const outgoing = { method: json ? "POST" : "GET", headers, body: json && JSON.stringify(json), fetch, signal };
    const reply = await request(url, { ...outgoing, fail: ({ why }) => refused(why) });
    const answer: JsonObject = Object(tryParse(await reply.text()));
    if (reply.ok) return answer;
    const said = textsOf([answer.error, answer.error_description]).join(": ");
    throw refused(`it answered HTTP ${reply.status}${said && ` ${quote(said)}`}`);
  });
}

export function grant(
  { tokenUrl: url, resource, ...client }: LoginClient & Pick<Login, "tokenUrl" | "resource">,
  form: Record<string, string>,
  signal?: AbortSignal,
): Promise<Token> {
  return inTime(
    signal,
    (signal) => requestToken({ ...client, url, form: { ...form, resource }, signal, fail: refused }),
  );
}

/**
 * The login with new tokens or, if the provider has ended it, marked as expired. No call's abort stops this, since the
 * old refresh token may be spent as soon as the request arrives.
 */
export async function refreshed(login: Login, refreshToken: string): Promise<Login> {
  try {
    const { renewAt, expiresAt, ...tokens } = await grant(login, {
      grant_type: "refresh_token",
      refresh_token: refreshToken,
    });
    return { ...login, ...tokens, renewAt, expiresAt, refreshToken: tokens.refreshToken ?? refreshToken };
  } catch (error) {
    const { status, retryable, cause, message } = error as CallcardError;
    // Any other refusal may come from a proxy, or be about the client, and pass (RFC 6749 §5.2).
    if (cause === "invalid_grant") return { ...login, refreshToken: undefined, renewAt: 0, expiresAt: 0 };
    throw refused(`${quote(login.issuer)} did not renew the login (${message})`, { status, retryable });
  }
}
