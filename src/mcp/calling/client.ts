import { Client, ProtocolError, type RequestOptions, type Transport } from "@modelcontextprotocol/client";
import { CfWorkerJsonSchemaValidator } from "@modelcontextprotocol/client/validators/cf-worker";
import type { CallcardError } from "../../lib/errors.ts";
import { MAX_DELAY_MS, withTimeout } from "../../lib/deadline.ts";
import { IDENTITY } from "../identity.ts";
import { MAX_PAGES, McpError, statusOf } from "./errors.ts";

/** How a server refuses a session that it has forgotten: the spec's way, and that of many. Either way nothing ran. */
const UNKNOWN_SESSION_STATUSES: unknown[] = [404, 400];

/** A transport that can say why it broke, where the official client says only that it did. */
export interface McpTransport extends Transport {
  readonly failure?: CallcardError;
  /** The end of a child's output, worded to be added to a message. */
  outputTail?(): string;
  /** Tells the server that the session is over. */
  endSession?(): Promise<void>;
}

interface Session {
  client: Client;
  transport: McpTransport;
  /** How many pieces of work are using it. */
  users: number;
}

/** `auto` asks for the 2026-07-28 revision first; `legacy` opens with the `initialize` of the revisions before it. */
type Open = (transport: McpTransport, mode: "auto" | "legacy") => Promise<Session>;

/** Tries each way to reach a server, until one opens. */
export type Connect = (open: Open) => Promise<Session>;

/** The connection to one server. When it is lost, the next piece of work makes a new one. */
export class McpClient {
  readonly #connect: Connect;
  readonly #timeoutMs: number;
  /** Every transport that may still have something running. The last is the newest. */
  readonly #transports = new Set<McpTransport>();
  readonly #running = new Set<AbortController>();
  #session: Promise<Session> | undefined;
  #closed: Promise<unknown> | undefined;

  constructor(connect: Connect, timeoutMs: number) {
    this.#connect = connect;
    this.#timeoutMs = timeoutMs;
  }

  /** Does some work with a connected client. The timeout covers connecting too. */
  use<T>(work: (client: Client, options: RequestOptions) => Promise<T>, signal?: AbortSignal, ms?: number): Promise<T> {
    return this.#within(ms, signal, async (options) => {
      for (let isRetry = false;; isRetry = true) {
        const opening = this.#session ??= this.#open();
        const session = await opening;
        const { client, transport } = session;
        session.users++;
        try {
          return await work(client, options);
        } catch (error) {
          const isForgotten = transport.sessionId && UNKNOWN_SESSION_STATUSES.includes(statusOf(error));
          if (isRetry || !isForgotten) throw transport.failure ?? error;
          this.#forget(opening);
        } finally {
          // A replaced session stays open for its last user, so that each call gets its own refusal and retries too.
          if (--session.users === 0 && this.#session !== opening) await this.#drop(transport);
        }
      }
    });
  }

  /** Resolves once no child process is left. */
  async close(): Promise<void> {
    for (const controller of this.#running) controller.abort(closed());
    await (this.#closed ??= Promise.all([...this.#transports].map(async (transport) => {
      await transport.endSession?.();
      await this.#drop(transport);
    })));
  }

  /** Rejects when the time is up, the signal aborts or the connection closes, whether or not the work notices. */
  async #within<T>(
    ms = this.#timeoutMs,
    signal: AbortSignal | undefined,
    work: (options: { signal: AbortSignal; timeout: number }) => Promise<T>,
  ): Promise<T> {
    if (this.#closed) throw closed();
    const aborted = (): Error => new McpError("ABORTED", "the call was aborted");
    const timedOut = (): Error => {
      const outputTail = [...this.#transports].at(-1)?.outputTail?.() ?? "";
      return new McpError("MCP_TIMEOUT", `it did not answer within ${ms} ms; raise its "timeout"${outputTail}`);
    };
    const controller = new AbortController();
    this.#running.add(controller);
    // The signal keeps the time for the whole call, so the official client's own timeout is set never to fire.
    const options = { signal: controller.signal, timeout: MAX_DELAY_MS };
    return await withTimeout({ ms, signal, timedOut, aborted, controller }, () => work(options))
      .finally(() => this.#running.delete(controller));
  }

  /** Connecting has its own timeout, since several calls may be waiting for the same connection. */
  #open(): Promise<Session> {
    const opening = this.#within(undefined, undefined, (options) =>
      this.#connect(async (transport, mode) => {
        options.signal.throwIfAborted();
        this.#transports.add(transport);
        options.signal.addEventListener("abort", () => void this.#drop(transport));
        const client = new Client(IDENTITY, {
          versionNegotiation: { mode },
          listMaxPages: MAX_PAGES,
          jsonSchemaValidator: new CfWorkerJsonSchemaValidator(),
          logger: {},
        });
        await client.connect(transport, options).catch(async (error) => {
          await this.#drop(transport);
          throw error instanceof ProtocolError ? error : transport.failure ?? error;
        });
        client.onclose = () => {
          this.#transports.delete(transport);
          this.#forget(opening);
        };
        return { client, transport, users: 0 };
      }));
    opening.catch(() => this.#forget(opening));
    return opening;
  }

  #forget(session: Promise<Session>): void {
    if (this.#session === session) this.#session = undefined;
  }

  async #drop(transport: McpTransport): Promise<void> {
    await transport.close();
    this.#transports.delete(transport);
  }
}

function closed(): McpError {
  return new McpError("MCP_CLOSED", "its toolkit has been closed");
}
