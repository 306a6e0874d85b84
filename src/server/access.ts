// Who may make a request. The A2A handler and the MCP handler share these rules.
import { isAddress, isLoopback } from "../http/host.ts";
import { isObject } from "../lib/json.ts";
import type { CardScheme } from "../protocol/dialects/serving/card.ts";
import { withToken } from "../tool/caller.ts";
import type { Caller } from "../tool/tool.ts";
import { invalidOption } from "./limits.ts";
import { type AuthProvider, describedPath, metadataUrl, resourceMetadata } from "./protected_resource.ts";
import { Refusal } from "./refusal.ts";

/** Finds out who sent a request, or refuses it by giving `undefined`. It must not read the body. */
export interface Auth {
  /** Checks one request. Behind `toNodeHandler`, `context.req` is the request as Node, Express or Fastify gave it. */
  (request: Request, context?: { req: unknown }): Caller | undefined | Promise<Caller | undefined>;
  /** What the card advertises: an HTTP scheme (Bearer by default), or a key in a header. */
  scheme?: { scheme: string; bearerFormat?: string } | { header: string };
  /** Where a client gets a token. It is served as RFC 9728 metadata, which a 401 names. */
  provider?: AuthProvider;
}

/** Who may call a handler. */
export interface AccessOptions {
  /** Identifies callers. Without it, a task's id is its only key. */
  auth?: Auth;
  /** The origins of web pages that may call, or `"*"` for all. Pages from any other origin get 403. */
  cors?: string[] | "*";
  /** The server's host names besides that of `a2a.url`, such as a local proxy's. Others may be DNS rebinding. */
  allowHosts?: string[];
  /** Whether `Forwarded` and `X-Forwarded-*` say where the request was sent. Set it only behind a proxy that sets them. */
  trustProxy?: boolean;
}

export type HeaderMap = Record<string, string>;

export class Access {
  readonly #auth: Auth | undefined;
  readonly #origins: Set<string>;
  readonly #trustProxy: boolean;
  readonly #ownHost: string | undefined;
  readonly #hostnames: Set<string>;
  /** The start of the last URL that passed `checkHost`, which spares the next from being parsed. */
  #checkedPrefix: string | undefined;

