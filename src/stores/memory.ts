import { ConfigError } from "../lib/errors.ts";
import { isSettled, isTerminal, type Task } from "../protocol/task.ts";
import { Listeners } from "./listeners.ts";
import { type Kept, Room } from "./room.ts";
import { sizeOf } from "../lib/size.ts";
import {
  AGENT_KEY,
  type ContextRecord,
  type Store,
  StoreError,
  type TaskQuery,
  type TaskRecord,
  UNLISTED,
} from "./store.ts";

/** How much a memory store keeps. */
export interface MemoryStoreOptions {
  /** The maximum number of tasks. Conversations have a separate limit of the same size. Default: 10,000. */
  maxTasks?: number;
  /** The size, roughly as JSON, of all finished and waiting tasks, and separately of conversations. Default: 64 MiB. */
  maxBytes?: number;
  /** Milliseconds to keep a finished task or an idle conversation. Default: until the store is full. */
  retentionMs?: number;
}

interface TaskEntry extends Kept {
  record: TaskRecord;
  willPoll: boolean;
  claimKey: string | undefined;
  claimedUntil: number;
}

interface ContextEntry extends Kept {
  record: ContextRecord;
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
  const { maxTasks = 10_000, maxBytes = 64 * 1024 * 1024, retentionMs = Infinity } = options;
  for (const [name, value] of Object.entries({ maxTasks, maxBytes, retentionMs })) {
    if (!(value > 0)) throw new ConfigError("INVALID_OPTION", `Cannot make a memory store: "${name}" must be above 0`);
  }
  const tasks = new Map<string, TaskEntry>();
  const claims = new Map<string, TaskEntry>();
  const contexts = new Map<string, ContextEntry>();
  const withDueAt = new Set<TaskEntry>();
  const room = new Room(maxTasks, maxBytes);
  const contextRoom = new Room(maxTasks, maxBytes);
  const listeners = new Listeners();

  /** Files a task under its new record, then drops others until the store is within its limits. */
  function keep(entry: TaskEntry, record: TaskRecord): void {
    entry.record = record;
    if (record.dueAt === undefined) withDueAt.delete(entry);
    else withDueAt.add(entry);
    const { state } = record.task.status;
    if (isSettled(state)) {
      flattenText(record.task);
      room.add(entry, record.owner, isTerminal(state) ? "finished" : "waiting", sizeOf(record));
    } else {
      // A running task cannot be dropped, so measuring it at each chunk would be wasted work.
      room.remove(entry);
      entry.isUnread = entry.willPoll;
    }
    makeRoom(entry);
  }

  function makeRoom(spared?: TaskEntry): void {
    for (let kept = room.nextToDrop(tasks.size, spared); kept; kept = room.nextToDrop(tasks.size, spared)) {
      dropTask(kept.key);
    }
  }

  function dropTask(id: string): void {
    const entry = tasks.get(id)!;
    room.remove(entry);
    withDueAt.delete(entry);
    tasks.delete(id);
    if (entry.claimKey !== undefined && claims.get(entry.claimKey) === entry) claims.delete(entry.claimKey);
  }

  function dropContext(kept: Kept): void {
    contextRoom.remove(kept);
    contexts.delete(kept.key);
  }

  function expire(): void {
    if (retentionMs === Infinity) return;
    const cutoff = Date.now() - retentionMs;
    while (room.oldestFinished && room.oldestFinished.addedAt <= cutoff) {
      const { value: { key }, bytes } = room.oldestFinished;
      const entry = tasks.get(key)!;
      // With a webhook to deliver, its period starts again.
      if (withDueAt.has(entry)) room.add(entry, entry.record.owner, "finished", bytes);
      else dropTask(key);
    }
    while (contextRoom.oldestFinished && contextRoom.oldestFinished.addedAt <= cutoff) {
      dropContext(contextRoom.oldestFinished.value);
    }
  }

