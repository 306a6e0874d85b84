// Amazon Bedrock AgentCore runs one machine for each value of a header, which it makes up when a request has none.
// A task or context exists only on the machine that began it, so later requests about it must send that value back.
import { listOf, textsOf } from "../../lib/json.ts";
import { type TaskEvent, taskIdOf } from "../../protocol/event.ts";
import type { Call } from "../../protocol/operations.ts";
import { withSuffix } from "../../tool/names.ts";
import type { Conversation } from "../../tool/tool.ts";
import type { CallOptions } from "./call_context.ts";

export const SESSION_HEADER = "x-amzn-bedrock-agentcore-runtime-session-id";

/** An agent chooses these values, and must not be able to fill the caller's storage with them. */
const MAX_KEY_LENGTH = 512;
const VALID_SESSION = /^[!-~]{1,256}$/;
const MAX_IN_CONVERSATION = 200;
const MAX_OUTSIDE = 2000;

interface Ids {
  taskId?: string;
  contextId?: string;
}

export function isSession(value: unknown): value is string {
  return typeof value === "string" && VALID_SESSION.test(value);
}

function keysOf({ taskId, contextId }: Ids): string[] {
  const keys = textsOf([taskId && `task:${taskId}`, contextId && `context:${contextId}`]);
  return keys.map((key) => key.length > MAX_KEY_LENGTH ? withSuffix("long", key) : key);
}

/** An agent that only replies with messages may name no context, so a conversation also has a `latest` session. */
function scoped(keys: string[], { conversation, caller }: CallOptions): string[] {
  return conversation ? [...keys, "latest"] : keys.map((key) => JSON.stringify(caller?.id ?? "") + key);
}

/** The sessions of an agent's latest tasks and contexts, as a list of `[key, session]` that is oldest first. */
export class AgentCoreSessions {
  readonly #key: string;
  /** Holds the list for calls that have no conversation. Each caller finds only its own in it. */
  readonly #shared: Conversation = {};

  constructor(conversationKey: string) {
    this.#key = `${conversationKey}_sessions`;
  }

  /** The caller may have stored or edited a conversation, so it is outside data. */
  #entries({ conversation = this.#shared }: CallOptions): string[][] {
    return listOf(conversation[this.#key]).filter(Array.isArray);
  }

  /** The session of the task that a call names, or else of its context, or else the conversation's latest. */
  find(options: CallOptions, { params }: Call): string | undefined {
    const entries = this.#entries(options);
    if (!entries.length) return undefined;
    const ids: Ids = "message" in params ? params.message : { taskId: Object(params).id, ...params };
    return scoped(keysOf(ids), options).map((key) => entries.find(([id]) => id === key)?.[1]).find(isSession);
  }

  /** Records the session of an event's task and context. Returns whether the event named either. */
  save(options: CallOptions, event: TaskEvent, session: string): boolean {
    const { contextId } = event.type === "task" ? event.task : event.type === "message" ? event.message : event;
    const named = keysOf({ taskId: taskIdOf(event), contextId });
    const keys = scoped(named, options);
    const entries = this.#entries(options).filter(([id]) => !keys.includes(id));
    entries.push(...keys.map((key) => [key, session]));
    const { conversation } = options;
    (conversation ?? this.#shared)[this.#key] = entries.slice(conversation ? -MAX_IN_CONVERSATION : -MAX_OUTSIDE);
    return named.length > 0;
  }
}
