/**
 * Serves an agent on Node: on a port of its own, or inside `node:http`, Express or Fastify.
 *
 * @module
 */
import type { Toolkit } from "../toolkit/toolkit.ts";
import { startNodeServer } from "./node/server.ts";
import { serveAgent, type ServeHandle, type ServeOptions } from "./serve_agent.ts";

export { toNodeHandler } from "./node/server.ts";

/**
 * Serves a toolkit's skills as an A2A agent with `node:http`. `address` is `host:port`; port 0 takes a free one.
 *
 * @example
 * ```ts
 * import { createToolkit } from "@callcard/a2a";
 * import { serve } from "@callcard/a2a/node";
 *
 * const toolkit = await createToolkit({
 *   skills: [{ name: "shout", description: "Repeats, louder", run: (task) => task.text.toUpperCase() }],
 * });
 * const agent = await serve(toolkit, "127.0.0.1:0", { a2a: { name: "Shouter" } });
 * console.log(agent.url);
 * await agent.stop();
 * ```
 */
export function serve(toolkit: Toolkit, address: string | number, options: ServeOptions = {}): Promise<ServeHandle> {
  return serveAgent(startNodeServer, toolkit, address, options);
}
