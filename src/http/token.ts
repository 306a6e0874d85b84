// How access tokens are asked for and kept.
import type { CallcardError, ErrorDetails } from "../lib/errors.ts";
import { type JsonObject, textOf, tryParse } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { sharedWork } from "../lib/shared_work.ts";
import { formEncode, Redactor } from "./redactor.ts";
import { type Outgoing, request } from "./request.ts";

export interface Token {
  accessToken: string;
  refreshToken?: string;
  /** The time from which a new one is fetched in its place. Without it, the token is kept until it is refused. */
  renewAt?: number;
  expiresAt?: number;
}

/** Gives an `Authorization` value. `refused` is one that just got a 401, and is not given again from the cache. */
export type TokenSource = (signal: AbortSignal, refused?: string) => Promise<string>;

const RENEW_EARLY_MS = 30_000;

/** The times of a token that lasts `lifeMs` from now, if that is known. */
export function lasting(lifeMs?: number): Pick<Token, "renewAt" | "expiresAt"> {
  if (lifeMs === undefined || Number.isNaN(lifeMs)) return {};
  const expiresAt = Date.now() + lifeMs;
  return { expiresAt, renewAt: expiresAt - Math.min(RENEW_EARLY_MS, lifeMs / 2) };
}

/** How long a JWT has left. `NaN` for any other token. */
export function jwtLifeMs(token: string): number {
  try {
    return JSON.parse(atob(token.split(".")[1].replace(/-/g, "+").replace(/_/g, "/"))).exp * 1000 - Date.now();
  } catch {
    return NaN;
  }
}

/** Caches one token. Calls that need a new one at the same moment share one request. */
export function cachedToken(fetchToken: (signal: AbortSignal, refused?: string) => Promise<Token>): TokenSource {
  let token: Token | undefined;
  const share = sharedWork<Token>();

  return async (signal, refused) => {
    if (`Bearer ${token?.accessToken}` === refused || (token?.renewAt ?? Infinity) <= Date.now()) token = undefined;
    const { accessToken } = token ?? await share(async () => token = await fetchToken(signal, refused), signal);
    return `Bearer ${accessToken}`;
  };
}

/** A request to an OAuth provider's token endpoint (RFC 6749), or to another that authenticates clients alike. */
export interface TokenRequest extends Pick<Outgoing, "fetch" | "signal" | "redactor"> {
  url: string | URL;
  /** The grant. A field whose value is `undefined` is left out. */
  form: Record<string, string | undefined>;
  clientId: string;
  /** A public client has none. */
  clientSecret?: string;
  /** "client_secret_post" sends the secret in the form. Otherwise it goes by HTTP Basic. */
  clientAuth?: string;
  /** Makes the error to throw. `why` is fit to show. `error` is the provider's own code, such as `invalid_grant`. */
  fail(why: string, details: ErrorDetails, error?: string): CallcardError;
}

/**
 * Posts a form as the client, and gives the JSON of a success. Follows no redirect. Hides the client's secret, and any
 * token or code in the form, in what the provider says. `lacks` says what is missing from JSON that is of no use.
 */
export async function postAsClient(asked: TokenRequest, lacks?: (json: JsonObject) => string): Promise<JsonObject> {
  const { url, form, clientId, clientSecret = "", clientAuth, fetch, signal, fail } = asked;
  const headers = { accept: "application/json", "content-type": "application/x-www-form-urlencoded" };
  const basic = btoa(`${formEncode(clientId)}:${formEncode(clientSecret)}`);
  const isBasic = clientSecret && clientAuth !== "client_secret_post";
  const client = isBasic ? {} : { client_id: clientId, client_secret: clientSecret || undefined };
  const fields = Object.entries({ ...form, ...client }).filter((field): field is [string, string] => !!field[1]);
  const redactor = new Redactor(asked.redactor);
  for (const secret of [clientSecret, basic]) redactor.hide(secret, 4);
  for (const [name, value] of fields) if (/(token|assertion|code|verifier)$/.test(name)) redactor.hide(value, 4);

  const reply = await request(url, {
    method: "POST",
    headers: isBasic ? { ...headers, authorization: `Basic ${basic}` } : headers,
    body: `${new URLSearchParams(fields)}`,
    fetch,
    signal,
    redactor,
    fail: ({ why, details }) => fail(why, { retryable: details.retryable }),
  });
  const json = Object(tryParse(await reply.text()));
  const missing = reply.ok && lacks?.(json);
  if (reply.ok && !missing) return json;
  const error = textOf(json.error);
  const said = [error, textOf(json.error_description)].filter(Boolean).join(": ");
  const answered = said ? ` ${quote(redactor.redact(said))}` : missing ? ` with no ${missing}` : "";
  const why = reply.redirect ? `it redirects to ${reply.redirect}` : `it answered HTTP ${reply.status}${answered}`;
  throw fail(why, reply.ok ? {} : reply.details, error);
}

/** A token of the other types does not work as a bearer's. */
function isBearer({ access_token, token_type }: JsonObject): boolean {
  return /^[ -~]+$/.test(textOf(access_token) ?? "") && !/^(dpop|mac|n_a)$/i.test(String(token_type));
}

export async function requestToken(asked: TokenRequest): Promise<Token> {
  const json = await postAsClient(asked, (json) => isBearer(json) ? "" : "bearer token");
  const times = lasting(Number(json.expires_in) * 1000 || undefined);
  return { accessToken: json.access_token as string, refreshToken: textOf(json.refresh_token), ...times };
}
