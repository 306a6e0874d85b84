// Amazon Bedrock AgentCore runs one machine for each value of a header, which it makes up when a request has none.
// A task or context exists only on the machine that began it, so later requests about it must send that value back.
import { type JsonObject, listOf } from "../../lib/json.ts";
import type { TaskEvent } from "../../protocol/event.ts";
import type { Call } from "../../protocol/operations.ts";
import type { Conversation } from "../../tool/tool.ts";

export const SESSION_HEADER = "x-amzn-bedrock-agentcore-runtime-session-id";

/** An agent chooses these values, and must not be able to fill the caller's storage with them. */
const MAX_ID_LENGTH = 512;
const VALID_SESSION = /^[!-~]{1,256}$/;
const MAX_IN_CONVERSATION = 200;
const MAX_OUTSIDE = 2000;
/** Stands for a conversation's last session, since an agent that only replies with messages may name no context. */
const LATEST = "latest";

type SavedSession = [id: string, session: string];

export function isSession(value: unknown): value is string {
  return typeof value === "string" && VALID_SESSION.test(value);
}

function keysFor(taskId?: string, contextId?: string): string[] {
  const keys = [taskId && `task:${taskId}`, contextId && `context:${contextId}`];
  return keys.filter((key): key is string => !!key && key.length <= MAX_ID_LENGTH);
}

function keysOfCall({ op, params }: Call): string[] {
  if (op === "send" || op === "stream") return keysFor(params.message.taskId, params.message.contextId);
  if (op === "listTasks") return keysFor(undefined, params.contextId);
  if ("taskId" in params) return keysFor(params.taskId);
  return "id" in params ? keysFor(params.id) : [];
}

function keysOfEvent(event: TaskEvent): string[] {
  if (event.type === "task") return keysFor(event.task.id, event.task.contextId);
  const { taskId, contextId } = event.type === "message" ? event.message : event;
  return keysFor(taskId, contextId);
}

/** The sessions of the latest tasks and contexts: those of one conversation, or those of calls outside any. */
export class AgentCoreSessions {
  readonly #holder: JsonObject;
  readonly #key: string;
  /** Starts each entry's id where callers share the list. Absent in a conversation. */
  readonly #scope?: string;

  private constructor(holder: JsonObject, key: string, scope?: string) {
    this.#holder = holder;
    this.#key = key;
    this.#scope = scope;
  }

  /** Keeps the sessions in a conversation as JSON, beside the agent's context and task ids. */
  static inConversation(conversation: Conversation, agentKey: string): AgentCoreSessions {
    return new AgentCoreSessions(conversation, `${agentKey}_sessions`);
  }

  /** Keeps them in an object that all callers share, where each finds only its own. */
  static ofCaller(shared: JsonObject, callerId = ""): AgentCoreSessions {
    return new AgentCoreSessions(shared, "sessions", JSON.stringify(callerId));
  }

  #withScope(keys: string[]): string[] {
    return this.#scope ? keys.map((key) => this.#scope + key) : [...keys, LATEST];
  }

  /** Oldest first. The caller may have stored or edited a conversation, so it is outside data. */
  #entries(): SavedSession[] {
    return listOf(this.#holder[this.#key]).filter((entry): entry is SavedSession => Array.isArray(entry));
  }

  /** The session of the task that a call names, or else of its context, or else the conversation's latest. */
  find(call: Call): string | undefined {
    const entries = this.#entries();
    const keys = this.#withScope(keysOfCall(call));
    return keys.map((key) => entries.find(([id]) => id === key)?.[1]).find(isSession);
  }

  /** Records the session of an event's task and context. Returns whether the event named either. */
  save(event: TaskEvent, session: string): boolean {
    const named = keysOfEvent(event);
    const keys = this.#withScope(named);
    const others = this.#entries().filter(([id]) => !keys.includes(id));
    const limit = this.#scope ? MAX_OUTSIDE : MAX_IN_CONVERSATION;
    this.#holder[this.#key] = [...others, ...keys.map((key) => [key, session])].slice(-limit);
    return named.length > 0;
  }
}
