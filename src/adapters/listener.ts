// What listening on a port involves on every runtime.
import { CallcardError, ConfigError, messageOf } from "../lib/errors.ts";
import { settlesWithin } from "../lib/notifier.ts";
import { isLoopback, isWildcard } from "../http/host.ts";

/** How long connections get to finish, once there is no more work behind them. */
const DRAIN_MS = 1000;

/** Where to listen. `hostname` is as in a URL, so an IPv6 address has its brackets. */
export interface ListenAddress {
  hostname: string;
  port: number;
}

/** A handler. `context` is an `AdapterContext`. */
export type Respond = (request: Request, context: object) => Promise<Response>;

/** A runtime's own HTTP server, once it listens. */
export interface RuntimeServer {
  port: number;
  /** Stops listening, and resolves when the open connections have ended. */
  shutdown(): Promise<void>;
  /** Ends the connections that are still open, where the runtime can. */
  dropConnections?(): void;
}

/** Starts a runtime's own HTTP server. `host` has no brackets. */
export type StartServer = (respond: Respond, host: string, port: number) => RuntimeServer | Promise<RuntimeServer>;

export interface Listener {
  url: string;
  close(): Promise<void>;
}

/** Reads `host:port`. A port alone means loopback, so that nothing is exposed unless it is asked for. */
export function parseAddress(address: string | number): ListenAddress {
  const [, host, port] = /^(?:(.*):)?(\d{1,5})$/.exec(String(address)) ?? [];
  const url = `http://${host || "127.0.0.1"}:${port}`;
  if (!URL.canParse(url) || /[/@?#]/.test(host ?? "")) {
    throw new ConfigError(
      "INVALID_OPTION",
      `Cannot listen on "${address}": give a host and port, such as "127.0.0.1:8080"`,
    );
  }
  return { hostname: new URL(url).hostname, port: Number(port) };
}

/** Puts a handler on a port. */
export async function listen(
  startServer: StartServer,
  handler: Respond,
  { hostname, port }: ListenAddress,
): Promise<Listener> {
  const isOnLoopback = isLoopback(hostname);
  const respond: Respond = (request, context) => handler(request, Object.assign(context, { isOnLoopback }));
  let server: RuntimeServer;
  try {
    server = await startServer(respond, hostname.replace(/[[\]]/g, ""), port);
  } catch (cause) {
    throw new CallcardError("LISTEN_FAILED", `Cannot listen on "${hostname}:${port}": ${messageOf(cause)}`, { cause });
  }
  return {
    url: `http://${isWildcard(hostname) ? "localhost" : hostname}:${server.port}`,
    async close() {
      await settlesWithin(server.shutdown(), DRAIN_MS);
      server.dropConnections?.();
    },
  };
}
