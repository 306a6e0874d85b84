import { CallcardError } from "../../lib/errors.ts";
import { withTimeout } from "../../lib/deadline.ts";
import { settlesWithin } from "../../lib/notifier.ts";
import { sharedWork } from "../../lib/shared_work.ts";
import { logError } from "../../server/context.ts";
import { createHandler } from "../../server/http/handler.ts";
import { invalidOption } from "../../server/limits.ts";
import type { HandlerOptions, RequestContext } from "../../server/options.ts";
import { withLateLoading } from "../../toolkit/late_loading.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";

/** Workers' own pass-through stream, whose writes fail once its reader has gone. */
declare const IdentityTransformStream: new () => TransformStream<Uint8Array, Uint8Array>;

/** Another request's setup may be waiting for something that a request which has ended began. */
const PATIENCE_MS = 3000;
const SETUP_MS = 30_000;
/** For the caller, who is not shown the reason. */
export const NOT_STARTED = "The agent could not start: try again; its operator can find why in the Worker's logs";

/** An agent's toolkit, and the options of `createHandler`. */
export interface AgentSetup extends HandlerOptions {
  /** Holds the skills to serve. */
  toolkit: Toolkit;
}

/** Builds the agent from the Worker's bindings. It runs on first use, since a Worker may do no I/O while it loads. */
export type Setup<Bindings> = (env: Bindings) => AgentSetup | Promise<AgentSetup>;

/** A Worker's default export. */
export interface AgentWorker<Bindings> {
  /** Answers one request. It never rejects, and needs no `this`. */
  fetch(request: Request, env: Bindings, context: RequestContext): Promise<Response>;
}

/**
 * Serves an agent from a plain Worker. Its tasks live in one isolate's memory, which a later request may not reach, so
 * it suits tasks that finish within the request that sent them. `durableAgent` has no such limit.
 *
 * @example
 * ```ts
 * import { createToolkit } from "@callcard/a2a";
 * import { worker } from "@callcard/a2a/cloudflare";
 *
 * const agent = worker(async (env: { GREETING: string }) => ({
 *   toolkit: await createToolkit({
 *     env,
 *     skills: [{ name: "greet", description: "Greets", run: (task) => `${env.GREETING}, ${task.text}` }],
 *   }),
 *   a2a: { name: "Greeter" },
 * }));
 * // A Worker ends with `export default agent`, and the runtime then calls it like this.
 * const request = new Request("https://example.com/.well-known/agent-card.json");
 * const response = await agent.fetch(request, { GREETING: "Hello" }, { waitUntil() {} });
 * console.log((await response.json()).name); // Greeter
 * ```
 */
export function worker<Bindings = Record<string, unknown>>(setup: Setup<Bindings>): AgentWorker<Bindings> {
  return workerOf(setup, ({ toolkit, ...options }) => createHandler(toolkit, options));
}

/** A Worker that answers with what `build` makes of the setup, or with 503 while that fails. */
export function workerOf<Bindings>(
  setup: Setup<Bindings>,
  build: (agent: AgentSetup, env: Bindings) => (request: Request, context: RequestContext) => Promise<Response>,
): AgentWorker<Bindings> {
  // This throws while the Worker loads, so that the deploy fails and not its first request.
  if (typeof setup !== "function") throw invalidOption('"setup" must be a function from the bindings to the agent');
  const responder = onFirstUse(setup, build);
  return {
    async fetch(request, env, context) {
      // There is no `onError` to tell, since it is part of what failed.
      const respond = await responder(env).catch((error) => logError(error));
      if (respond) return cancelOnDisconnect(await respond(request, context), context);
      const error = { code: 503, status: "UNAVAILABLE", message: NOT_STARTED };
      return Response.json({ error }, { status: 503, headers: { "retry-after": "1" } });
    },
  };
}

/**
 * Gives what `build` makes of the first setup that succeeds. Requests that arrive together share one attempt, and
 * reject if it fails; the next request then makes another.
 */
export function onFirstUse<Bindings, Built extends object>(
  setup: Setup<Bindings>,
  build: (agent: AgentSetup, env: Bindings) => Built,
): (env: Bindings) => Promise<Built> {
  const share = sharedWork<Built>();
  let built: Built | undefined;

  async function run(env: Bindings): Promise<Built> {
    const agent = await withLateLoading(env, setup);
    if (typeof agent?.toolkit?.skills !== "function") {
      throw invalidOption('"setup" must return { toolkit, ...options }, where toolkit is "await createToolkit(…)"');
    }
    return built ??= build(agent, env);
  }

  return async (env) => {
    if (built) return built;
    let isOwn = false;
    const attempt = (): Promise<Built> => {
      isOwn = true;
      return withTimeout({ ms: SETUP_MS, timedOut }, () => run(env));
    };
    const first = share(attempt);
    if (await settlesWithin(first, PATIENCE_MS) || isOwn) return await first;
    return built ?? await Promise.race([first, share(attempt, undefined, "second")]);
  };
}

function timedOut(): Error {
  const reason = `"setup" did not finish in ${SETUP_MS} ms; give what it waits for a shorter timeout`;
  return new CallcardError("SETUP_TIMEOUT", `Cannot serve the agent: ${reason}`);
}

/**
 * The response, with a stream of events that is canceled when its reader leaves. Left to itself the runtime ends the
 * request first, and the stream's subscription would watch its task for as long as the isolate lasts.
 */
export function cancelOnDisconnect(response: Response, context: RequestContext): Response {
  if (response.headers.get("content-type") !== "text/event-stream") return response;
  const { readable, writable } = new IdentityTransformStream();
  // A reader may leave at any time, and that is no error.
  const piping = response.body!.pipeTo(writable).catch(() => {});
  context.waitUntil?.(piping);
  return new Response(readable, response);
}
