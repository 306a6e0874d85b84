// Tells a client where to get a token for this server (RFC 9728), as MCP requires and `callcard login` uses.
import type { JsonObject } from "../lib/json.ts";

/** The OAuth provider whose tokens an `Auth` accepts. */
export interface AuthProvider {
  /** The provider's issuer URL. */
  issuer: string;
  /** The scopes that a client should ask for. */
  scopes?: string[];
  /** The audiences that are accepted. One that is this server's URL decides whether that is written with a final slash. */
  audiences?: string[];
  /** How the card names the provider. Without it, the card names only the scheme. */
  card?: { openIdConnectUrl: string } | { authorizationUrl: string; tokenUrl: string };
}

const NAME = "oauth-protected-resource";
const WELL_KNOWN = `/.well-known/${NAME}`;

/** The path of the resource whose metadata a URL asks for, or `undefined` if it asks for something else. */
export function describedPath(url: string): string | undefined {
  if (!url.includes(NAME)) return undefined;
  const { pathname, search } = new URL(url);
  if (search === `?${NAME}`) return pathname;
  return pathname.includes(WELL_KNOWN) ? pathname.replace(WELL_KNOWN, "") : undefined;
}

/**
 * The URL that a 401 names. The standard one is at the host's root, which a handler that is mounted under a path never
 * sees. An agent gets every path under its own. An MCP handler may get only its own, so there a query asks for it.
 */
export function metadataUrl(resource: string, getsSubpaths: boolean): string {
  const isRoot = new URL(resource).pathname === "/";
  return getsSubpaths || isRoot ? resource.replace(/\/$/, "") + WELL_KNOWN : `${resource}?${NAME}`;
}

export function resourceMetadata({ issuer, scopes, audiences }: AuthProvider, resource: string): JsonObject {
  const bare = resource.replace(/\/$/, "");
  return {
    resource: audiences?.find((audience) => audience.replace(/\/$/, "") === bare) ?? bare,
    authorization_servers: [issuer],
    bearer_methods_supported: ["header"],
    ...(scopes?.length && { scopes_supported: scopes }),
  };
}
