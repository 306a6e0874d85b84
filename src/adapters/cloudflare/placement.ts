// Which shard a call belongs to. Stored tasks depend on every rule here, so none may change once released.
import { isUnguessable } from "../../protocol/extensions/repeats.ts";
import type { TaskCall } from "../../server/tasks/service.ts";
import { ownerOf } from "../../server/records/record.ts";
import { timeOrderedId } from "../../server/tasks/time_ordered_id.ts";
import type { Caller } from "../../tool/tool.ts";

/** Ids that no shard made are hashed over this many shards, whatever their number, so that they never move. */
export const BASE_SHARDS = 16;
export const MAX_SHARDS = 256;
const TAG_LENGTH = 12;

/**
 * A task or context id that leads back to the object. It starts as the object's own id does, which is particular to
 * one namespace, so neither a made-up id nor another agent's can name a shard that is not in use.
 */
export function newIdIn(objectId: string): string {
  return `${tagOf(objectId)}-${timeOrderedId()}`;
}

export class Placement {
  readonly #count: number;
  readonly #objectIdOf: (shard: number) => string;
  readonly #tags: string[] = [];

  constructor(count: number, objectIdOf: (shard: number) => string) {
    this.#count = count;
    this.#objectIdOf = objectIdOf;
  }

  /** The one shard that can answer the call. A list without a `contextId` has none, and gets any. */
  async shardOf(call: TaskCall, caller: Caller | undefined): Promise<number> {
    const owner = ownerOf(caller);
    const id = subjectOf(call);
    if (id !== undefined) return this.#makerOf(id) ?? await hash(owner, id) % BASE_SHARDS;
    // A repeat must find the claim that the first message left.
    const messageId = "message" in call.params ? call.params.message.messageId : undefined;
    if (messageId && (caller || isUnguessable(messageId))) return await hash(owner, messageId) % this.#count;
    return Math.floor(Math.random() * this.#count);
  }

  /** Looks past the count, which may once have been higher. */
  #makerOf(id: string): number | undefined {
    if (id[TAG_LENGTH] !== "-") return undefined;
    const tag = tagOf(id);
    for (let shard = 0; shard < MAX_SHARDS; shard++) {
      if ((this.#tags[shard] ??= tagOf(this.#objectIdOf(shard))) === tag) return shard;
    }
  }
}

function tagOf(id: string): string {
  return id.slice(0, TAG_LENGTH);
}

/** The task or the conversation that a call is about. */
function subjectOf({ op, params }: TaskCall): string | undefined {
  switch (op) {
    case "send":
    case "stream":
      return params.message.taskId ?? params.message.contextId;
    case "listTasks":
      return params.contextId;
    case "getTask":
    case "cancel":
    case "subscribe":
      return params.id;
    default:
      return params.taskId;
  }
}

async function hash(owner: string, id: string): Promise<number> {
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(JSON.stringify([owner, id])));
  return new DataView(digest).getUint32(0);
}
