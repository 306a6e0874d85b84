import type { JsonObject } from "../../lib/json.ts";
import type { CallResult } from "../../protocol/dialects/serving/exchange.ts";
import type { TaskPage } from "../../protocol/operations.ts";
import type { Task } from "../../protocol/task.ts";
import type { TaskCall } from "../../server/tasks/service.ts";
import type { Scope } from "../../server/tasks/accept_message.ts";
import { tokenAfter } from "../../server/tasks/listing.ts";
import type { Stream } from "../../server/tasks/subscription.ts";
import { envelopeOf } from "./frames.ts";
import { Placement } from "./placement.ts";
import { relay, type Stub } from "./relay.ts";

/** Workers queue further requests anyway, and each page that is in flight takes memory. */
const PAGES_AT_ONCE = 6;

/** The part of a Durable Object binding that is used. */
export interface Namespace {
  idFromName(name: string): object;
  get(id: object): Stub;
}

/** The Worker's side of a durable agent: it takes each call to the objects that can answer it. */
export class Shards {
  readonly #namespace: Namespace;
  readonly #agent: JsonObject;
  readonly #count: number;
  readonly #placement: Placement;

  constructor(namespace: Namespace, count: number, agent: JsonObject) {
    this.#agent = agent;
    this.#namespace = namespace;
    this.#count = count;
    this.#placement = new Placement(count, (shard) => String(this.#idOf(shard)));
  }

  async call(call: TaskCall, scope: Scope): Promise<CallResult | Stream> {
    // Without a caller such a list is empty, as any one shard will say. An admin's may name a `contextId` that several
    // callers have used, each in another shard.
    if (call.op === "listTasks" && (call.params.contextId === undefined || scope.isAdmin) && scope.caller) {
      return { type: "tasks", page: await this.#listAll(call, scope) };
    }
    return await this.#ask(await this.#placement.shardOf(call, scope.caller), call, scope);
  }

  /** A page token is a place in the order, so the same one serves every shard. */
  async #listAll(call: TaskCall, scope: Scope): Promise<TaskPage> {
    let page: TaskPage | undefined;
    let next = 0;
    await Promise.all(Array.from({ length: PAGES_AT_ONCE }, async () => {
      while (next < this.#count) {
        const result = await this.#ask(next++, call, scope) as { page: TaskPage };
        page = page ? merged(page, result.page) : result.page;
      }
    }));
    return page!;
  }

  /** A stub belongs to one request and breaks at its first error, so none is kept. */
  #ask(shard: number, call: TaskCall, scope: Scope): Promise<CallResult | Stream> {
    return relay(this.#namespace.get(this.#idOf(shard)), { ...envelopeOf(call, scope), agent: this.#agent });
  }

  #idOf(shard: number): object {
    return this.#namespace.idFromName(`shard-${shard}`);
  }
}

function merged(one: TaskPage, other: TaskPage): TaskPage {
  const { pageSize } = one;
  const all = [...one.tasks, ...other.tasks].sort(newestFirst);
  const hasMore = all.length > pageSize || one.nextPageToken || other.nextPageToken;
  return {
    tasks: all.slice(0, pageSize),
    nextPageToken: hasMore ? tokenAfter(all[pageSize - 1]) : "",
    pageSize,
    totalSize: one.totalSize + other.totalSize,
  };
}

/** The stores' order. Timestamps all have one length. */
function newestFirst(one: Task, other: Task): number {
  return one.status.timestamp + one.id < other.status.timestamp + other.id ? 1 : -1;
}
