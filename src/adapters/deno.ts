import { CallcardError } from "../lib/errors.ts";
import { AdapterContext } from "../server/http/adapter_context.ts";
import type { Toolkit } from "../toolkit/toolkit.ts";
import type { Respond, RuntimeServer } from "./listener.ts";
import { serveAgent, type ServeHandle, type ServeOptions } from "./serve_agent.ts";

function startDenoServer(respond: Respond, hostname: string, port: number): RuntimeServer {
  const context = new AdapterContext();
  context.trustsContentLength = true;
  const server = Deno.serve({ hostname, port, onListen() {} }, (request) => respond(request, context));
  return { port: server.addr.port, shutdown: () => server.shutdown() };
}

/**
 * Serves a toolkit's skills as an A2A agent with `Deno.serve`. `address` is `host:port`; port 0 takes a free one.
 * `Deno.serve` refuses Java's clients over plain http. For those, use the `serve` of `@callcard/a2a/node` on Deno too.
 *
 * @example
 * ```ts
 * import { createToolkit, serve } from "@callcard/a2a";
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
  if (typeof Deno !== "undefined") return serveAgent(startDenoServer, toolkit, address, options);
  return Promise.reject(
    new CallcardError(
      "UNSUPPORTED_RUNTIME",
      'This serve needs Deno: on Node, use the one in "@callcard/a2a/node"; ' +
        "elsewhere, give createHandler to the runtime's server",
    ),
  );
}
