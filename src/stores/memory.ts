import { ConfigError } from "../lib/errors.ts";
import { sizeOf } from "../lib/size.ts";
import { memoryDefault } from "../platform/memory.ts";
import { isSettled, isTerminal } from "../protocol/task.ts";
import { Kept, Room } from "./room.ts";
import type { Claim, ContextRecord, Store, TaskListener, TaskQuery, TaskRecord } from "./store.ts";
import { AGENT_KEY, newestFirst, StoreError, UNLISTED } from "./store.ts";

const FULL = "The agent is full of results that have yet to be read (the memory store's maxBytes): try again";

/** How much a memory store keeps. */
export interface MemoryStoreOptions {
  /** The maximum number of tasks. Conversations have a separate limit of the same size. Default: 10,000. */
  maxTasks?: number;
  /** The memory of all finished and waiting tasks, and separately of conversations. Default: 64 MiB, or 16 on Workers. */
  maxBytes?: number;
  /** Milliseconds to keep a finished task or an idle conversation. Default: until the store is full. */
  retentionMs?: number;
}

class KeptTask extends Kept<TaskRecord> {
  willPoll = false;
  claim?: Claim;
}

/**
 * The default store, which is lost when the process ends. When it is full, it drops the oldest results of the caller
 * that holds the most. A running task is never dropped.
 *
 * @example
 * ```ts
 * import { createHandler, createToolkit, memoryStore } from "@callcard/a2a";
 *
 * const toolkit = await createToolkit({ skills: [{ name: "echo", description: "Repeats", run: (task) => task.text }] });
 * const handler = createHandler(toolkit, { store: memoryStore({ maxTasks: 500, retentionMs: 60_000 }) });
 * await handler.close();
 * ```
 */