  /** `publicUrl` is the server's configured address, whose pages count as its own. */
  constructor({ auth, cors = [], allowHosts = [], trustProxy = false }: AccessOptions, publicUrl?: string) {
    if (auth !== undefined && typeof auth !== "function") throw invalidOption('"auth" must be a function');
    if (auth?.scheme !== undefined && auth.scheme !== null && !isScheme(auth.scheme)) {
      throw invalidOption('"auth.scheme" must be an object such as { scheme: "Bearer" } or { header: "X-API-Key" }');
    }
    if (auth?.provider && !URL.canParse(auth.provider.issuer)) {
      throw invalidOption('"auth.provider" must be an object such as { issuer: "https://login.example.com" }');
    }
    this.#auth = auth;
    this.#origins = new Set([cors].flat().map((origin) => origin === "*" ? origin : checkedOrigin(origin, "cors")));
    this.#trustProxy = trustProxy;
    this.#ownHost = publicUrl && new URL(publicUrl).host;
    const hosts = [allowHosts, this.#ownHost ?? []].flat();
    this.#hostnames = new Set(hosts.map((host) => host.toLowerCase().replace(/:\d+$/, "")));
  }

  /**
   * Throws if the URL's host may be anyone's. A page can point its own name at this server (DNS rebinding), and so pass
   * for the same origin.
   */
  checkHost(url: string): void {
    if (this.#checkedPrefix && url.startsWith(this.#checkedPrefix)) return;
    const { hostname = "", origin } = URL.canParse(url) ? new URL(url) : {};
    if (!isLoopback(hostname) && !isAddress(hostname) && !this.#hostnames.has(hostname)) {
      throw new Refusal("FORBIDDEN", 'This server does not answer to this host name: list it in "allowHosts"');
    }
    this.#checkedPrefix = `${origin}/`;
  }

  /** The origin that the caller sent the request to, followed by any prefix that a proxy took off its path. */
  addressOf(request: Request): string {
    const { protocol, host, origin } = new URL(request.url);
    if (!this.#trustProxy) return origin;
    const first = (name: string): string | undefined => request.headers.get(name)?.split(",")[0].trim();
    const forwarded = (name: string): string | undefined =>
      new RegExp(`(?:^|;)\\s*${name}="?([^;"]+)`, "i").exec(first("forwarded") ?? "")?.[1] ??
        first(`x-forwarded-${name}`);
    const scheme = forwarded("proto")?.toLowerCase() ?? protocol.slice(0, -1);
    const address = `${scheme}://${forwarded("host") ?? host}`;
    if (!/^https?:\/\/[\w.:[\]-]+$/.test(address) || !URL.canParse(address)) return origin;
    return new URL(address).origin + (/^(\/[\w.~%-]+)*/.exec(first("x-forwarded-prefix") ?? "")?.[0] ?? "");
  }

  /** The headers that let a listed page read the response. Throws if a page from elsewhere sent the request. */
  corsHeaders(request: Request): HeaderMap | undefined {
    const origin = request.headers.get("origin");
    if (origin === null) return undefined;
    if (this.#origins.has(origin) || this.#origins.has("*")) {
      return {
        "access-control-allow-origin": origin,
        "access-control-expose-headers":
          "a2a-extensions, x-a2a-extensions, mcp-session-id, retry-after, www-authenticate",
        vary: "Origin",
      };
    }
    // Only the host is compared, since a proxy that ends TLS changes the scheme.
    const host = URL.canParse(origin) && new URL(origin).host;
    if (host !== this.#ownHost && host !== new URL(this.addressOf(request)).host) {
      throw new Refusal("FORBIDDEN", 'Pages from this origin may not call the agent: its "cors" option must list it');
    }
    // Rebinding gives a page no credentials, and fails over https, since this server has no certificate for its name.
    if (!this.#auth && !origin.startsWith("https:")) this.checkHost(origin);
    return undefined;
  }

  /** Who sent the request, or `undefined` if the server has no `auth`. Rejects if it is refused. */
  async callerOf(request: Request, req?: unknown): Promise<Caller | undefined> {
    const auth = this.#auth;
    if (!auth) return undefined;
    const caller = await (req ? auth(request, { req }) : auth(request));
    if (!caller) {
      const scheme = this.scheme!;
      const wanted = "header" in scheme ? `the header "${scheme.header}"` : `"Authorization: ${scheme.scheme} …"`;
      throw new Refusal("UNAUTHENTICATED", `Missing or invalid credentials: send ${wanted}`);
    }
    // Callers without an id would all own each other's tasks.
    if (typeof caller.id !== "string" || !caller.id) {
      throw invalidOption('"auth" must give a caller with a string "id"');
    }
    // A token that an `auth` of the user's own gives as a plain property would be stored with the task.
    return Object.prototype.propertyIsEnumerable.call(caller, "token") ? withToken(caller, caller.token) : caller;
  }

  /** What the card advertises. */
  get scheme(): CardScheme | undefined {
    if (!this.#auth) return undefined;
    const scheme = this.#auth.scheme ?? { scheme: "Bearer" };
    const { card, scopes = [] } = this.#auth.provider ?? {};
    return card && "scheme" in scheme ? { ...scheme, signIn: { ...card, scopes } } : scheme;
  }

  /**
   * Answers a request for the RFC 9728 metadata, which any origin may read, and gives `undefined` for any other. An
   * agent passes a function that gives its public URL. Without one, the resource is the path that the request names.
   */
  metadata(request: Request, agentUrl?: () => string, mountPath = ""): Response | undefined {
    const provider = this.#auth?.provider;
    const path = provider && describedPath(request.url);
    if (!provider || path === undefined) return undefined;
    const anyOrigin = { "access-control-allow-origin": "*" };
    if (request.method === "OPTIONS") return preflight(request, anyOrigin, "GET");
    if (request.method !== "GET") return undefined;
    const resource = agentUrl?.() ?? this.addressOf(request) + mountPath + path;
    return Response.json(resourceMetadata(provider, resource), { headers: anyOrigin });
  }

  /** The value of `WWW-Authenticate` for a request that was refused. The other arguments are those of `metadata`. */
  challengeFor(request: Request, agentUrl?: () => string, mountPath = ""): string {
    const { scheme } = this;
    let kind = scheme && "header" in scheme ? `ApiKey header="${scheme.header}"` : `${scheme?.scheme} realm="agent"`;
    // This tells a client to renew its token, where a bare challenge has it sign in anew (RFC 6750, section 3.1).
    const hadToken = [kind, request.headers.get("authorization") ?? ""].every((text) => /^bearer +\S/i.test(text));
    if (hadToken) kind += ', error="invalid_token"';
    if (!this.#auth?.provider) return kind;
    const resource = agentUrl?.() ?? this.addressOf(request) + mountPath + new URL(request.url).pathname;
    return `${kind}, resource_metadata="${new URL(metadataUrl(resource, !!agentUrl)).href.replaceAll('"', "%22")}"`;
  }
}

/** The names go into `WWW-Authenticate`, so each must be an HTTP token (RFC 9110, section 5.6.2). */
function isScheme(given: unknown): boolean {
  if (!isObject(given)) return false;
  const name = "header" in given ? given.header : given.scheme;
  const isToken = typeof name === "string" && /^[\w!#$%&'*+.^`|~-]+$/.test(name);
  return isToken && (given.bearerFormat === undefined || typeof given.bearerFormat === "string");
}

/** The answer to an `OPTIONS` request. `cors` is what the real response would carry. */
export function preflight(request: Request, cors: HeaderMap | undefined, verbs: string): Response {
  const headers: HeaderMap = { allow: verbs };
  if (cors) {
    Object.assign(headers, cors, {
      "access-control-allow-methods": verbs,
      "access-control-allow-headers": request.headers.get("access-control-request-headers") ?? "",
      "access-control-max-age": "600",
      vary: "Origin, Access-Control-Request-Headers",
    });
  }
  return new Response(null, { status: 204, headers });
}

/** The origin of an entry in an option that lists origins. */
export function checkedOrigin(entry: string, option: string): string {
  const origin = typeof entry === "string" && /^[\w-]+:\/\/[^*]+$/.test(entry) && URL.canParse(entry) && new URL(entry);
  if (!origin) throw invalidOption(`"${option}" takes origins such as "https://app.example.com"`);
  return `${origin.protocol}//${origin.host}`;
}
