import { endOfTurn } from "../../platform/end_of_turn.ts";
import { unref } from "../../platform/unref.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";
import { createServerContext, type ServerContext } from "../context.ts";
import type { HandlerOptions, RequestContext } from "../options.ts";
import { Refusal } from "../refusal.ts";
import { claimStore } from "../store_name.ts";
import { TaskService } from "../tasks/service.ts";
import { type Dispatch, routerOf, runtimeOf } from "./router.ts";

const SHARED = `The agent's store belongs to another agent: its operator must give each its own "namespace"`;

/** An agent as a function from a request to its response. */
export interface Handler {
  /** Answers one request. It never rejects. `context` is for runtimes that stop when the response is sent. */
  (request: Request, context?: RequestContext | object): Promise<Response>;
  /**
   * Fails or reruns tasks whose process died and sends undelivered webhooks, now and from now on. The first request
   * does the same, so call it only to have that happen at start-up. With a `waitUntil` it does so once.
   */
  recover(context?: RequestContext): Promise<void>;
  /** Refuses new work, hands `retry` tasks over if a store was given, and gives the rest `limits.graceMs` to finish. */
  close(): Promise<void>;
}

/**
 * Serves a toolkit's skills as an A2A agent, to clients of every dialect. The toolkit's tools are not published.
 *
 * @example
 * ```ts
 * import { createHandler, createToolkit } from "@callcard/a2a";
 *
 * const toolkit = await createToolkit({
 *   skills: [{ name: "shout", description: "Repeats, louder", run: (task) => task.text.toUpperCase() }],
 * });
 * const handler = createHandler(toolkit, { a2a: { name: "Shouter" } });
 * const response = await handler(new Request("https://example.com/.well-known/agent-card.json"));
 * console.log((await response.json()).url); // https://example.com/
 * await handler.close();
 * ```
 */
export function createHandler(toolkit: Toolkit, options: HandlerOptions = {}): Handler {
  return handlerOf(createServerContext(toolkit, options));
}

export function handlerOf(server: ServerContext): Handler {
  const service = new TaskService(server);
  const dispatch: Dispatch = (call, scope) =>
    inOwnStore(() => service.call(call, scope), () => Promise.reject(new Refusal("STORE_SHARED", SHARED)));
  const respond = routerOf(server, dispatch, service);
  const sweepMs = server.limits.leaseMs / 3;
  /** Until the store is known to be this agent's, no task is read or written. */
  let ownsStore = !server.options.store;
  let sweepAt = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let sweeping: Promise<void> | undefined;
  let closed: Promise<void> | undefined;

  /** Only the sweep reports a conflict. Requests do not share a check, since on Workers one may not wait for what another started. */
  function inOwnStore<T>(work: () => Promise<T>, refuse: (conflict: Error) => Promise<T>): Promise<T> {
    if (ownsStore) return work();
    return claimStore(server).then((conflict) => {
      if (conflict) return refuse(conflict);
      ownsStore = true;
      return work();
    });
  }

  function recover(runtime?: RequestContext): Promise<void> {
    if (closed) return Promise.resolve();
    sweepAt = Date.now() + sweepMs;
    sweeping = inOwnStore(() => service.sweep(runtime), (conflict) => Promise.reject(conflict)).catch(server.report);
    // Where work needs `waitUntil`, no timer outlives its request, and later requests do the sweeping. The default store
    // holds only this process's work, so it needs no timer either.
    if (runtime?.waitUntil) runtime.waitUntil(sweeping);
    else if (server.options.store) {
      clearTimeout(timer);
      timer = setTimeout(recover, Math.min(sweepMs, 60_000));
      unref(timer);
    }
    return sweeping;
  }

  function handle(request: Request, given?: RequestContext): Promise<Response> {
    const runtime = runtimeOf(given);
    if (Date.now() >= sweepAt) recover(runtime);
    // Requests that arrive together are handled together, so each step runs for many in a row, and a proxy is woken once
    // for many responses. One without a length may be a test's, under a fake clock.
    const batch = !runtime && request.headers.get("content-length") && endOfTurn();
    return batch ? batch.then(() => respond(request, given)) : respond(request, given);
  }

  function close(): Promise<void> {
    clearTimeout(timer);
    closed ??= service.close().then(() => sweeping);
    return closed;
  }

  return Object.assign(handle, { recover, close });
}
