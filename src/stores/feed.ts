import { retry } from "../lib/retry.ts";
import { unref } from "../platform/unref.ts";
import type { TaskUpdate } from "../protocol/event.ts";
import type { TaskListener } from "./store.ts";

const RETRY_MS = 250;

/** The end of a task's log. */
export interface LogTail {
  version: number;
  /** The version of the snapshot. The log has an entry for each later version that had updates. */
  base: number;
  entries: Map<number, string>;
}

/** What the feed reads of the database. */
export interface UpdateLog {
  tail(id: string, after: number): Promise<LogTail | undefined>;
  /** The versions of those of these tasks that exist. It may give none if no other process has written since. */
  versions(ids: string[]): Promise<{ id: string; version: number }[]>;
}

/** A task that has listeners. */
interface Watched {
  listeners: Set<TaskListener>;
  /** The last version announced to them, or the task's version when they were added; 0 if unknown. */
  announced: number;
  /** The last version that is known to be stored. */
  stored: number;
  /** How many writes this process has under way. Each announces itself, so the log need not be read for it. */
  pendingWrites: number;
  isCatchingUp: boolean;
}

/** Gives a task's listeners one sequence of updates, from this process and from others. Every id here is a sort key. */
export class StoreFeed {
  readonly #log: UpdateLog;
  readonly #watched = new Map<string, Watched>();
  readonly #closing = new AbortController();
  #pollMs?: number;
  #timer?: ReturnType<typeof setTimeout>;

  constructor(log: UpdateLog) {
    this.#log = log;
  }

  /** Aborts when the store closes. */
  get signal(): AbortSignal {
    return this.#closing.signal;
  }

  /** The tasks that someone is watching. */
  get ids(): string[] {
    return [...this.#watched.keys()];
  }

  /** Adds a listener to a task whose current version is `version`, or 0 if that is unknown. */
  add(id: string, listener: TaskListener, version = 0): () => void {
    const task = this.#watched.get(id) ??
      { listeners: new Set(), announced: version, stored: 0, pendingWrites: 0, isCatchingUp: false };
    task.listeners.add(listener);
    this.#watched.set(id, task);
    this.pollEvery(this.#pollMs);
    return () => {
      if (task.listeners.delete(listener) && task.listeners.size === 0) this.#watched.delete(id);
    };
  }

  /** Awaits a write of this process, and announces it if it took effect. */
  async writing(
    id: string,
    version: number,
    updates: readonly TaskUpdate[],
    write: Promise<boolean>,
  ): Promise<boolean> {
    const task = this.#watched.get(id);
    if (task) task.pendingWrites++;
    try {
      const written = await write;
      if (written) this.#announce(id, version, updates);
      return written;
    } finally {
      if (task && --task.pendingWrites === 0) void this.#catchUp(id, task);
    }
  }

  /** Called when any process, including this one, has stored this version. */
  changed(id: string, version: number): void {
    const task = this.#watched.get(id);
    if (!task || version <= task.announced) return;
    task.announced ||= version - 1;
    task.stored = Math.max(task.stored, version);
    void this.#catchUp(id, task);
  }

  /** Makes every listener read its task again, when news may have been lost. */
  refresh(): void {
    for (const task of [...this.#watched.values()]) {
      task.announced = task.stored = 0;
      task.listeners.forEach((listener) => listener());
    }
  }

  /** Asks the database for news this often, while anyone watches. `undefined` stops it. */
  pollEvery(ms: number | undefined): void {
    this.#pollMs = ms;
    if (this.#timer !== undefined || ms === undefined || this.#watched.size === 0) return;
    this.#timer = setTimeout(async () => {
      // Nothing is lost by a failure: the next poll runs the same query.
      const rows = this.#pollMs === undefined ? [] : await this.#log.versions(this.ids).catch(() => []);
      this.#timer = undefined;
      this.pollEvery(this.#pollMs);
      for (const { id, version } of rows) this.changed(id, version);
    }, ms);
    unref(this.#timer);
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#watched.clear();
    this.#closing.abort();
  }

  #announce(id: string, version: number, updates?: readonly TaskUpdate[]): void {
    const task = this.#watched.get(id);
    if (!task || version <= task.announced) return;
    const hasSkipped = task.announced !== 0 && version > task.announced + 1;
    task.announced = version;
    task.listeners.forEach((listener) => listener(version, hasSkipped ? undefined : updates));
  }

  /** Reads the log and announces what is stored but not yet announced. */
  async #catchUp(id: string, task: Watched): Promise<void> {
    if (task.isCatchingUp) return;
    task.isCatchingUp = true;
    const isWatched = (): boolean => this.#watched.get(id) === task;
    // After a task's last update no more news will prompt a read, so a failed one is repeated while someone listens.
    const policy = { firstMs: RETRY_MS, maxMs: RETRY_MS, when: isWatched, signal: this.signal };
    while (task.announced < task.stored && !task.pendingWrites && isWatched()) {
      const { announced, stored } = task;
      const tail = await retry(policy, () => this.#log.tail(id, announced)).catch(() => undefined);
      if (task.stored === stored) task.stored = 0;
      if (!tail) task.listeners.forEach((listener) => isWatched() && listener());
      else if (tail.base > announced) this.#announce(id, tail.version);
      else {
        for (let version = announced + 1; version <= tail.version; version++) {
          this.#announce(id, version, JSON.parse(tail.entries.get(version) ?? "[]"));
        }
      }
    }
    task.isCatchingUp = false;
  }
}
