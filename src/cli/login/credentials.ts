// Gives every command the tokens that `callcard login` saved, or sees from a card or a 401 that it needs one.
import type { Credentials, CredentialsRequest, LoginCredentials } from "../../client/options.ts";
import type { Agent } from "../../config/agent.ts";
import type { Env } from "../../config/env.ts";
import { CallcardError, messageOf } from "../../lib/errors.ts";
import { fieldsOf, isObject, type JsonObject, listOf, textOf, textsOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { sharedWork } from "../../lib/shared_work.ts";
import type { AgentCard } from "../../protocol/card.ts";
import type { Cli } from "../context.ts";
import { type Login, loginKey, readLogins, updateLogin } from "./login_file.ts";

/** One of a card's schemes with which a person can sign in. */
export interface SignInScheme {
  /** Where the provider describes itself. */
  metadataUrl?: string;
  authorizationUrl?: string;
  deviceUrl?: string;
  tokenUrl?: string;
  /** The scopes that the card requires with this scheme. */
  scopes: string[];
}

/** One parameter of a `WWW-Authenticate` header. */
export function challengeParameter(challenge: string | undefined, name: string): string | undefined {
  const pattern = new RegExp(`[\\s,]${name}\\s*=\\s*(?:"([^"]*)"|([^\\s,]+))`, "i");
  const [, quoted, bare] = pattern.exec(challenge ?? "") ?? [];
  return quoted ?? bare;
}

function requiredScopes(card: JsonObject, name: string): string[] {
  const lists = listOf(card.securityRequirements ?? card.security).filter(isObject)
    .map((way) => Object(way.schemes ?? way)[name]);
  return lists.map((scopes) => textsOf(isObject(scopes) ? scopes.list : scopes)).find((list) => list.length) ?? [];
}

/** A scheme is flat (0.3), under a key that names its kind (1.0), or under `scheme.value` (the JS SDK's own form). */
export function signInSchemes(card: AgentCard | undefined): SignInScheme[] {
  const json = fieldsOf(card?.json);
  return Object.entries(isObject(json.securitySchemes) ? json.securitySchemes : {}).flatMap(([name, value]) => {
    const { oauth2SecurityScheme, openIdConnectSecurityScheme, scheme: wrapped } = fieldsOf(value);
    const scheme = fieldsOf(oauth2SecurityScheme ?? openIdConnectSecurityScheme ?? fieldsOf(wrapped).value ?? value);
    const flows = fieldsOf(scheme.flows);
    const code = fieldsOf(flows.authorizationCode);
    const device = fieldsOf(flows.deviceCode);
    const found = {
      metadataUrl: textOf(scheme.openIdConnectUrl) ?? textOf(scheme.oauth2MetadataUrl),
      authorizationUrl: textOf(code.authorizationUrl),
      deviceUrl: textOf(device.deviceAuthorizationUrl),
      tokenUrl: textOf(code.tokenUrl) ?? textOf(device.tokenUrl),
      scopes: requiredScopes(json, name),
    };
    return found.metadataUrl || found.tokenUrl ? [found] : [];
  });
}

/** The key that gives an entry an `Authorization` header of its own. A login never replaces that. */
export function ownCredential({ oauth, tokenCommand, headers = {} }: Agent): string | undefined {
  if (oauth?.tokenUrl) return "oauth";
  if (tokenCommand) return "tokenCommand";
  return Object.keys(headers).some((name) => name.toLowerCase() === "authorization") ? "headers" : undefined;
}

function offersLogin({ agent, card, refused }: CredentialsRequest): boolean {
  return !!agent.oauth || !!challengeParameter(refused?.challenge, "resource_metadata") ||
    signInSchemes(card).length > 0;
}

function isBefore(time = Infinity): boolean {
  return Date.now() < time;
}

/** Renews a login, unless another process has done so since `stale` was read. */
async function renew(cli: Cli, key: string, stale: Login): Promise<Login | undefined> {
  const { refreshed } = await import("./provider.ts");
  return await updateLogin(cli, key, (login) => {
    const isSame = login?.accessToken === stale.accessToken && login.expiresAt === stale.expiresAt;
    return isSame && login.refreshToken ? refreshed(login, login.refreshToken) : login;
  });
}

/** `commandFor` gives the command line that logs in to an entry. */
export function loginCredentials(cli: Cli, env: Env, commandFor: (id?: string) => string): Credentials {
  const share = sharedWork<Login | undefined>();
  let hasWarned = false;

  /** A damaged file stops only the agents that need it. */
  function savedLogin(key: string, isNeeded: boolean): Login | undefined {
    try {
      return readLogins(cli)[key];
    } catch (error) {
      if (isNeeded) throw error;
      if (!hasWarned) cli.stderr.warning(messageOf(error));
      hasWarned = true;
      return undefined;
    }
  }

  /** The login with a token that can be sent, or `undefined` if it has expired for good. */
  async function usable(key: string, login: Login, refusedHeader?: string): Promise<Login | undefined> {
    const isRefused = refusedHeader === `Bearer ${login.accessToken}`;
    if (!isRefused && isBefore(login.renewAt)) return login;
    const stillWorks = !isRefused && isBefore(login.expiresAt);
    if (!login.refreshToken) return stillWorks ? login : undefined;
    const renewal = share(() => renew(cli, key, login), undefined, key);
    const renewed = await renewal.catch((error) => stillWorks ? login : Promise.reject(error));
    return renewed && isBefore(renewed.expiresAt) ? renewed : undefined;
  }

  const credentials: LoginCredentials = async (asked) => {
    const { id, agent, card, request, refused } = asked;
    if (ownCredential(agent)) return undefined;
    // A public card is loaded without a login, so that there are tools whose results can say how to log in.
    const mayGoWithout = !card && !refused;
    const required = (why: string): undefined => {
      if (mayGoWithout) return undefined;
      throw new CallcardError("LOGIN_REQUIRED", `${why}; run: ${commandFor(id)}`);
    };
    const isNeeded = !mayGoWithout && (refused ? offersLogin(asked) : !!agent.oauth);
    const key = loginKey(agent, env);
    const saved = savedLogin(key, isNeeded);
    if (!saved) return isNeeded ? required("you are not logged in to it") : undefined;
    const login = await usable(key, saved, refused?.headers.authorization).catch((error) => {
      if (mayGoWithout) return undefined;
      if (error.code !== "OAUTH_FAILED" || error.retryable) throw error;
      throw new CallcardError(error.code, `${error.message}; if that goes on, run: ${commandFor(id)}`, error);
    });
    if (!login) return required("your login has expired");
    const { origin } = new URL(request.url);
    if (!login.origins.includes(origin)) return required(`your login was not made for ${quote(origin)}`);
    return { authorization: `Bearer ${login.accessToken}` };
  };
  credentials.advice = (agent, id) => hasLogin(cli, agent, env) ? `log in again with: ${commandFor(id)}` : undefined;
  return credentials;
}

/** Whether requests to an agent carry the token of a login. */
export function hasLogin(cli: Cli, agent: Agent, env: Env): boolean {
  try {
    return !ownCredential(agent) && loginKey(agent, env) in readLogins(cli);
  } catch {
    return false;
  }
}
