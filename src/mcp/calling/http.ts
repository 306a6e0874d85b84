// MCP over HTTP: the official transports, with our own requests beneath them.
import {
  type FetchLike,
  isJSONRPCRequest,
  type JSONRPCMessage,
  SdkError,
  SdkErrorCode,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { references } from "../../config/env.ts";
import type { McpHttpServer } from "../../config/mcp_server.ts";
import type { Failure } from "../../http/failure.ts";
import type { Fetch } from "../../http/fetch.ts";
import { type Reply, request } from "../../http/request.ts";
import type { Secrets } from "../../http/secrets.ts";
import { isEventStream } from "../../http/sse.ts";
import { httpUrl, withoutUserInfo } from "../../http/url.ts";
import { CallcardError, ConfigError } from "../../lib/errors.ts";
import { settlesWithin } from "../../lib/notifier.ts";
import { exactLines, exactResult } from "../exact_lines.ts";
import type { Connect, McpTransport } from "./client.ts";
import { explain, httpError, MAX_MESSAGE_BYTES, McpError, statusOf, tooLarge } from "./errors.ts";

/** How long to wait for a server to confirm the end of a session. */
const END_SESSION_MS = 1000;
/** The statuses on which the spec's section on backwards compatibility falls back on SSE. */
const NOT_STREAMABLE: unknown[] = [400, 404, 405];

/** One HTTP server, and what it takes to reach it. */
interface Endpoint {
  server: McpHttpServer;
  secrets: Secrets;
  fetch?: Fetch;
}

export function overHttp(endpoint: Endpoint): Connect {
  return async (open) => {
    await endpoint.secrets.load(endpoint.server.url);
    if (endpoint.server.type === "sse") return await open(new SseTransport(new Requests(endpoint)), "legacy");
    try {
      return await open(new StreamableTransport(new Requests(endpoint)), "auto").catch((error) => {
        // An older server may fail on the opening request of the new revision, where it should have refused it.
        const failedToNegotiate = error instanceof SdkError && error.code === SdkErrorCode.EraNegotiationFailed;
        if (!failedToNegotiate || error.cause instanceof CallcardError) throw error;
        return open(new StreamableTransport(new Requests(endpoint)), "legacy");
      });
    } catch (error) {
      if (!NOT_STREAMABLE.includes(statusOf(error))) throw error;
      return await open(new SseTransport(new Requests(endpoint)), "legacy").catch((later) => {
        // If the fallback gets an HTTP error too, the first error is the more useful one.
        throw explain(later).code === "MCP_HTTP_ERROR" ? error : later;
      });
    }
  };
}

/** The configured URL, expanded. Where the server repeats it, it is shown as it was configured. */
function urlOf({ server: { url: template }, secrets }: Endpoint): URL {
  const url = secrets.url(template, '"url"');
  if (!url) {
    const reason = httpUrl(withoutUserInfo(secrets.expand(template, '"url"')))
      ? 'its "url" holds a user name or password; send them in "headers" instead'
      : 'its "url" is not an HTTP URL';
    throw new ConfigError("INVALID_URL", reason);
  }
  if (references(template).length) secrets.inErrors.hide(url.href, 1, template);
  return url;
}

function redirected({ origin }: URL, status?: number): McpError {
  const reason = `it redirects to "${origin}"; if you trust that origin, use it in "url"`;
  return new McpError("MCP_REDIRECTED", reason, { status });
}

function disconnected(): McpError {
  return new McpError("MCP_DISCONNECTED", "the connection broke before it answered");
}

/** Throws for a response that the official transports must not act on, or of which their errors would tell too little. */
async function check(reply: Reply, { headers = {} }: McpHttpServer): Promise<void> {
  const { status, url, target, details } = reply;
  if (status === 401 || status === 403) {
    const fix = Object.keys(headers).length
      ? 'check the credentials in its "headers"'
      : 'give it credentials, as in "headers": { "Authorization": "Bearer ${TOKEN}" }';
    throw new McpError("MCP_UNAUTHORIZED", `it answered HTTP ${status}; ${fix}`, { status });
  }
  if (details.retryable && details.retryAfterMs !== undefined) throw httpError(await reply.text(), details);
  // The transports follow redirects within the origin themselves.
  if (target && target.origin !== url.origin) throw redirected(target, status);
}

function exactResponse(response: Response): Response {
  if (!response.ok || !response.body || !isEventStream(response.headers)) {
    return Object.assign(response, { json: async () => JSON.parse(exactResult(await response.text())) });
  }
  const linesOf = exactLines(exactResult, MAX_MESSAGE_BYTES, tooLarge);
  const encoder = new TextEncoder();
  const rewriter = new TransformStream<Uint8Array, Uint8Array>({
    transform: (chunk, controller) => controller.enqueue(encoder.encode(linesOf(chunk))),
  });
  return new Response(response.body.pipeThrough(rewriter), response);
}

/** The requests of one transport. Each has its URL and headers expanded anew, and none reaches another origin. */
class Requests {
  readonly url: URL;
  /** The official transports do not pass on every error. */
  lastFailure?: CallcardError;
  readonly #endpoint: Endpoint;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
    this.url = urlOf(endpoint);
  }

  readonly fetch: FetchLike = async (asked, init = {}) => {
    const { server, secrets, fetch } = this.#endpoint;
    let reply: Reply | undefined;
    const fail = ({ kind, why, details }: Failure): Error => {
      if (kind === "too-large") return this.lastFailure = tooLarge();
      if (kind === "sign-in") return new McpError("MCP_REDIRECTED", `${why}; check its "headers"`, details);
      return reply ? disconnected() : new McpError("MCP_UNREACHABLE", why, details);
    };
    try {
      await secrets.load(server.url, server.headers);
      const current = urlOf(this.#endpoint);
      const url = String(asked) === this.url.href ? current : new URL(asked);
      if (url.origin !== current.origin) throw redirected(url);
      const headers = { ...secrets.headers(server.headers), ...Object.fromEntries(new Headers(init.headers)) };
      // Workers refuse the other fields that `EventSource` sets.
      const outgoing = { method: init.method, body: init.body, signal: init.signal ?? undefined };
      reply = await request(url, { ...outgoing, headers, fetch, maxBytes: MAX_MESSAGE_BYTES, fail });
      await check(reply, server);
      return exactResponse(reply.toResponse());
    } catch (error) {
      reply?.close();
      if (error instanceof CallcardError) this.lastFailure = error;
      throw error;
    }
  };
}

class StreamableTransport extends StreamableHTTPClientTransport implements McpTransport {
  readonly #requests: Requests;

  constructor(requests: Requests) {
    super(requests.url, { fetch: requests.fetch });
    this.#requests = requests;
  }

  /** Fails a request whose stream has ended, which the official client would leave to time out. */
  override async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!isJSONRPCRequest(message)) return await super.send(message, options);
    this.#requests.lastFailure = undefined;
    const onRequestStreamEnd = (): void => {
      const data = this.#requests.lastFailure ?? disconnected();
      // The client ignores this if the request has had its answer.
      this.onmessage?.({ jsonrpc: "2.0", id: message.id, error: { code: -32000, message: data.message, data } });
    };
    await super.send(message, { ...options, onRequestStreamEnd });
  }

  async endSession(): Promise<void> {
    await settlesWithin(this.terminateSession(), END_SESSION_MS);
  }
}

class SseTransport extends SSEClientTransport implements McpTransport {
  failure?: CallcardError;

  constructor(requests: Requests) {
    super(requests.url, { fetch: requests.fetch });
    // The stream is the session. Left open, it would reconnect to a new one that nobody has initialized.
    this.onerror = (error) => {
      if (!(error instanceof SseError)) return;
      if (error.code === undefined) this.failure = requests.lastFailure ?? disconnected();
      // `EventSource` schedules its next try after it has reported the error.
      queueMicrotask(() => void this.close());
    };
  }
}
