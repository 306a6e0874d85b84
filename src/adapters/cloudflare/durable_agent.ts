import type { JsonObject } from "../../lib/json.ts";
import type { TaskPage } from "../../protocol/operations.ts";
import { createServerContext } from "../../server/context.ts";
import { type Dispatch, routerOf } from "../../server/http/router.ts";
import { invalidOption } from "../../server/limits.ts";
import { identityOf } from "../../server/store_name.ts";
import { mergedPage } from "../../server/tasks/listing.ts";
import { retentionOf } from "../../stores/durable.ts";
import { BASE_SHARDS, MAX_SHARDS, Placement } from "./placement.ts";
import { relay, type Stub } from "./relay.ts";
import { type Isolate, type ObjectState, Shard } from "./shard.ts";
import { type AgentWorker, type Setup, workerOf } from "./worker.ts";

/** Workers queue further requests anyway, and each page that is in flight takes memory. */
const PAGES_AT_ONCE = 4;

/** The part of a Durable Object binding that is used. */
interface Namespace {
  idFromName(name: string): object;
  get(id: object): Stub;
}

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
  const isolate: Isolate = { runners: new Set() };
  const { fetch } = workerOf(setup, ({ toolkit, ...given }, env) => {
    if (given.store) throw invalidOption('"durableAgent" keeps tasks in its Durable Objects, so leave out "store"');
    const server = createServerContext(toolkit, given);
    server.buffers = isolate.buffers ??= server.buffers;
    return routerOf(server, dispatchTo(namespaceOf(env, binding), count, identityOf(server)));
  });
  return {
    fetch,
    Shard: class extends Shard<Bindings> {
      constructor(state: ObjectState, env: Bindings) {
        super(state, env, setup, retentionMs, isolate);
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

/** Takes each call to the objects that can answer it. */
function dispatchTo(namespace: Namespace, count: number, agent: JsonObject): Dispatch {
  const idOf = (shard: number): object => namespace.idFromName(`shard-${shard}`);
  const placement = new Placement(count, (shard) => String(idOf(shard)));
  return async (call, { runtime: _, ...scope }) => {
    const { caller, isAdmin } = scope;
    // A stub belongs to one request and breaks at its first error, so none is kept.
    const ask = (shard: number): ReturnType<Dispatch> =>
      relay(namespace.get(idOf(shard)), { call, scope, token: caller?.token, agent });
    // Without a caller such a list is empty, as any one shard will say. An admin's may name a `contextId` that several
    // callers have used, each in another shard.
    const spansShards = call.op === "listTasks" && (call.params.contextId === undefined || isAdmin) && caller;
    if (!spansShards) return await ask(await placement.shardOf(call, caller));
    // A page token is a place in the order, so the same one serves every shard.
    let page: TaskPage | undefined;
    let next = 0;
    await Promise.all(Array.from({ length: PAGES_AT_ONCE }, async () => {
      while (next < count) {
        const result = await ask(next++) as { page: TaskPage };
        page = page ? mergedPage(page, result.page) : result.page;
      }
    }));
    return { type: "tasks", page: page! };
  };
}