  return {
    isVolatile: true,
    create(record, claim, hints) {
      expire();
      const holder = claim && claims.get(claim.key);
      if (holder && holder.claimedUntil > Date.now()) return Promise.resolve(holder.record.task.id);
      if (room.isClosedTo(record.owner)) makeRoom();
      if (room.isClosedTo(record.owner)) {
        const message =
          "The agent is full of results that have yet to be read (the memory store's maxBytes): try again";
        return Promise.reject(new StoreError("BUSY", message));
      }
      const entry: TaskEntry = {
        key: record.task.id,
        record,
        willPoll: hints?.willPoll === true,
        isUnread: false,
        place: undefined,
        claimKey: claim?.key,
        claimedUntil: claim?.until ?? 0,
      };
      if (claim) claims.set(claim.key, entry);
      tasks.set(record.task.id, entry);
      keep(entry, record);
      return Promise.resolve(undefined);
    },
    get(id) {
      expire();
      const entry = tasks.get(id);
      if (entry && isSettled(entry.record.task.status.state)) entry.isUnread = false;
      return Promise.resolve(entry?.record);
    },
    update(record, updates) {
      const entry = tasks.get(record.task.id);
      if (entry?.record.version !== record.version - 1) return Promise.resolve(false);
      keep(entry, record);
      listeners.notify(record.task.id, record.version, updates);
      return Promise.resolve(true);
    },
    list(query) {
      expire();
      const { records, total } = listOf(tasks.values(), query, (owner) => owner === query.owner);
      return Promise.resolve({ tasks: records.map(({ task }) => task), total });
    },
    listAll(query) {
      expire();
      return Promise.resolve(listOf(tasks.values(), query, (owner) => !owner.startsWith(UNLISTED)));
    },
    due(now, limit) {
      const due = [...withDueAt].map(({ record }) => record).filter((record) => record.dueAt! <= now);
      due.sort((a, b) => a.dueAt! - b.dueAt!);
      return Promise.resolve(due.slice(0, limit).map((record) => record.task.id));
    },
    watch: (id, listener) => listeners.add(id, listener),
    getContext(key) {
      expire();
      return Promise.resolve(contexts.get(key)?.record);
    },
    putContext(key, record) {
      const earlier = contexts.get(key);
      if ((earlier?.record.version ?? 0) !== record.version - 1) return Promise.resolve(false);
      const entry = earlier ?? { key, record, isUnread: false, place: undefined };
      entry.record = record;
      contexts.set(key, entry);
      if (key === AGENT_KEY) return Promise.resolve(true);
      contextRoom.add(entry, record.owner ?? "", "finished", sizeOf(record));
      const count = (): number => contexts.size - Number(contexts.has(AGENT_KEY));
      const nextToDrop = (): Kept | undefined => contextRoom.nextToDrop(count(), entry);
      for (let kept = nextToDrop(); kept; kept = nextToDrop()) dropContext(kept);
      return Promise.resolve(true);
    },
    close: () => Promise.resolve(),
  };
}

function listOf(
  entries: Iterable<TaskEntry>,
  query: Omit<TaskQuery, "owner">,
  isListed: (owner: string) => boolean,
): { records: TaskRecord[]; total: number } {
  const { contextId, state, since = "", after, limit } = query;
  const matches: TaskRecord[] = [];
  for (const { record } of entries) {
    const { task } = record;
    if (!isListed(record.owner) || task.status.timestamp! < since) continue;
    if ((contextId ?? task.contextId) === task.contextId && (state ?? task.status.state) === task.status.state) {
      matches.push(record);
    }
  }
  const comesAfter = ({ id, status }: Task, timestamp: string, otherId: string): boolean =>
    status.timestamp === timestamp ? id < otherId : status.timestamp! < timestamp;
  const rest = after ? matches.filter(({ task }) => comesAfter(task, after.timestamp, after.id)) : matches;
  rest.sort((a, b) => comesAfter(a.task, b.task.status.timestamp!, b.task.id) ? 1 : -1);
  return { records: rest.slice(0, limit), total: matches.length };
}

/**
 * Engines keep streamed text as a tree with a node for each chunk, many times the size of the text. Running a regular
 * expression on it makes them replace the tree with one flat string.
 */
function flattenText({ artifacts = [] }: Task): void {
  for (const { parts } of artifacts) {
    for (const { text } of parts) if (text) /^./.test(text);
  }
}
