// A user's own store, with only what the contract requires: it has no optional member and ignores optional
// arguments. It keeps JSON, as one on a database would, and appends where that contract lets it.
import { foldAll } from "../../src/protocol/fold.ts";

export function ownStore() {
  const [rows, claims, contexts] = [new Map(), new Map(), new Map()];
  const watchers = new Set();
  const copy = (value) => value && JSON.parse(JSON.stringify(value));
  const rowOf = ({ task, owner, version, dueAt, notes }) => copy({ task, owner, version, dueAt, notes });
  const isBefore = (one, other) =>
    one.timestamp === other.timestamp ? one.id < other.id : one.timestamp < other.timestamp;
  const placeOf = ({ id, status }) => ({ id, timestamp: status.timestamp });
  const store = {
    create(record, claim) {
      const holder = claims.get(claim?.key);
      if (holder?.until > Date.now()) return holder.id;
      if (claim) claims.set(claim.key, { id: record.task.id, until: claim.until });
      rows.set(record.task.id, rowOf(record));
    },
    get: (id) => copy(rows.get(id)),
    update(record, updates) {
      const { id } = record.task;
      const old = rows.get(id);
      if (old?.version !== record.version - 1) return false;
      const appends = [old, record].every(({ task }) => task.status.state === "working");
      rows.set(id, rowOf(appends ? { ...record, task: foldAll(old.task, updates) } : record));
      for (const watcher of watchers) if (watcher.id === id) watcher.listener(record.version);
      return true;
    },
    list({ owner, contextId, state, since = "", after, limit }) {
      const all = [...rows.values()].filter((row) => row.owner === owner).map(({ task }) => task).filter((task) =>
        task.contextId === (contextId ?? task.contextId) && task.status.state === (state ?? task.status.state) &&
        task.status.timestamp >= since
      );
      all.sort((one, other) => isBefore(placeOf(one), placeOf(other)) ? 1 : -1);
      const rest = all.filter((task) => !after || isBefore(placeOf(task), after));
      return { tasks: copy(rest.slice(0, limit)), total: all.length };
    },
    due(now, limit) {
      const due = [...rows.values()].filter(({ dueAt }) => dueAt <= now).sort((a, b) => a.dueAt - b.dueAt);
      return due.slice(0, limit).map(({ task }) => task.id);
    },
    getContext: (key) => copy(contexts.get(key)),
    putContext(key, record) {
      if ((contexts.get(key)?.version ?? 0) !== record.version - 1) return false;
      contexts.set(key, copy(record));
      return true;
    },
    close() {},
  };
  for (const [name, method] of Object.entries(store)) store[name] = (...args) => Promise.resolve(method(...args));
  store.watch = (id, listener) => {
    const watcher = { id, listener };
    watchers.add(watcher);
    return () => watchers.delete(watcher);
  };
  return store;
}