export function memoryStore(options: MemoryStoreOptions = {}): Store {
  const { maxTasks = 10_000, retentionMs = Infinity } = options;
  const { maxBytes = memoryDefault({ usually: 64, onWorkers: 16 }) } = options;
  for (const [name, value] of Object.entries({ maxTasks, maxBytes, retentionMs })) {
    if (!(value > 0)) throw new ConfigError("INVALID_OPTION", `Cannot make a memory store: "${name}" must be above 0`);
  }
  const tasks = new Map<string, KeptTask>();
  const claims = new Map<string, KeptTask>();
  const withDueAt = new Set<KeptTask>();
  const listeners = new Map<string, Set<TaskListener>>();
  const room = new Room<KeptTask>({ size: maxTasks, bytes: maxBytes });
  const contexts = new Map<string, Kept<ContextRecord>>();
  const contextRoom = new Room<Kept<ContextRecord>>({ size: maxTasks, bytes: maxBytes });

  /** Files a task under its new record, then drops others until the store is within its limits. */
  function keep(kept: KeptTask, record: TaskRecord): void {
    kept.record = record;
    if (record.dueAt === undefined) withDueAt.delete(kept);
    else withDueAt.add(kept);
    const { state } = record.task.status;
    if (isSettled(state)) {
      const bytes = sizeOf(record) + (kept.claim?.key.length ?? 0);
      room.add(kept, record.owner, isTerminal(state) ? "finished" : "waiting", bytes);
    } else {
      // A running task cannot be dropped, so measuring it at each chunk would be wasted work.
      room.remove(kept);
      kept.isUnread = kept.willPoll;
    }
    makeRoom(kept);
  }

  function makeRoom(spared?: KeptTask): void {
    for (let kept; (kept = room.nextToDrop(tasks.size, spared));) dropTask(kept);
  }

  function dropTask(kept: KeptTask): void {
    room.remove(kept);
    withDueAt.delete(kept);
    tasks.delete(kept.key);
    if (kept.claim) claims.delete(kept.claim.key);
  }

  function dropContext(kept: Kept<ContextRecord>): void {
    contextRoom.remove(kept);
    contexts.delete(kept.key);
  }

  function expire(): void {
    if (retentionMs === Infinity) return;
    const cutoff = Date.now() - retentionMs;
    for (let kept; (kept = room.finishedBy(cutoff));) {
      // With a webhook to deliver, its period starts again.
      if (withDueAt.has(kept)) room.add(kept, kept.record.owner, "finished", kept.bytes);
      else dropTask(kept);
    }
    for (let kept; (kept = contextRoom.finishedBy(cutoff));) dropContext(kept);
  }

  /** Without an owner, lists everyone's tasks. */
  function list(query: Partial<TaskQuery>): { records: TaskRecord[]; total: number } {
    expire();
    const { owner, contextId, state, since = "", after, limit } = query;
    const matches: TaskRecord[] = [];
    for (const { record } of tasks.values()) {
      const { task } = record;
      const isListed = owner === undefined ? !record.owner.startsWith(UNLISTED) : record.owner === owner;
      if (!isListed || (contextId ?? task.contextId) !== task.contextId) continue;
      if ((state ?? task.status.state) === task.status.state && task.status.timestamp! >= since) matches.push(record);
    }
    const rest = after ? matches.filter(({ task }) => newestFirst(task, { id: after.id, status: after }) > 0) : matches;
    rest.sort((one, other) => newestFirst(one.task, other.task));
    return { records: rest.slice(0, limit), total: matches.length };
  }

  return {
    isVolatile: true,
    create(record, claim, hints) {
      expire();
      const holder = claim && claims.get(claim.key);
      if (holder && holder.claim!.until > Date.now()) return Promise.resolve(holder.key);
      if (room.isClosedTo(record.owner)) makeRoom();
      if (room.isClosedTo(record.owner)) return Promise.reject(new StoreError("BUSY", FULL));
      const kept = new KeptTask(record.task.id, record);
      kept.willPoll = hints?.willPoll === true;
      kept.claim = claim;
      if (holder) holder.claim = undefined;
      if (claim) claims.set(claim.key, kept);
      tasks.set(kept.key, kept);
      keep(kept, record);
      return Promise.resolve(undefined);
    },
    get(id) {
      expire();
      const kept = tasks.get(id);
      if (kept?.queue) kept.isUnread = false;
      return Promise.resolve(kept?.record);
    },
    update(record, updates) {
      const kept = tasks.get(record.task.id);
      if (kept?.record.version !== record.version - 1) return Promise.resolve(false);
      keep(kept, record);
      listeners.get(kept.key)?.forEach((listener) => listener(record.version, updates));
      return Promise.resolve(true);
    },
    list(query) {
      const { records, total } = list(query);
      return Promise.resolve({ tasks: records.map(({ task }) => task), total });
    },
    listAll: (query) => Promise.resolve(list({ ...query, owner: undefined })),
    due(now, limit) {
      const due = [...withDueAt].map(({ record }) => record).filter((record) => record.dueAt! <= now);
      due.sort((one, other) => one.dueAt! - other.dueAt!);
      return Promise.resolve(due.slice(0, limit).map((record) => record.task.id));
    },
    watch(id, listener) {
      const watching = listeners.get(id) ?? new Set();
      listeners.set(id, watching.add(listener));
      return () => {
        if (watching.delete(listener) && watching.size === 0) listeners.delete(id);
      };
    },
    getContext(key) {
      expire();
      return Promise.resolve(contexts.get(key)?.record);
    },
    putContext(key, record) {
      const earlier = contexts.get(key);
      if ((earlier?.record.version ?? 0) !== record.version - 1) return Promise.resolve(false);
      if (earlier) dropContext(earlier);
      const added = new Kept(key, record);
      contexts.set(key, added);
      if (key !== AGENT_KEY) contextRoom.add(added, record.owner ?? "", "finished", sizeOf(record));
      const count = (): number => contexts.size - Number(contexts.has(AGENT_KEY));
      for (let kept; (kept = contextRoom.nextToDrop(count(), added));) dropContext(kept);
      return Promise.resolve(true);
    },
    close: () => Promise.resolve(),
  };
}
