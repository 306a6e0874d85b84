import type { FetchLike } from "@modelcontextprotocol/client";
import { ConfigError } from "../../lib/errors.ts";
import { references } from "../../config/env.ts";
import type { McpHttpServer } from "../../config/mcp_server.ts";
import { retryAfterMs } from "../../lib/retry.ts";
import { discard } from "../../http/body.ts";
import { boundedResponse } from "../../http/bounded_body.ts";
import type { Fetch } from "../../http/fetch.ts";
import { classifyNetworkError, type NetworkFailure } from "../../http/network_error.ts";
import type { Secrets } from "../../http/secrets.ts";
import { isEventStream } from "../../http/sse.ts";
import { httpUrl, withoutUserInfo } from "../../http/url.ts";
import { MAX_MESSAGE_BYTES, McpError, tooLarge } from "./errors.ts";
import { exactResponse } from "./exact_numbers.ts";

const NOT_SECURE = "a secure connection could not be made; check its certificate";
const UNREACHABLE: Partial<Record<NetworkFailure, string>> = {
  denied: "Deno may not reach it; run it with --allow-net",
  refused: 'the connection was refused; start the server, or check its "url"',
  dns: 'its host name was not found; check its "url"',
  certificate: NOT_SECURE,
  tls: NOT_SECURE,
};

/** Makes the requests to one HTTP server. It expands the URL and headers for each, and reaches no other origin. */
export class McpEndpoint {
  readonly server: McpHttpServer;
  /** The wait that the latest failing response asked for. The official client's errors leave it out. */
  retryAfterMs?: number;
  readonly #secrets: Secrets;
  readonly #fetch: Fetch;

  constructor(server: McpHttpServer, secrets: Secrets, fetch: Fetch) {
    this.server = server;
    this.#secrets = secrets;
    this.#fetch = fetch;
  }

  /** The configured URL, expanded. Where the server repeats it, it is shown as it was configured. */
  url(): URL {
    const template = this.server.url;
    const url = this.#secrets.url(template, '"url"');
    if (!url) {
      const hasUserInfo = httpUrl(withoutUserInfo(this.#secrets.expand(template, '"url"')));
      const reason = hasUserInfo
        ? 'its "url" holds a user name or password; send them in "headers" instead'
        : 'its "url" is not an HTTP URL';
      throw new ConfigError("INVALID_URL", reason);
    }
    if (references(template).length) this.#secrets.inErrors.hide(url.href, 1, template);
    return url;
  }

  /**
   * The `fetch` for a transport that was made with `transportUrl`. `onFailure` is called with each error, since the
   * official transports do not pass all of them on.
   */
  fetchFor(transportUrl: URL, onFailure: (error: unknown) => void): FetchLike {
    const reportTooLarge = (): Error => {
      const error = tooLarge();
      onFailure(error);
      return error;
    };
    return async (requested, init = {}) => {
      try {
        const current = this.url();
        const url = String(requested) === transportUrl.href ? current : new URL(requested);
        if (url.origin !== current.origin) throw redirected(url);
        const response = await this.#send(url, init);
        const isStream = isEventStream(response.headers);
        const bounded = boundedResponse(response, {
          signal: init.signal ?? undefined,
          limit: { maxBytes: MAX_MESSAGE_BYTES, perEvent: isStream, tooLarge: reportTooLarge },
        });
        return exactResponse(bounded, isStream);
      } catch (error) {
        onFailure(error);
        throw error;
      }
    };
  }

  async #send(url: URL, init: RequestInit): Promise<Response> {
    const headers = new Headers(this.#secrets.headers(this.server.headers));
    new Headers(init.headers).forEach((value, name) => headers.set(name, value));
    // Workers refuse the other fields that `EventSource` sets.
    const { method, body, signal } = init;
    const fetch = this.#fetch;
    let response: Response;
    try {
      // The transports follow redirects within the origin themselves.
      response = await fetch(url.href, { method, body, signal, headers, redirect: "manual" });
    } catch (error) {
      throw signal?.aborted ? error : unreachable(error);
    }
    if (!response.ok) this.retryAfterMs = retryAfterMs(response.headers);
    const failure = this.#failureOf(response, url);
    if (!failure) return response;
    discard(response);
    throw failure;
  }

  /** The error for a response that the official transports must not act on. */
  #failureOf({ status, headers }: Response, url: URL): McpError | undefined {
    if (status === 401 || status === 403) return unauthorized(status, this.server);
    const location = headers.get("location");
    if (status < 300 || status >= 400 || location === null || !URL.canParse(location, url)) return undefined;
    const target = new URL(location, url);
    return target.origin === url.origin ? undefined : redirected(target, status);
  }
}

function redirected({ origin }: URL, status?: number): McpError {
  const reason = `it redirects to "${origin}"; if you trust that origin, use it in "url"`;
  return new McpError("MCP_REDIRECTED", reason, { status });
}

function unauthorized(status: number, { headers = {} }: McpHttpServer): McpError {
  const fix = Object.keys(headers).length
    ? 'check the credentials in its "headers"'
    : 'give it credentials, as in "headers": { "Authorization": "Bearer ${TOKEN}" }';
  return new McpError("MCP_UNAUTHORIZED", `it answered HTTP ${status}; ${fix}`, { status });
}

/** The runtime's own message holds the expanded URL, so it is not quoted. */
function unreachable(thrown: unknown): McpError {
  const reason = UNREACHABLE[classifyNetworkError(thrown)] ??
    'the connection failed; check that the server is running, and its "url"';
  return new McpError("MCP_UNREACHABLE", reason);
}
