import {
  createLocalJWKSet,
  createRemoteJWKSet,
  customFetch,
  errors,
  type JWTPayload,
  jwtVerify,
  type JWTVerifyGetKey,
  type JWTVerifyOptions,
} from "jose";
import { messageOf } from "../lib/errors.ts";
import type { Fetch } from "../http/fetch.ts";
import { request, toResponse } from "../http/request.ts";
import { httpUrl, secureUrl, withoutQuery } from "../http/url.ts";
import { textOf } from "../lib/json.ts";
import type { Auth } from "../server/access.ts";
import type { AuthProvider } from "../server/protected_resource.ts";
import { withToken } from "../tool/caller.ts";
import { bearerToken } from "./bearer_auth.ts";
import { AuthError, optionsError } from "./errors.ts";
import { type PublicKeys, publicKeysOf } from "./keys.ts";

/** Whose tokens to accept. */
export interface JwtAuthOptions {
  /** The issuer's public keys, or the URL of its key set, which is fetched when first needed and kept ten minutes. */
  jwks: string | URL | PublicKeys;
  /** What a token's `iss` must be. */
  issuer: string;
  /** What a token's `aud` must hold. Of several, one is enough. */
  audience: string | string[];
  /** The claim that must hold the audience, in place of `aud`. Cognito's access tokens need `"client_id"`. */
  audienceClaim?: string;
  /**
   * Names the provider on the card: `"oidc"` for the issuer's OpenID Connect discovery document, or its OAuth endpoints.
   * An issuer that is a URL is always named in RFC 9728 metadata, unless this is `false`.
   */
  provider?: "oidc" | { authorizationUrl: string; tokenUrl: string } | false;
  /** The scopes that a client is told to ask for when its user signs in. They are not checked. */
  loginScopes?: string[];
  /** Fetches the key set, in place of the runtime's `fetch`. */
  fetch?: Fetch;
}

const CLOCK_TOLERANCE_SECONDS = 30;
/** Failures to find a key that the token is to blame for. */
const TOKEN_FAULTS = [errors.JWKSNoMatchingKey, errors.JWKSMultipleMatchingKeys, errors.JOSENotSupported];

const invalid = (problem: string): Error => optionsError("JWT checks", problem);

function remoteKeys(jwks: string | URL, fetch?: Fetch): JWTVerifyGetKey {
  if (!URL.canParse(jwks)) {
    throw invalid('"jwks" is text but not a URL; give the URL of the key set, or parse its JSON');
  }
  // Whoever can change the keys on their way can be any caller.
  const url = secureUrl(jwks);
  if (!url) throw invalid('"jwks" must be an https URL (or http to a private host), with no user name or password');
  return createRemoteJWKSet(url, {
    [customFetch]: async (href, { headers, signal }) =>
      toResponse(await request(href, { headers, signal, fetch, fail: ({ why }) => new Error(why) })),
  });
}

/** Finds a token's key, throwing an `AuthError` when it is the key set that has failed and not the token. */
function keyFinder({ jwks, fetch }: JwtAuthOptions): JWTVerifyGetKey {
  const isRemote = typeof jwks === "string" || jwks instanceof URL;
  const find = isRemote
    ? remoteKeys(jwks, fetch)
    : createLocalJWKSet({ keys: publicKeysOf(jwks, "set up JWT checks") });
  const source = isRemote ? `at ${JSON.stringify(withoutQuery(String(jwks)))}` : "that were given";
  return async (header, token) => {
    try {
      return await find(header, token);
    } catch (error) {
      if (TOKEN_FAULTS.some((fault) => error instanceof fault)) throw error;
      const problem = `the keys ${source} could not be loaded (${messageOf(error)}); check "jwks" and the issuer`;
      throw new AuthError("JWKS_UNAVAILABLE", `Cannot check a token: ${problem}`);
    }
  };
}

/** The claims of a good token. Throws only if the keys cannot be had. */
async function claimsOf(token: string, key: JWTVerifyGetKey, rules: JWTVerifyOptions): Promise<JWTPayload | undefined> {
  try {
    return (await jwtVerify(token, key, rules)).payload;
  } catch (error) {
    if (error instanceof AuthError) throw error;
    // A token with no `kid` may be from any key of its kind.
    if (error instanceof errors.JWKSMultipleMatchingKeys) {
      for await (const candidate of error) {
        const claims = await claimsOf(token, () => candidate, rules);
        if (claims) return claims;
      }
    }
    return undefined;
  }
}

function providerOf({ issuer, provider, loginScopes }: JwtAuthOptions, audiences: string[]): AuthProvider | undefined {
  if (provider === false || (!provider && !httpUrl(issuer))) return undefined;
  if (!httpUrl(issuer)) throw invalid('"provider" needs an "issuer" that is a URL');
  const named = { issuer, audiences, scopes: loginScopes && [loginScopes].flat() };
  if (!provider) return named;
  if (provider === "oidc") {
    return { ...named, card: { openIdConnectUrl: `${issuer.replace(/\/$/, "")}/.well-known/openid-configuration` } };
  }
  const { authorizationUrl, tokenUrl } = provider;
  if (httpUrl(authorizationUrl) && httpUrl(tokenUrl)) return { ...named, card: { authorizationUrl, tokenUrl } };
  throw invalid('"provider" must be "oidc", false, or an object with the URLs "authorizationUrl" and "tokenUrl"');
}

/**
 * Lets in the callers that send a JWT which the issuer signed for this audience and which has not expired. The caller's
 * id is the token's `sub`. While the issuer's keys cannot be fetched it throws, since the token may well be good.
 *
 * @example
 * ```ts
 * import { jwtAuth } from "@callcard/a2a/auth";
 *
 * // For the `auth` option of `serve` or `createHandler`.
 * const auth = jwtAuth({
 *   jwks: "https://login.example.com/.well-known/jwks.json",
 *   issuer: "https://login.example.com/",
 *   audience: "weather-agent",
 * });
 * console.log(await auth(new Request("http://localhost/"))); // undefined: there is no token
 * ```
 */
export function jwtAuth(options: JwtAuthOptions): Auth {
  const { issuer, audience, audienceClaim } = options;
  // `jose` skips a check whose value is undefined, as an unset variable's is.
  if (!textOf(issuer)) throw invalid(`"issuer" is missing; give the "iss" of the tokens to accept`);
  const audiences = [audience].flat();
  if (!audiences.length || !audiences.every(textOf)) {
    throw invalid(`"audience" is missing; give the "aud" of the tokens that are meant for this agent`);
  }
  if (!options.jwks) throw invalid(`"jwks" is missing; give the issuer's public keys or their URL`);
  const key = keyFinder(options);
  const rules = {
    issuer,
    audience: audienceClaim ? undefined : audiences,
    requiredClaims: ["exp"],
    clockTolerance: CLOCK_TOLERANCE_SECONDS,
  };
  const isForUs = (claims: JWTPayload): boolean =>
    !audienceClaim || [claims[audienceClaim]].flat().some((value) => audiences.includes(value as string));

  const auth: Auth = async (request) => {
    const token = bearerToken(request);
    const claims = token ? await claimsOf(token, key, rules) : undefined;
    const id = textOf(claims?.sub);
    return claims && id && isForUs(claims) ? withToken({ id, claims }, token) : undefined;
  };
  auth.scheme = { scheme: "Bearer", bearerFormat: "JWT" };
  auth.provider = providerOf(options, audiences);
  return auth;
}
