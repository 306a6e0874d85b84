import { isObject, textOf } from "../lib/json.ts";
import { LruMap } from "../lib/lru_map.ts";
import { quote } from "../lib/quote.ts";
import type { Fetch } from "../http/fetch.ts";
import { cachedToken, jwtLifeMs, lasting, requestToken, type Token, type TokenSource } from "../http/token.ts";
import { secureUrl, withoutQuery } from "../http/url.ts";
import type { Credentials } from "../client/options.ts";
import { AuthError, optionsError } from "./errors.ts";

/** What the token for one agent is to be good for. Give whichever your provider uses. */
export interface ExchangeTarget {
  /** The agent's name at the provider. */
  audience?: string;
  /** The agent's URL, as RFC 8707 asks for it. */
  resource?: string;
  /** The scopes to ask for, separated by spaces. Entra takes only this. */
  scope?: string;
  /** More fields for the token request, such as another `subject_token_type`. */
  params?: Record<string, string>;
}

/** Where to trade tokens, and for which agents. */
export interface TokenExchangeOptions {
  /** The provider's token endpoint. */
  tokenUrl: string;
  /** This service's id at the provider. */
  clientId: string;
  /** This service's secret. */
  clientSecret: string | undefined;
  /** The agents that get a token, by their key in the config or their `card` as written. Any other gets none. */
  agents: Record<string, ExchangeTarget>;
  /** `"entra"` for Microsoft Entra's on-behalf-of flow. `"rfc8693"` by default. */
  style?: "rfc8693" | "entra";
  /** How the secret is sent. By default, in the form for Entra and otherwise with HTTP Basic. */
  clientAuth?: "client_secret_basic" | "client_secret_post";
  /** Makes the token requests, in place of the runtime's `fetch`. */
  fetch?: Fetch;
}

const ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token";
/** For a token whose response does not say how long it lasts. */
const DEFAULT_LIFE_MS = 300_000;
const MAX_TOKENS = 2000;
/** The provider's ways of saying that only a new token from the user can help. */
const NEEDS_USER = ["invalid_grant", "invalid_token", "interaction_required", "consent_required"];

const GRANTS = {
  rfc8693: (token: string) => ({
    grant_type: "urn:ietf:params:oauth:grant-type:token-exchange",
    subject_token: token,
    subject_token_type: ACCESS_TOKEN,
    requested_token_type: ACCESS_TOKEN,
  }),
  entra: (token: string) => ({
    grant_type: "urn:ietf:params:oauth:grant-type:jwt-bearer",
    assertion: token,
    requested_token_use: "on_behalf_of",
  }),
};

function checkOptions({ tokenUrl, clientId, clientSecret, agents, style = "rfc8693" }: TokenExchangeOptions): void {
  const fail = (problem: string): never => {
    throw optionsError("token exchange", problem);
  };
  if (!secureUrl(tokenUrl)) fail('"tokenUrl" must be an https URL (or http to a private host), with no password');
  if (!textOf(clientId) || !textOf(clientSecret)) {
    fail('"clientId" or "clientSecret" is missing; if it comes from an environment variable, set that');
  }
  if (!Object.hasOwn(GRANTS, style)) fail('"style" must be "rfc8693" or "entra"');
  const targets = isObject(agents) ? Object.entries(agents) : [];
  if (!targets.length) {
    fail('"agents" is empty; name those that get a token, as in { billing: { audience: "billing" } }');
  }
  for (const [id, target] of targets) {
    if (!target?.audience && !target?.resource && !target?.scope) {
      fail(`agent ${quote(id)} needs an "audience", "resource" or "scope", so that its token is good for it alone`);
    }
  }
}

function callerTokenMissing(why: string): AuthError {
  return new AuthError("CALLER_TOKEN_MISSING", `${why}; the caller must send a message with a current token`);
}

async function exchange(
  options: TokenExchangeOptions,
  { params, ...target }: ExchangeTarget,
  callerToken: string,
  signal: AbortSignal,
): Promise<Token> {
  const { tokenUrl, style = "rfc8693", clientAuth = style === "entra" ? "client_secret_post" : undefined } = options;
  const where = quote(withoutQuery(tokenUrl));
  const token = await requestToken({
    ...options,
    url: tokenUrl,
    form: { ...GRANTS[style](callerToken), ...params, ...target },
    clientAuth,
    signal,
    fail(why, details, error = "") {
      const reason = `${where} gave no token for the caller's own (${why})`;
      // RFC 8693 has no code of its own for an expired token, so the token is asked too.
      if (NEEDS_USER.includes(error) || (error && jwtLifeMs(callerToken) <= 0)) return callerTokenMissing(reason);
      const fix = details.retryable ? "" : "; check the options of tokenExchange";
      return new AuthError("OAUTH_FAILED", reason + fix, details);
    },
  });
  if (token.accessToken === callerToken) {
    throw new AuthError("OAUTH_FAILED", `${where} gave back the caller's own token, which is never passed on`);
  }
  return { ...lasting(DEFAULT_LIFE_MS), ...token };
}

/**
 * Gives a `credentials` function that trades each caller's own token for one that is meant for the next agent. A request
 * with no caller gets no token. A caller with no token, as in a task that runs again, gets `CALLER_TOKEN_MISSING`.
 *
 * @example
 * ```ts
 * import { createToolkit } from "@callcard/a2a";
 * import { tokenExchange } from "@callcard/a2a/auth";
 *
 * const credentials = tokenExchange({
 *   tokenUrl: "https://login.example.com/token",
 *   clientId: "desk",
 *   clientSecret: "a-long-random-secret",
 *   agents: { billing: { audience: "billing-agent" } },
 * });
 * await using toolkit = await createToolkit({ credentials });
 * ```
 */
export function tokenExchange(options: TokenExchangeOptions): Credentials {
  checkOptions(options);
  const targets = new Map(Object.entries(options.agents));
  const sources = new LruMap<TokenSource>(MAX_TOKENS);

  return async ({ id, agent, caller, refused, signal }) => {
    const target = targets.get(id ?? agent.card) ?? targets.get(agent.card);
    if (!target || !caller) return undefined;
    const { token } = caller;
    if (!token) {
      throw callerTokenMissing("the caller's own token is needed to get one for this agent, and is not at hand");
    }
    // Two tokens of one caller may grant different things, so each is traded by itself.
    const key = JSON.stringify([target, caller.id, token]);
    const source = sources.get(key) ?? cachedToken((signal) => exchange(options, target, token, signal));
    sources.set(key, source);
    return { authorization: await source(signal, refused?.headers.authorization) };
  };
}
