import { CallcardError } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import type { TaskUpdate } from "../protocol/event.ts";
import type { Task, TaskState } from "../protocol/task.ts";

/** A task as it is stored. Nobody changes a record after handing it over, so a store need not copy it. */
export interface TaskRecord {
  /** The task. It always has a `contextId` and a `status.timestamp`. */
  task: Task;
  /** The caller that it belongs to. An update may change it. */
  owner: string;
  /** 1 when created, and one more at each update. */
  version: number;
  /** When a server must next look at it, in epoch milliseconds: its lease expires, or a webhook is due. */
  dueAt?: number;
  /** The server's own bookkeeping: small JSON that a store keeps and does not read. */
  notes: JsonObject;
  /** How best to store this version. It need not be kept. It is here so that a wrapper of `update` cannot drop it. */
  hint?: UpdateHint;
}

/** Stops a message that is sent twice from creating two tasks. */
export interface Claim {
  /** Identifies the caller and the message. */
  key: string;
  /** When the key is free again, in epoch milliseconds. */
  until: number;
}

/** Which tasks to list. The order is by `status.timestamp`, then by id, both descending. */
export interface TaskQuery {
  /** Only this owner's. */
  owner: string;
  /** Only this conversation's. */
  contextId?: string;
  /** Only those in this state. */
  state?: TaskState;
  /** Only those whose timestamp is this or later. Timestamps have the form of `toISOString`, so they sort as text. */
  since?: string;
  /** Only those that come after this position in the order. It does not affect `total`. */
  after?: { timestamp: string; id: string };
  /** The maximum number of tasks to return. */
  limit: number;
  /** Lets the store stop, and say `isCut`, once the tasks that it has read hold more than this. */
  maxBytes?: number;
  /** Lets the store leave out artifacts, and with `"status"` the history too. By default tasks are listed whole. */
  needs?: "status" | "history";
}

/** What decides the order of a `TaskQuery`. */
type Ordered = Pick<Task, "id"> & { status: { timestamp?: string } };

/** Compares tasks for that order. */
export function newestFirst(one: Ordered, other: Ordered): number {
  const [ours, theirs] = [one.status.timestamp!, other.status.timestamp!];
  if (ours !== theirs) return ours < theirs ? 1 : -1;
  return Number(one.id < other.id) - Number(one.id > other.id);
}

/** Comes before the owner of a task whose send was answered with a message, since that task belongs in no list. */
export const UNLISTED = "-";

/** A task in a list of every owner's. */
export type ListedRecord = Pick<TaskRecord, "task" | "owner" | "notes">;

/**
 * How an update is best stored. `"append"`: its updates are all that changed in the task, whatever the states.
 * `"compact"`: many earlier updates have been superseded, so the task is worth writing whole.
 */
export type UpdateHint = "append" | "compact";

/** The `ContextRecord` that names the store's agent, and is never forgotten. Conversations' keys are JSON lists. */
export const AGENT_KEY = "agent";

/** A conversation as it is stored. */
export interface ContextRecord {
  /** 1 when created, and one more at each update. */
  version: number;
  /** JSON that a store keeps and does not read. */
  value: JsonObject;
  /** The caller that it belongs to, for a store that shares its room among callers. A store need not keep it. */
  owner?: string;
}

/**
 * Called when a task reaches `version`, with the `updates` that led there if the store has them. Without `updates`, or
 * without any argument (the store may have missed an update), the listener reads the task again.
 */
export type TaskListener = (version?: number, updates?: readonly TaskUpdate[]) => void;

/**
 * Where tasks and conversations live. Each write is atomic, and durable when its promise resolves; a failure rejects.
 * A store may forget old tasks: never a running one, and one with a `dueAt` only for lack of room. A server tries a
 * write again only if it failed with the `StoreError` code `STORE_UNAVAILABLE`. A store may ignore hints and `known`,
 * which only save work.
 */
export interface Store {
  /**
   * Stores a new task, unless `claim.key` is still held: then it stores nothing and gives the holder's id. `willPoll`
   * says that the caller has no connection open, and will come back for the result.
   */
  create(record: TaskRecord, claim?: Claim, hints?: { willPoll?: boolean }): Promise<string | undefined>;
  /**
   * The whole record, or `undefined` if there is none. `known` is a version of it that was stored earlier, so that a
   * store need only read what has changed since.
   */
  get(id: string, known?: TaskRecord): Promise<TaskRecord | undefined>;
  /**
   * Replaces the record if the stored version is `record.version - 1`, and says whether it did. Listeners are called
   * once it is durable. `updates` lead from the old `task` to the new one. While both states are `working` nothing else
   * in `task` differs, so a store can append them instead of writing the task again.
   */
  update(record: TaskRecord, updates: readonly TaskUpdate[]): Promise<boolean>;
  /** A page of tasks, and how many match in all. `isCut` says that more follow, which `maxBytes` kept out. */
  list(query: TaskQuery): Promise<{ tasks: Task[]; total: number; isCut?: boolean }>;
  /** Like `list`, for every owner that does not start with `-`. Without it, an admin cannot list tasks. */
  listAll?(query: Omit<TaskQuery, "owner">): Promise<{ records: ListedRecord[]; total: number; isCut?: boolean }>;
  /** The ids of up to `limit` tasks whose `dueAt` is `now` or earlier, earliest first. */
  due(now: number, limit: number): Promise<string[]>;
  /** Calls `listener` after each later update of the task, by any process, until the returned function is called. */
  watch(id: string, listener: TaskListener): () => void;
  /** The conversation with this key. */
  getContext(key: string): Promise<ContextRecord | undefined>;
  /** Stores a conversation if the stored version is `record.version - 1` (0 if absent), and says whether it did. */
  putContext(key: string, record: ContextRecord): Promise<boolean>;
  /** Releases connections and timers. Whoever made the store calls it. */
  close(): Promise<void>;
  /** Set it if each write is costly: a stream is then written once `size` updates wait, or `ms` after the last write. */
  readonly batch?: { size: number; ms: number };
  /** Set it if the store ends with its process, and so forgets which messages it has seen. */
  readonly isVolatile?: boolean;
}

/** A store is down, full, or of a newer format. The message is safe to show to a caller; details are in `cause`. */
export class StoreError extends CallcardError {
  /** The name of the error's class. */
  override name = "StoreError";
}
