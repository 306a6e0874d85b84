// How `oauth4webapi` is to make its requests, and what its errors mean. Token exchange and the login share this.
import * as oauth from "oauth4webapi";
import { messageOf } from "../lib/errors.ts";
import { isObject, textOf, tryParse } from "../lib/json.ts";
import { quote } from "../lib/quote.ts";
import { readText } from "../http/body.ts";
import type { Fetch } from "../http/fetch.ts";
import { isPrivate } from "../http/host.ts";
import { describeNetworkError } from "../http/network_error.ts";
import { Redactor } from "../http/redactor.ts";
import { httpUrl } from "../http/url.ts";

const MAX_RESPONSE_BYTES = 2 ** 20;

/** The URL, if nobody on the internet could read or change what is sent there. */
export function secureUrl(text: unknown): URL | undefined {
  const url = httpUrl(String(text));
  return url && (url.protocol === "https:" || isPrivate(url.hostname)) ? url : undefined;
}

/**
 * Reads a response within a limit. An ID token is dropped: nothing here uses one, and the library would refuse the whole
 * response over one that it cannot match to an issuer.
 */
async function buffered(response: Response, signal: AbortSignal): Promise<Response> {
  const text = await readText(response, MAX_RESPONSE_BYTES, { signal });
  if (text === undefined) throw new Error("its response is over 1 MiB");
  const json = tryParse(text);
  if (!isObject(json)) return new Response(text || null, response);
  return Response.json({ ...json, id_token: undefined }, { status: response.status });
}

/** Options for any request of the library's. It follows no redirect. Check the URL with `secureUrl` first. */
export function requestOptions(fetch: Fetch, signal: AbortSignal): oauth.HttpRequestOptions<string, unknown> {
  return {
    [oauth.allowInsecureRequests]: true,
    async [oauth.customFetch](url, { method, headers, body }): Promise<Response> {
      const text = body === undefined ? undefined : String(body);
      return await buffered(await fetch(url, { method, headers, body: text, redirect: "manual", signal }), signal);
    },
  };
}

/** Why a request to a provider failed. */
export interface OAuthFailure {
  /** The provider's own code, such as `invalid_grant`. */
  error?: string;
  /** Absent if the provider gave no response, or a successful one that is of no use. */
  status?: number;
  /** Fit to show. */
  why: string;
}

/** Describes what the library threw. Its errors hold whole responses, so none is ever passed on. */
export function oauthFailure(thrown: unknown, secrets: (string | undefined)[] = []): OAuthFailure {
  const redactor = new Redactor();
  for (const secret of secrets) redactor.hide(secret ?? "", 4);
  if (thrown instanceof oauth.ResponseBodyError || thrown instanceof oauth.AuthorizationResponseError) {
    const said = [thrown.error, textOf(thrown.error_description)].filter(Boolean).join(": ");
    const status = thrown instanceof oauth.ResponseBodyError ? thrown.status : undefined;
    return { error: thrown.error, status, why: `it answered ${quote(redactor.redact(said))}` };
  }
  const response = thrown instanceof oauth.WWWAuthenticateChallengeError ? thrown.response : Object(thrown).cause;
  if (response instanceof Response && !response.ok) {
    return { status: response.status, why: `it answered HTTP ${response.status}` };
  }
  const isUnusable = thrown instanceof oauth.OperationProcessingError ||
    thrown instanceof oauth.UnsupportedOperationError;
  if (isUnusable) return { why: `its response cannot be used: ${redactor.redact(messageOf(thrown))}` };
  return { why: `the request failed: ${describeNetworkError(thrown, redactor)}` };
}

/** A public client has no secret. Every provider must take a secret by HTTP Basic, but some take it only in the form. */
export function clientAuthentication(secret?: string, method?: string): oauth.ClientAuth {
  if (!secret) return oauth.None();
  return method === "client_secret_post" ? oauth.ClientSecretPost(secret) : oauth.ClientSecretBasic(secret);
}
