// Renews and revokes the tokens of a login, at the provider that gave them.
import * as oauth from "oauth4webapi";
import { clientAuthentication, oauthFailure, requestOptions } from "../../auth/oauth_requests.ts";
import { globalFetch } from "../../http/fetch.ts";
import { renewalTime } from "../../http/token_cache.ts";
import { CallcardError } from "../../lib/errors.ts";
import { quote } from "../../lib/quote.ts";
import type { Login, LoginClient, LoginTokens } from "./login_file.ts";

/** The time for one request to a provider. */
export const REQUEST_MS = 15_000;

export function tokensOf(answer: oauth.TokenEndpointResponse): LoginTokens {
  const lifeMs = answer.expires_in && answer.expires_in * 1000;
  return {
    accessToken: answer.access_token,
    refreshToken: answer.refresh_token,
    renewAt: lifeMs ? renewalTime(lifeMs) : undefined,
    expiresAt: lifeMs ? Date.now() + lifeMs : undefined,
  };
}

/** The two arguments with which the library identifies a client. */
export function clientArguments(client: LoginClient): [oauth.Client, oauth.ClientAuth] {
  return [{ client_id: client.clientId }, clientAuthentication(client.clientSecret, client.clientAuth)];
}

function serverOf({ issuer, tokenUrl, revocationUrl }: Login): oauth.AuthorizationServer {
  return { issuer, token_endpoint: tokenUrl, revocation_endpoint: revocationUrl };
}

/**
 * The login with new tokens or, if the provider has ended it, marked as expired. No call's abort stops this, since the
 * old refresh token may be spent as soon as the request arrives.
 */
export async function refreshed(login: Login, refreshToken: string): Promise<Login> {
  const server = serverOf(login);
  const [client, secret] = clientArguments(login);
  try {
    const response = await oauth.refreshTokenGrantRequest(server, client, secret, refreshToken, {
      ...requestOptions(globalFetch, AbortSignal.timeout(REQUEST_MS)),
      additionalParameters: login.resource ? { resource: login.resource } : {},
    });
    const tokens = tokensOf(await oauth.processRefreshTokenResponse(server, client, response));
    return { ...login, ...tokens, refreshToken: tokens.refreshToken ?? refreshToken };
  } catch (thrown) {
    const { error, status, why } = oauthFailure(thrown, [refreshToken, login.clientSecret]);
    // A 403 with no OAuth error in it may come from a proxy or a firewall, and says nothing about the login.
    const hasEnded = status === 400 || status === 401 || (status === 403 && error !== undefined);
    if (hasEnded) return { ...login, refreshToken: undefined, renewAt: 0, expiresAt: 0 };
    throw new CallcardError("OAUTH_FAILED", `${quote(login.issuer)} did not renew the login (${why})`, { status });
  }
}

/** Asks the provider to end a login. Gives the reason if it may not have. */
export async function revoke(login: Login): Promise<string | undefined> {
  if (!login.revocationUrl) return "it offers no way to";
  const token = login.refreshToken ?? login.accessToken;
  const options = requestOptions(globalFetch, AbortSignal.timeout(REQUEST_MS));
  try {
    const response = await oauth.revocationRequest(serverOf(login), ...clientArguments(login), token, options);
    return await oauth.processRevocationResponse(response);
  } catch (thrown) {
    return oauthFailure(thrown, [token, login.clientSecret]).why;
  }
}
