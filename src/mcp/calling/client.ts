import { ProtocolError, type RequestOptions, type Transport } from "@modelcontextprotocol/client";
import type { CallcardError } from "../../lib/errors.ts";
import { MAX_DELAY_MS, withTimeout } from "../../lib/deadline.ts";
import { retry } from "../../lib/retry.ts";
import { sharedWork } from "../../lib/shared_work.ts";
import { IDENTITY } from "../identity.ts";
import { explain, isStillStarting, MAX_PAGES, McpError, statusOf } from "./errors.ts";
import { TolerantClient } from "./tolerant_client.ts";
import { firstAnswer, untilLost } from "./silence.ts";

/** How a server refuses a session that it has forgotten: the spec's way, and that of many. Either way nothing ran. */
const UNKNOWN_SESSION_STATUSES: unknown[] = [404, 400];
/** About half a minute in all. */
const WHILE_STARTING = { when: isStillStarting, firstMs: 250, maxMs: 4000, retries: 10, jitter: 0.25 };

/** A transport that can say why it broke, where the official client says only that it did. */
export interface McpTransport extends Transport {
  readonly failure?: CallcardError;
  /** Over a network, when the server last sent anything of use. */
  readonly heardAt?: number;
  /** Whether it lasts only as long as the Worker's request that opened it, so that no other work may use it. */
  readonly endsWithRequest?: boolean;
  /** The end of a child's output, worded to be added to a message. */
  outputTail?(): string;
  /** Tells the server that the session is over. */
  endSession?(): Promise<void>;
}

interface Session {
  client: TolerantClient;
  transport: McpTransport;
  /** How many pieces of work are using it. */
  users: number;
  /** Whether a server of the 2026-07-28 revision has been asked for its changes. Earlier ones tell them unasked. */
  isSubscribed?: boolean;
}

/** `auto` asks for the 2026-07-28 revision first; `legacy` opens with the `initialize` of the revisions before it. */
type Open = (transport: McpTransport, mode: "auto" | "legacy") => Promise<Session>;

/** Tries each way to reach a server, until one opens. */
export type Connect = (open: Open) => Promise<Session>;

export interface McpClientOptions {
  connect: Connect;
  /** Whether the server is across a network, and not a child process. */
  isRemote: boolean;
  timeoutMs: number;
  /** Called when the server's tools may have changed. */
  onStale?(): void;
}

type Work<T> = (client: TolerantClient, options: RequestOptions) => Promise<T>;

/** The signal keeps the time for a whole piece of work, so the official client's own timeout is set never to fire. */
function until(signal: AbortSignal): RequestOptions {
  return { signal, timeout: MAX_DELAY_MS };
}

/** The connection to one server. When it is lost, the next piece of work makes a new one. */
export class McpClient {
  readonly #options: McpClientOptions;
  /** Every transport that may still have something running. The last is the newest. */
  readonly #transports = new Set<McpTransport>();
  readonly #running = new Set<AbortController>();
  readonly #connecting = sharedWork<Session>();
  #session: Session | undefined;
  #startingChild: Promise<Session> | undefined;
  #hasConnected = false;
  #closed: Promise<unknown> | undefined;

  constructor(options: McpClientOptions) {
    this.#options = options;
  }

