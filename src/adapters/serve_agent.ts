import { isLoopback } from "../http/host.ts";
import { createServerContext, type ServerContext } from "../server/context.ts";
import { handlerOf } from "../server/http/handler.ts";
import type { HandlerOptions } from "../server/options.ts";
import { claimStore } from "../server/store_name.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import { listen, parseAddress, type StartServer } from "./listener.ts";

/** How to serve an agent on a port. */
export type ServeOptions = HandlerOptions;

/** A listening agent. */
export interface ServeHandle {
  /** Where it listens, with `a2a.basePath` and without a trailing slash. */
  url: string;
  /** Refuses new work, hands over or waits for running tasks as a handler's `close` does, and closes the port. */
  stop(): Promise<void>;
  /** The same as `stop`, for `await using`. */
  [Symbol.asyncDispose](): Promise<void>;
}

/** What `serve` does on every runtime, given that runtime's HTTP server. */
export async function serveAgent(
  startServer: StartServer,
  toolkit: Toolkit,
  address: string | number,
  options: ServeOptions,
): Promise<ServeHandle> {
  const bound = parseAddress(address);
  const url = (): string => listener.url + server.basePath;
  const server: ServerContext = createServerContext(toolkit, options, isLoopback(bound.hostname) ? url : undefined);
  // A store that is down does not stop the start: the handler asks it again, and reports the outage.
  const conflict = options.store && await claimStore(server).catch(() => undefined);
  if (conflict) throw conflict;
  const handler = handlerOf(server);
  const listener = await listen(startServer, handler, bound);
  if (!isLoopback(bound.hostname) && !options.auth) {
    console.warn(`callcard: listening on ${address} without "auth": anyone who can reach it can run its skills`);
  }
  handler.recover();
  let stopped: Promise<void> | undefined;
  const stop = (): Promise<void> => stopped ??= handler.close().then(listener.close);
  return { url: url(), stop, [Symbol.asyncDispose]: stop };
}
