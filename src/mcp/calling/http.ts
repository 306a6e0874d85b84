// MCP over HTTP: the official transports, with our own requests beneath them.
import {
  type FetchLike,
  isInitializedNotification,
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
import { type Reply, request, toResponse } from "../../http/request.ts";
import type { Secrets } from "../../http/secrets.ts";
import { isEventStream } from "../../http/sse.ts";
import { httpUrl, withoutUserInfo } from "../../http/url.ts";
import { sleep } from "../../lib/deadline.ts";
import { CallcardError, ConfigError } from "../../lib/errors.ts";
import { settlesWithin } from "../../lib/notifier.ts";
import { isOnWorkers } from "../../platform/memory.ts";
import { exactLines, exactResult } from "../exact_lines.ts";
import type { Connect, McpTransport } from "./client.ts";
import {
  explain,
  failedAnswer,
  httpError,
  MAX_MESSAGE_BYTES,
  McpError,
  notUtf8,
  statusOf,
  tooLarge,
} from "./errors.ts";

/** How long to wait for a server to confirm the end of a session. */
const END_SESSION_MS = 1000;
const PING_MS = 4000;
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
    if (endpoint.server.type === "sse") return await open(new SseTransport(endpoint), "legacy");
    try {
      return await open(new StreamableTransport(endpoint), "auto").catch((error) => {
        // An older server may fail on the opening request of the new revision, where it should have refused it.
        const failedToNegotiate = error instanceof SdkError && error.code === SdkErrorCode.EraNegotiationFailed;
        if (!failedToNegotiate || error.cause instanceof CallcardError) throw error;
        return open(new StreamableTransport(endpoint), "legacy");
      });
    } catch (error) {
      if (!NOT_STREAMABLE.includes(statusOf(error))) throw error;
      return await open(new SseTransport(endpoint), "legacy").catch((later) => {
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

/** The requests of one transport. Each has its URL and headers expanded anew, and none reaches another origin. */
class Requests {
  readonly url: URL;
  /** The official transports do not pass on every error. */
  lastFailure?: CallcardError;
  hasStream = false;
  readonly #endpoint: Endpoint;
  readonly #onHeard: () => void;

  constructor(endpoint: Endpoint, onHeard: () => void) {
    this.#onHeard = onHeard;
    this.#endpoint = endpoint;
    this.url = urlOf(endpoint);
  }

  readonly fetch: FetchLike = async (asked, init = {}) => {
    const { server, secrets, fetch } = this.#endpoint;
    let reply: Reply | undefined;
    const fail = ({ kind, why, details }: Failure): Error => {
      if (kind === "too-large") return this.lastFailure = tooLarge();
      if (kind === "sign-in") return new McpError("MCP_REDIRECTED", `${why}; check its "headers"`, details);
      if (kind === "not-utf8") return this.lastFailure = notUtf8();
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
      return this.#exactResponse(reply);
    } catch (error) {
      reply?.close();
      if (error instanceof CallcardError) this.lastFailure = error;
      throw error;
    }
  };

  #exactResponse(reply: Reply): Response {
    const response = toResponse(reply);
    if (!response.ok || !response.body) return response;
    if (reply.status !== 202) this.#onHeard();
    if (!isEventStream(response.headers)) {
      return Object.assign(response, { json: async () => JSON.parse(exactResult(await reply.text())) });
    }
    this.hasStream = true;
    const onGarbled = (): never => {
      throw this.lastFailure = notUtf8();
    };
    const linesOf = exactLines({ exact: exactResult, onGarbled, maxBytes: MAX_MESSAGE_BYTES, tooLarge });
    const encoder = new TextEncoder();
    const rewriter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        this.#onHeard();
        controller.enqueue(encoder.encode(linesOf(chunk)));
      },
    });
    return new Response(response.body.pipeThrough(rewriter), response);
  }
}

/**
 * Gives each message an official transport of its own, since that has one abort signal for all that it sends, and on
 * Workers a signal can be used only by the request that made it.
 */
class StreamableTransport implements McpTransport {
  readonly hasPerRequestStream = true;
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  sessionId?: string;
  heardAt = 0;
  readonly #endpoint: Endpoint;
  /** Those that may still have a stream open. */
  readonly #exchanges = new Set<StreamableHTTPClientTransport>();
  #protocolVersion?: string;
  #isClosed = false;

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  async start(): Promise<void> {}

  setProtocolVersion(version: string): void {
    this.#protocolVersion = version;
  }

  async #exchange(): Promise<{ exchange: StreamableHTTPClientTransport; requests: Requests }> {
    if (this.#isClosed) throw disconnected();
    const requests = new Requests(this.#endpoint, () => this.heardAt = Date.now());
    const options = { fetch: requests.fetch, sessionId: this.sessionId, protocolVersion: this.#protocolVersion };
    const exchange = new StreamableHTTPClientTransport(requests.url, options);
    this.#exchanges.add(exchange);
    exchange.onmessage = (message) => {
      this.sessionId ??= exchange.sessionId;
      this.onmessage?.(message);
    };
    await exchange.start();
    return { exchange, requests };
  }

  async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const { exchange, requests } = await this.#exchange();
    const forget = (): void => void this.#exchanges.delete(exchange);
    const onRequestStreamEnd = (): void => {
      forget();
      // The official client would leave the request to time out. It ignores this if the request has had its answer.
      if (isJSONRPCRequest(message)) this.onmessage?.(failedAnswer(message.id, requests.lastFailure ?? disconnected()));
    };
    options?.requestSignal?.addEventListener("abort", forget);
    try {
      await exchange.send(message, { ...options, onRequestStreamEnd });
    } finally {
      // That notification opens the stream on which the server tells its news.
      if (!requests.hasStream && !isInitializedNotification(message)) forget();
    }
  }

  async endSession(): Promise<void> {
    await settlesWithin(this.#exchange().then(({ exchange }) => exchange.terminateSession()), END_SESSION_MS);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const closing = [...this.#exchanges].map((exchange) => exchange.close());
    this.#exchanges.clear();
    this.onclose?.();
    await Promise.allSettled(closing);
  }
}

class SseTransport extends SSEClientTransport implements McpTransport {
  readonly endsWithRequest = isOnWorkers();
  failure?: CallcardError;
  heardAt = 0;

  constructor(endpoint: Endpoint) {
    const requests = new Requests(endpoint, () => this.heardAt = Date.now());
    super(requests.url, { fetch: requests.fetch });
    // The stream is the session. Left open, it would reconnect to a new one that nobody has initialized.
    this.onerror = (error) => {
      if (!(error instanceof SseError)) return;
      if (error.code === undefined) this.failure = requests.lastFailure ?? disconnected();
      // `EventSource` schedules its next try after it has reported the error.
      queueMicrotask(() => void this.close());
    };
  }

  /** A server that takes a ping is not blocked, so if nothing then comes on the stream, that has been lost. */
  override async send(message: JSONRPCMessage): Promise<void> {
    const sentAt = Date.now();
    await super.send(message);
    if (!isJSONRPCRequest(message) || message.method !== "ping") return;
    await sleep(PING_MS);
    if (this.heardAt < sentAt) throw new McpError("MCP_UNREACHABLE", "its stream has fallen silent");
  }
}