  /** Does work that changes nothing at the server. */
  read<T>(work: Work<T>, signal?: AbortSignal): Promise<T> {
    const repeated: Work<T> = (client, options) =>
      firstAnswer(options.signal!, (signal) => work(client, until(signal)));
    return this.call(this.#options.isRemote ? repeated : work, signal);
  }

  /** Does work once, unless the server refused it before it ran. */
  call<T>(work: Work<T>, signal?: AbortSignal, ms?: number): Promise<T> {
    return this.#use(ms, signal, (session, signal) =>
      withTimeout({ signal }, async (controller) => {
        const ended = new AbortController();
        if (this.#options.isRemote) this.#watch(session, ended.signal).then((lost) => controller.abort(lost), () => {});
        return await work(session.client, until(controller.signal)).finally(() => ended.abort());
      }));
  }

  /** Resolves once no child process is left. */
  async close(): Promise<void> {
    for (const controller of this.#running) controller.abort(closed());
    await (this.#closed ??= Promise.all([...this.#transports].map((transport) => this.#end(transport))));
  }

  /** Does some work with a session. The timeout covers connecting too. */
  #use<T>(
    ms: number | undefined,
    signal: AbortSignal | undefined,
    work: (session: Session, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const attempt = async (signal: AbortSignal, isRetry = false): Promise<T> => {
      const session = this.#session ?? await this.#open(signal);
      const { transport } = session;
      session.users++;
      try {
        this.#subscribe(session);
        return await work(session, signal);
      } catch (error) {
        const isForgotten = transport.sessionId && UNKNOWN_SESSION_STATUSES.includes(statusOf(error));
        if (isRetry || !isForgotten) throw transport.failure ?? error;
        this.#forget(transport);
      } finally {
        // A replaced session stays open for its last user, so that each call gets its own refusal and retries too.
        if (--session.users === 0 && this.#session !== session) await this.#end(transport);
      }
      return await attempt(signal, true);
    };
    return this.#within(ms, signal, (signal) => retry({ ...WHILE_STARTING, signal }, () => attempt(signal)));
  }

  /** Rejects when the time is up, the signal aborts or the connection closes, whether or not the work notices. */
  async #within<T>(
    ms = this.#options.timeoutMs,
    signal: AbortSignal | undefined,
    work: (signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    if (this.#closed) throw closed();
    const aborted = (): Error => new McpError("ABORTED", "the call was aborted");
    const timedOut = (): Error => {
      const outputTail = [...this.#transports].at(-1)?.outputTail?.() ?? "";
      return new McpError("MCP_TIMEOUT", `it did not answer within ${ms} ms; raise its "timeout"${outputTail}`);
    };
    const controller = new AbortController();
    this.#running.add(controller);
    return await withTimeout({ ms, signal, timedOut, aborted, controller }, () => work(controller.signal))
      .finally(() => this.#running.delete(controller));
  }

  /** Calls wait together for one connection. A child may be slow to start, so it goes on when the first call gives up. */
  async #open(signal: AbortSignal): Promise<Session> {
    const connect = (signal: AbortSignal): Promise<Session> =>
      this.#options.connect((transport, mode) => this.#greet(transport, mode, signal));
    let own: Session | undefined;
    const connectOwn = async (): Promise<Session> => own = await firstAnswer(signal, connect);
    const session =
      await (this.#options.isRemote
        ? this.#connecting(connectOwn, signal)
        : this.#startingChild ??= this.#within(undefined, undefined, connect)
          .finally(() => this.#startingChild = undefined));
    if (session.transport.endsWithRequest) return own ?? await connectOwn();
    if (this.#session) return session;
    this.#session = session;
    // It may have been restarted with other tools.
    if (this.#hasConnected) this.#options.onStale?.();
    this.#hasConnected = true;
    return session;
  }

  async #greet(transport: McpTransport, mode: "auto" | "legacy", signal: AbortSignal): Promise<Session> {
    signal.throwIfAborted();
    this.#transports.add(transport);
    signal.addEventListener("abort", () => void this.#drop(transport));
    const client = new TolerantClient(IDENTITY, {
      versionNegotiation: { mode },
      listMaxPages: MAX_PAGES,
      logger: {},
    });
    client.setNotificationHandler("notifications/tools/list_changed", () => this.#options.onStale?.());
    await client.connect(transport, until(signal)).catch(async (error) => {
      await this.#drop(transport);
      throw error instanceof ProtocolError ? error : transport.failure ?? error;
    });
    client.onclose = () => {
      this.#transports.delete(transport);
      this.#forget(transport);
    };
    return { client, transport, users: 0 };
  }

  /** A subscription that has ended is renewed by the next piece of work, and a change may have been missed meanwhile. */
  #subscribe(session: Session): void {
    const { client, isSubscribed } = session;
    const { onStale } = this.#options;
    const isOffered = client.getProtocolEra() === "modern" && client.getServerCapabilities()?.tools?.listChanged;
    if (!onStale || !isOffered || isSubscribed) return;
    if (isSubscribed === false) onStale();
    session.isSubscribed = true;
    // One that the server refuses is not asked for again.
    client.listen({ toolsListChanged: true }).then(({ closed }) => closed)
      .then(() => session.isSubscribed = false, () => {});
  }

  /** Gives the error for a call whose server has gone without a word. */
  async #watch({ client, transport }: Session, signal: AbortSignal): Promise<McpError> {
    const ask = (signal: AbortSignal): Promise<unknown> =>
      client.getProtocolEra() === "modern" ? client.discover(until(signal)) : client.ping(until(signal));
    const check = (): Promise<unknown> =>
      firstAnswer(signal, ask).catch((error) => {
        const { code, status = 0 } = explain(error);
        if (code === "MCP_UNREACHABLE" || status === 404 || status === 502) throw error;
      });
    await untilLost(transport, check, signal);
    this.#forget(transport);
    return new McpError("MCP_DISCONNECTED", "it fell silent, and a check found it gone; the call may have run");
  }

  #forget(transport: McpTransport): void {
    if (this.#session?.transport === transport) this.#session = undefined;
  }

  async #end(transport: McpTransport): Promise<void> {
    await transport.endSession?.();
    await this.#drop(transport);
  }

  async #drop(transport: McpTransport): Promise<void> {
    await transport.close();
    this.#transports.delete(transport);
  }
}

function closed(): McpError {
  return new McpError("MCP_CLOSED", "its toolkit has been closed");
}
