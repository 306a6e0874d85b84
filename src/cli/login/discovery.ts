// Finds the provider that an agent's users sign in to: from its 401 and RFC 9728, or else from its card.
import type * as oauth from "oauth4webapi";
import { connect } from "../../client/calls/connect.ts";
import type { Credentials, RemoteOptions } from "../../client/options.ts";
import { codeOf } from "../../client/errors.ts";
import type { Agent } from "../../config/agent.ts";
import { isPrivate } from "../../http/host.ts";
import { secureUrl } from "../../http/url.ts";
import { CallcardError, type ErrorDetails, messageOf } from "../../lib/errors.ts";
import { type JsonObject, textOf, textsOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import type { AgentCard } from "../../protocol/card.ts";
import { challengeParameter, type SignInScheme, signInSchemes } from "./credentials.ts";
import { askProvider, isEntra, REQUEST_MS } from "./provider.ts";

const OAUTH_METADATA = "/.well-known/oauth-authorization-server";
const OPENID_METADATA = "/.well-known/openid-configuration";
const RESOURCE_METADATA = "/.well-known/oauth-protected-resource";
const ENDPOINTS = ["authorization", "device_authorization", "token", "registration", "revocation"] as const;
/** How many folders above a card's sign-in URL are searched for the provider's metadata. */
const MAX_DEPTH = 4;

/** Where to sign in for an agent, and what to ask for. */
export interface FoundProvider {
  server: oauth.AuthorizationServer;
  /** Set if the provider has no metadata, so that `server.issuer` is only the origin of a URL on the card. */
  isUndescribed?: boolean;
  scopes: string[];
  /** The agent's URL as its own metadata gives it. */
  resource?: string;
  card?: AgentCard;
}

/** What an agent showed to a request without credentials. */
interface Encounter {
  url: URL;
  card?: AgentCard;
  challenge?: string;
}

interface Search extends Encounter {
  origins: string[];
  options: RemoteOptions;
  /** Why each address that was tried gave nothing. */
  misses: string[];
}

export function loginFailed(why: string, details?: ErrorDetails): CallcardError {
  return new CallcardError("LOGIN_FAILED", `Cannot log in: ${why}`, details);
}

/** Loads the card and reads a task that cannot exist, to be given the agent's 401. */
async function encounter(agent: Agent, options: RemoteOptions): Promise<Encounter> {
  let seen: Encounter | undefined;
  const credentials: Credentials = ({ request, card, refused }) => {
    if (card || !seen?.challenge) seen = { url: new URL(request.url), card, challenge: refused?.challenge };
    // A header, even a harmless one, makes the call fail now if the card names an origin that may not get the token.
    return refused || !card ? undefined : { accept: request.headers.accept };
  };
  try {
    const connection = await connect(agent, { ...options, credentials });
    await connection.getTask(crypto.randomUUID(), { signal: options.signal, timeout: REQUEST_MS });
  } catch (error) {
    const code = codeOf(error);
    if (code === "ORIGIN_NOT_ALLOWED" || code === "ABORTED") throw error;
    // Without the card, only a refusal can lead to a provider.
    if (!seen?.card && code !== "UNAUTHENTICATED" && code !== "FORBIDDEN") throw error;
  }
  return seen!;
}

function withoutSlash(text: string): string {
  return text.replace(/\/$/, "");
}

/** The URL, if it is safe to visit on a card's word. */
function checked(search: Search, text: string): URL {
  const url = secureUrl(text);
  if (!url) throw loginFailed(`the agent or its provider names ${quote(text)}, which is not an https URL`);
  if (!isPrivate(url.hostname) || isPrivate(search.url.hostname) || search.origins.includes(url.origin)) return url;
  const fix = `if you trust it, add "allowOrigins": [${quote(url.origin)}]`;
  throw loginFailed(`the agent or its provider names ${quote(url.origin)}, a private address; ${fix}`);
}

async function published(search: Search, address: string): Promise<JsonObject | undefined> {
  const { href } = checked(search, address);
  return await askProvider(href, search.options).catch((error) => {
    search.options.signal?.throwIfAborted();
    return void search.misses.push(`${quote(href)} (${messageOf(error)})`);
  });
}

/** The agent's RFC 9728 metadata. One that describes another resource would get this agent a token for that one. */
async function resourceMetadata(search: Search): Promise<JsonObject | undefined> {
  const { origin, pathname } = search.url;
  const named = challengeParameter(search.challenge, "resource_metadata");
  const usual = new Set([origin + RESOURCE_METADATA + withoutSlash(pathname), origin + RESOURCE_METADATA]);
  for (const address of named ? [named] : secureUrl(origin) ? usual : []) {
    const json = await published(search, address);
    const resource = textOf(json?.resource);
    if (!resource || !textsOf(json?.authorization_servers).length) continue;
    if (`${origin}${pathname}/`.startsWith(`${withoutSlash(resource)}/`) && resource.startsWith(origin)) return json;
    throw loginFailed(
      `the agent's metadata is for ${quote(resource)}, which is not where it is called; tell its owner`,
    );
  }
  return undefined;
}

/** A provider's metadata, which counts only at its issuer's own origin. */
async function serverAt(search: Search, address: string): Promise<oauth.AuthorizationServer | undefined> {
  const json = await published(search, address);
  if (!json) return undefined;
  if (secureUrl(json.issuer)?.origin === new URL(address).origin) return json as oauth.AuthorizationServer;
  search.misses.push(`${quote(address)} (${json.issuer ? "it is for another issuer" : "it names no issuer"})`);
  return undefined;
}

async function serverOf(search: Search, issuer: string): Promise<oauth.AuthorizationServer | undefined> {
  const { origin, pathname } = checked(search, issuer);
  const path = withoutSlash(pathname);
  for (const address of [origin + path + OPENID_METADATA, origin + OAUTH_METADATA + path]) {
    const server = await serverAt(search, address);
    // Entra names a tenant by its id, or as "{tenantid}", when it was asked by its domain or as "organizations".
    if (server && (withoutSlash(server.issuer) === withoutSlash(issuer) || isEntra(server))) return server;
    if (server) search.misses.push(`${quote(address)} (it is for another issuer)`);
  }
  return undefined;
}

/** The provider's own word is preferred to the card's, which could pair a real sign-in page with its own token URL. */
async function fromScheme(
  search: Search,
  scheme: SignInScheme,
): Promise<Pick<FoundProvider, "server" | "isUndescribed"> | undefined> {
  const { metadataUrl, authorizationUrl, deviceUrl, tokenUrl } = scheme;
  const described = metadataUrl && await serverAt(search, metadataUrl);
  if (described) return { server: described };
  const start = authorizationUrl ?? deviceUrl;
  if (!start || !tokenUrl) return undefined;
  const { origin, pathname } = checked(search, start);
  const folders = pathname.split("/").slice(0, -1).slice(0, MAX_DEPTH);
  for (let depth = 1; depth <= folders.length; depth++) {
    const server = await serverOf(search, origin + folders.slice(0, depth).join("/"));
    if (server?.authorization_endpoint === start || server?.device_authorization_endpoint === start) {
      return { server };
    }
  }
  const endpoints = { authorization_endpoint: authorizationUrl, device_authorization_endpoint: deviceUrl };
  return { server: { issuer: origin, ...endpoints, token_endpoint: tokenUrl }, isUndescribed: true };
}

async function providerOf(search: Search): Promise<FoundProvider | undefined> {
  const { card, challenge } = search;
  const schemes = signInSchemes(card);
  const metadata = await resourceMetadata(search);
  const [issuer] = textsOf(metadata?.authorization_servers);
  const server = issuer && await serverOf(search, issuer);
  const resource = textOf(metadata?.resource);
  if (server) {
    const named = challengeParameter(challenge, "scope")?.split(" ") ?? textsOf(metadata?.scopes_supported);
    return { server, resource, card, scopes: named.length ? named : schemes[0]?.scopes ?? [] };
  }
  for (const scheme of schemes.slice(0, 3)) {
    const found = await fromScheme(search, scheme);
    if (found) return { ...found, resource, card, scopes: scheme.scopes };
  }
  return undefined;
}

/** `origins` are those that the config names for the agent. Every endpoint of the result is safe to visit. */
export async function findProvider(agent: Agent, origins: string[], options: RemoteOptions): Promise<FoundProvider> {
  const search: Search = { ...await encounter(agent, options), origins, options, misses: [] };
  const found = await providerOf(search);
  if (!found?.server.token_endpoint) {
    const tried = search.misses.length ? ` (tried ${search.misses.slice(-4).join(", ")})` : "";
    const fix = 'if it takes a fixed token, use "headers"';
    throw loginFailed(`no provider was found from the agent's card or its 401${tried}; ${fix}`);
  }
  for (const name of ENDPOINTS) {
    const endpoint = found.server[`${name}_endpoint`];
    if (endpoint) checked(search, endpoint);
  }
  return found;
}
