import type { Fetch } from "../http/fetch.ts";
import type { Usage } from "../model/chat.ts";
import type { Client } from "../model/client.ts";
import type { TaskState } from "../protocol/task.ts";
import type { Store } from "../stores/store.ts";
import type { Caller } from "../tool/tool.ts";
import type { AccessOptions } from "./access.ts";
import type { ServerLimits } from "./limits.ts";
import type { AgentProfile } from "./profile.ts";

/** Where webhooks may go, and how they get there. */
export interface PushOptions {
  /** Origins that may be called although they are not public https ones, such as `http://localhost:9000`. */
  allowOrigins?: string[];
  /** Sends the notifications. Give one that goes through an egress proxy to vet the addresses that names resolve to. */
  fetch?: Fetch;
}

/** A finished turn of a task. */
export interface TaskReport {
  /** The task. */
  taskId: string;
  /** Its conversation. */
  contextId: string;
  /** The skill that ran, if one was chosen. */
  skill?: string;
  /** The state that the turn left the task in: `working` if it was handed over to another instance. */
  state: TaskState;
  /** Who called, when the server has `auth`. */
  caller?: Caller;
  /** How long the turn took. */
  ms: number;
  /** The tokens that the server's model used in this turn. */
  usage: Usage;
}

/** How to serve an agent. */
export interface HandlerOptions extends AccessOptions {
  /** What the card says. Without it, the config file's `a2a` block. */
  a2a?: AgentProfile;
  /** The model behind `content` skills. It also chooses a skill when the caller names none. */
  client?: Client;
  /** Where tasks live: `memoryStore()` by default. A store that you give is yours to close. */
  store?: Store;
  /** The agent's former name, which confirms that a store that bears it is this agent's. */
  renamedFrom?: string;
  /** Says whether a caller may list, read and cancel everyone's tasks. It needs `auth`. */
  admin?: (caller: Caller) => boolean | Promise<boolean>;
  /** Lets callers register webhooks. */
  push?: boolean | PushOptions;
  /** Limits to change from their defaults. */
  limits?: Partial<ServerLimits>;
  /** Called after each turn, and when a task fails because its process died. */
  onTask?: (report: TaskReport) => void;
  /** Called with each error that the caller is not shown. By default they go to the console. */
  onError?: (error: unknown, about: { taskId?: string }) => void;
}

/** What the runtime offers for one request. */
export interface RequestContext {
  /** Keeps the runtime alive for work that outlives the response. */
  waitUntil?(work: Promise<unknown>): void;
}
