import { Router } from "../../server/http/router.ts";
import { invalidOption } from "../../server/limits.ts";
import { createServerContext } from "../../server/context.ts";
import { identityOf } from "../../server/store_name.ts";
import { retentionOf } from "../../stores/durable.ts";
import { BASE_SHARDS, MAX_SHARDS } from "./placement.ts";
import type { Setup } from "./setup.ts";
import { type ObjectState, Shard } from "./shard.ts";
import { type Namespace, Shards } from "./shards.ts";
import { type AgentWorker, workerOf } from "./worker.ts";

/** Where a durable agent keeps its tasks. */
export interface DurableAgentOptions {
  /** The name of the Durable Object binding in the wrangler file. `"SHARDS"` by default. */
  binding?: string;
  /**
   * How many objects share new tasks: from 16, the default, to 256. Every stored task and conversation stays reachable
   * when it changes, but a list without a `contextId` reads only this many objects.
   */
  shards?: number;
  /** How long to keep a finished task or an idle conversation, in milliseconds. By default they are kept for ever. */
  retentionMs?: number;
}

/** A Worker's default export, and the Durable Object class that it must export too. */
export interface DurableAgent<Bindings> extends AgentWorker<Bindings> {
  /** Export it under the wrangler file's `class_name`. Only the runtime constructs it. */
  Shard: new (state: never, env: Bindings) => { fetch(request: Request): Promise<Response>; alarm(): Promise<void> };
}

/**
 * Serves an agent from SQLite-backed Durable Objects, so that any isolate can get, list, answer, cancel or subscribe to
 * any task, and tasks outlive restarts. `setup` runs in the Worker, for the card and `auth`, and in each object, for
 * the skills. It may not give a `store`.
 *
 * @example
 * ```ts
 * import { createToolkit } from "@callcard/a2a";
 * import { durableAgent } from "@callcard/a2a/cloudflare";
 *
 * const agent = durableAgent(async (env) => ({
 *   toolkit: await createToolkit({
 *     env,
 *     skills: [{ name: "shout", description: "Repeats, louder", run: (task) => task.text.toUpperCase() }],
 *   }),
 *   a2a: { name: "Shouter" },
 * }), { retentionMs: 7 * 24 * 60 * 60 * 1000 });
 *
 * // The wrangler file binds the class "Shard" as "SHARDS", and lists it in "new_sqlite_classes".
 * export const Shard = agent.Shard;
 * export default { fetch: agent.fetch };
 * ```
 */
export function durableAgent<Bindings = Record<string, unknown>>(
  setup: Setup<Bindings>,
  options: DurableAgentOptions = {},
): DurableAgent<Bindings> {
  const { binding = "SHARDS", shards: count = BASE_SHARDS } = options;
  const retentionMs = retentionOf(options);
  if (!Number.isInteger(count) || count < BASE_SHARDS || count > MAX_SHARDS) {
    throw invalidOption(`"shards" must be a whole number from ${BASE_SHARDS} to ${MAX_SHARDS}`);
  }
  const { fetch } = workerOf(setup, ({ toolkit, ...given }, env) => {
    if (given.store) throw invalidOption('"durableAgent" keeps tasks in its Durable Objects, so leave out "store"');
    const server = createServerContext(toolkit, given);
    const shards = new Shards(namespaceOf(env, binding), count, identityOf(server));
    const router = new Router(server, (call, scope) => shards.call(call, scope));
    return (request) => router.respond(request);
  });
  return {
    fetch,
    Shard: class extends Shard<Bindings> {
      constructor(state: ObjectState, env: Bindings) {
        super(state, env, setup, retentionMs);
      }
    },
  };
}

function namespaceOf(env: unknown, binding: string): Namespace {
  const namespace = (env as Record<string, Namespace | undefined>)[binding];
  if (typeof namespace?.idFromName === "function") return namespace;
  throw invalidOption(
    `the Worker has no Durable Object binding "${binding}"; add it to "durable_objects.bindings" in the wrangler ` +
      'file, or name yours in the "binding" option',
  );
}
