import { Client } from "@modelcontextprotocol/client";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import { MAX_DELAY_MS } from "../../lib/wait.ts";
import { withTimeout } from "../../lib/with_timeout.ts";
import { IDENTITY } from "../identity.ts";
import type { ConnectAttempt, McpTransport } from "./attempt.ts";
import { explain, MAX_PAGES, McpError, statusOf } from "./errors.ts";

/** How a server refuses a session that it has forgotten: the spec's way, and that of many. Either way nothing ran. */
const UNKNOWN_SESSION_STATUSES: unknown[] = [404, 400];

/** Options for the official client. `signal` keeps the time for a whole call, so `timeout` is set to never fire. */
export interface McpRequestOptions {
  signal: AbortSignal;
  timeout: number;
}

interface ClientSession {
  client: Client;
  transport: McpTransport;
  /** How many pieces of work are using it. */
  users: number;
}

/** The connection to one server. When it is lost, the next piece of work makes a new one. */
export class McpClient {
  readonly #first: ConnectAttempt;
  readonly #timeoutMs: number;
  /** Every transport that may still have something running. The last is the newest. */
  readonly #transports = new Set<McpTransport>();
  /** Ends each piece of work that is under way. */
  readonly #waiting = new Set<() => void>();
  #session: Promise<ClientSession> | undefined;
  #closed: Promise<void> | undefined;

  constructor(first: ConnectAttempt, timeoutMs: number) {
    this.#first = first;
    this.#timeoutMs = timeoutMs;
  }

  /** Does some work with a connected client. The timeout covers connecting too. Rejects with a `CallcardError`. */
  async use<Result>(
    work: (client: Client, requestOptions: McpRequestOptions) => Promise<Result>,
    signal?: AbortSignal,
    timeoutMs: number = this.#timeoutMs,
  ): Promise<Result> {
    return await this.#withTimeout(timeoutMs, signal, async (requestOptions) => {
      for (let isRetry = false;; isRetry = true) {
        this.#session ??= this.#open();
        const opening = this.#session;
        const session = await opening;
        const { client, transport } = session;
        session.users++;
        try {
          return await work(client, requestOptions);
        } catch (error) {
          if (isRetry || !transport.sessionId || !UNKNOWN_SESSION_STATUSES.includes(statusOf(error))) {
            throw transport.failure ?? explain(error);
          }
          if (this.#session === opening) this.#session = undefined;
        } finally {
          // A replaced session stays open for its last user, so that each call gets its own refusal and retries too.
          session.users--;
          if (session.users === 0 && this.#session !== opening) await this.#drop(transport);
        }
      }
    });
  }

  /** Resolves once no child process is left. */
  close(): Promise<void> {
    for (const close of this.#waiting) close();
    this.#closed ??= Promise.all([...this.#transports].map(async (transport) => {
      await transport.endSession?.();
      await this.#drop(transport);
    })).then(() => {});
    return this.#closed;
  }

  /** Rejects when the time is up, the signal aborts or the connection closes, whether or not the work notices. */
  async #withTimeout<Result>(
    ms: number,
    signal: AbortSignal | undefined,
    work: (requestOptions: McpRequestOptions) => Promise<Result>,
  ): Promise<Result> {
    const closed = (): Error => new McpError("MCP_CLOSED", "its toolkit has been closed");
    const aborted = (): Error => new McpError("ABORTED", "the call was aborted");
    const timedOut = (): Error => {
      const outputTail = [...this.#transports].at(-1)?.outputTail?.() ?? "";
      return new McpError("MCP_TIMEOUT", `it did not answer within ${ms} ms; raise its "timeout"${outputTail}`);
    };
    if (this.#closed) throw closed();
    let close = (): void => {};
    try {
      return await withTimeout({ ms, signal, timedOut, aborted }, (controller) => {
        close = () => controller.abort(closed());
        this.#waiting.add(close);
        return work({ signal: controller.signal, timeout: MAX_DELAY_MS });
      });
    } finally {
      this.#waiting.delete(close);
    }
  }

  /** Connecting has its own timeout, since several calls may be waiting for the same connection. */
  #open(): Promise<ClientSession> {
    const forget = (): void => {
      if (this.#session === opening) this.#session = undefined;
    };
    const opening = this.#withTimeout(
      this.#timeoutMs,
      undefined,
      (requestOptions) => this.#connect(this.#first, requestOptions),
    );
    opening.then(({ client, transport }) => {
      client.onclose = () => {
        this.#transports.delete(transport);
        forget();
      };
    }, forget);
    return opening;
  }

  async #connect(attempt: ConnectAttempt, requestOptions: McpRequestOptions): Promise<ClientSession> {
    requestOptions.signal.throwIfAborted();
    const transport = attempt.createTransport();
    this.#transports.add(transport);
    requestOptions.signal.addEventListener("abort", () => void this.#drop(transport));
    const client = new Client(IDENTITY, {
      versionNegotiation: { mode: attempt.mode },
      listMaxPages: MAX_PAGES,
      jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
      logger: {},
    });
    try {
      await client.connect(transport, requestOptions);
      return { client, transport, users: 0 };
    } catch (error) {
      await this.#drop(transport);
      const next = attempt.next?.(error);
      if (!next) throw transport.failure ?? explain(error);
      return await this.#connect(next, requestOptions).catch((later) => {
        // If the fallback gets an HTTP error too, the first error is the more useful one.
        throw next.isFallback && later.code === "MCP_HTTP_ERROR" ? explain(error) : later;
      });
    }
  }

  async #drop(transport: McpTransport): Promise<void> {
    await transport.close();
    this.#transports.delete(transport);
  }
}
