import {
  isJSONRPCRequest,
  type JSONRPCMessage,
  SdkError,
  SdkErrorCode,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import { settlesWithin } from "../../lib/notifier.ts";
import { CallcardError } from "../../lib/errors.ts";
import type { ConnectAttempt, McpTransport } from "./attempt.ts";
import { McpError, statusOf } from "./errors.ts";
import type { McpEndpoint } from "./endpoint.ts";

/** How long to wait for a server to confirm the end of a session. */
const END_SESSION_MS = 1000;

export function httpAttempt(endpoint: McpEndpoint): ConnectAttempt {
  const sse: ConnectAttempt = { createTransport: () => new SseTransport(endpoint), mode: "legacy", isFallback: true };
  if (endpoint.server.type === "sse") return sse;
  const createTransport = (): McpTransport => new StreamableTransport(endpoint);
  // The statuses on which the spec's section on backwards compatibility falls back.
  const fallBackToSse = (error: unknown): ConnectAttempt | undefined =>
    [400, 404, 405].includes(statusOf(error)!) ? sse : undefined;
  return {
    createTransport,
    mode: "auto",
    next(error): ConnectAttempt | undefined {
      // An older server may fail on the opening request of the new revision, where it should have refused it.
      const failedToNegotiate = error instanceof SdkError && error.code === SdkErrorCode.EraNegotiationFailed &&
        !(error.cause instanceof CallcardError);
      return failedToNegotiate ? { createTransport, mode: "legacy", next: fallBackToSse } : fallBackToSse(error);
    },
  };
}

function disconnected(): McpError {
  return new McpError("MCP_DISCONNECTED", "the connection broke before it answered");
}

class StreamableTransport extends StreamableHTTPClientTransport implements McpTransport {
  readonly #lastFailure: { error?: unknown };

  constructor(endpoint: McpEndpoint) {
    const url = endpoint.url();
    const lastFailure: { error?: unknown } = {};
    const fetch = endpoint.fetchFor(url, (error) => {
      lastFailure.error = error;
    });
    super(url, { fetch });
    this.#lastFailure = lastFailure;
  }

  /** Fails a request whose stream has ended, which the official client would leave to time out. */
  override async send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if (!isJSONRPCRequest(message)) return await super.send(message, options);
    this.#lastFailure.error = undefined;
    const onRequestStreamEnd = (): void => {
      const data = this.#lastFailure.error instanceof McpError ? this.#lastFailure.error : disconnected();
      // The client ignores this if the request has had its answer.
      this.onmessage?.({ jsonrpc: "2.0", id: message.id, error: { code: -32000, message: data.message, data } });
    };
    await super.send(message, { ...options, onRequestStreamEnd });
  }

  async endSession(): Promise<void> {
    await settlesWithin(this.terminateSession().catch(() => {}), END_SESSION_MS);
  }
}

class SseTransport extends SSEClientTransport implements McpTransport {
  failure?: CallcardError;

  constructor(endpoint: McpEndpoint) {
    const url = endpoint.url();
    let lastFailure: unknown;
    const fetch = endpoint.fetchFor(url, (error) => {
      lastFailure = error;
    });
    super(url, { fetch });
    // The stream is the session. Left open, it would reconnect to a new one that nobody has initialized.
    this.onerror = (error) => {
      if (!(error instanceof SseError)) return;
      if (error.code === undefined) this.failure = lastFailure instanceof CallcardError ? lastFailure : disconnected();
      // `EventSource` schedules its next try after it has reported the error.
      queueMicrotask(() => void this.close());
    };
  }
}
