import { ConfigError } from "../lib/errors.ts";
import { sizeOf } from "../lib/size.ts";
import type { TaskUpdate } from "../protocol/event.ts";
import type { Task } from "../protocol/task.ts";
import { isOutage, storeFailure } from "./failures.ts";
import { StoreFeed } from "./feed.ts";
import { conditionsOf, END_OF, headOf, listedRecordOf, recordOf, writeSnapshot } from "./rows.ts";
import { fromSortKey, matchKey, MAX_ID_LENGTH, sortKey } from "./rows.ts";
import type { Claim, ContextRecord, ListedRecord, Store, TaskListener, TaskQuery, TaskRecord } from "./store.ts";
import { StoreError } from "./store.ts";
import type { Tables } from "./tables.ts";

const EXPIRY_BATCH = 500;

/** The options of a store that outlives its process. */
export interface DurableStoreOptions {
  /**
   * How long to keep a finished task or an idle conversation after its last write, in milliseconds. Default: they are
   * kept for ever. A task that is running, waiting for an answer or has a webhook to deliver is always kept.
   */
  retentionMs?: number;
  /** Keeps this agent apart from others in the same file or database: up to 32 letters, digits, `_` and `-`. */
  namespace?: string;
}

/** The checked `retentionMs`. `Infinity` keeps everything. */
export function retentionOf({ retentionMs = Infinity }: DurableStoreOptions): number {
  if (typeof retentionMs === "number" && retentionMs > 0) return retentionMs;
  throw new ConfigError(
    "INVALID_OPTION",
    `Cannot open the task store: "retentionMs" is the ${typeof retentionMs} "${retentionMs}", but must be a number ` +
      "of milliseconds above 0; leave it out to keep everything",
  );
}

/** The checked `namespace`, in lower case as SQLite compares names. With it, a name fits PostgreSQL's 63 bytes. */
export function namespaceOf({ namespace }: DurableStoreOptions): string | undefined {
  if (namespace === undefined) return undefined;
  if (typeof namespace === "string" && /^[\w-]{1,32}$/.test(namespace)) return namespace.toLowerCase();
  throw new ConfigError(
    "INVALID_OPTION",
    'Cannot open the task store: "namespace" must be 1 to 32 ASCII letters, digits, "_" and "-", such as "billing"',
  );
}

/** The store contract on the tables of any SQL database. */
export class DurableStore implements Store {
  readonly #tables: Tables;
  readonly #retentionMs: number;
  readonly #feed: StoreFeed;
  readonly #running = new Set<Promise<unknown>>();
  #sweeping = false;
  #sweepFailure?: StoreError;
  #closed?: Promise<void>;

  constructor(tables: Tables, retentionMs: number) {
    this.#tables = tables;
    this.#retentionMs = retentionMs;
    this.#feed = new StoreFeed(tables);
  }

  create(record: TaskRecord, claim?: Claim): Promise<string | undefined> {
    return this.#use(async (tables) => {
      if (record.task.id.length > MAX_ID_LENGTH) throw new Error(`A task id is at most ${MAX_ID_LENGTH} characters`);
      const storedClaim = claim && { key: await matchKey(claim.key), until: claim.until };
      const holder = await tables.create(await headOf(record), writeSnapshot(record.task), storedClaim);
      return holder && fromSortKey(holder);
    });
  }

  get(id: string, known?: TaskRecord): Promise<TaskRecord | undefined> {
    return this.#use(async (tables) => {
      const stored = await tables.get(sortKey(id), known?.version ?? 0);
      return stored && recordOf(stored, known);
    });
  }

  update(record: TaskRecord, updates: readonly TaskUpdate[]): Promise<boolean> {
    const { hint } = record;
    const mayAppend = hint === "append" || record.task.status.state === "working";
    const write = this.#use(async (tables) =>
      tables.update(await headOf(record, mayAppend), {
        hint,
        snapshot: () => writeSnapshot(record.task),
        entry: () => updates.length ? JSON.stringify(updates) : undefined,
      })
    );
    return this.#feed.writing(sortKey(record.task.id), record.version, updates, write);
  }

  async list(query: TaskQuery): Promise<{ tasks: Task[]; total: number; isCut?: boolean }> {
    const { records, ...summary } = await this.listAll(query, query.owner);
    return { tasks: records.map(({ task }) => task), ...summary };
  }

  /** Lists everyone's tasks, unless it is given an owner. */
  listAll(
    query: Omit<TaskQuery, "owner">,
    owner?: string,
  ): Promise<{ records: ListedRecord[]; total: number; isCut?: boolean }> {
    return this.#use(async (tables) => {
      const { limit, maxBytes = Number.MAX_SAFE_INTEGER, needs } = query;
      const { all, page } = await conditionsOf(query, owner);
      const mark = needs && END_OF[needs];
      const [rows, total] = await Promise.all([tables.page(page, limit, maxBytes, mark), tables.count(all)]);
      const records: ListedRecord[] = [];
      let bytesReadWhole = 0;
      for (const row of rows) {
        if (!row || bytesReadWhole > maxBytes) return { records, total, isCut: true };
        const listed = listedRecordOf(row, mark !== undefined);
        const record = listed ?? await this.get(fromSortKey(row.id));
        if (!listed) bytesReadWhole += sizeOf(record);
        if (record) records.push({ task: record.task, owner: record.owner, notes: record.notes });
      }
      return { records, total };
    });
  }

  /** Also starts deleting expired rows. A server calls this every few seconds, so the store needs no timer. */
  due(now: number, limit: number): Promise<string[]> {
    return this.#use(async (tables) => {
      const failure = this.#sweepFailure;
      this.#sweepFailure = undefined;
      if (failure) throw failure;
      const rows = await tables.due(now, limit);
      if (!this.#sweeping) void this.#sweep();
      return rows.map(({ id }) => fromSortKey(id));
    });
  }

  watch(id: string, listener: TaskListener): () => void {
    if (this.#closed) return () => {};
    return this.#feed.add(sortKey(id), listener, this.#tables.follow?.(sortKey(id), this.#feed));
  }

  getContext(key: string): Promise<ContextRecord | undefined> {
    return this.#use(async (tables) => {
      const stored = await tables.getContext(await matchKey(key));
      return stored && { version: stored.version, value: JSON.parse(stored.value) };
    });
  }

  putContext(key: string, { version, value }: ContextRecord): Promise<boolean> {
    return this.#use(async (tables) => tables.putContext(await matchKey(key), version, JSON.stringify(value)));
  }

  /** Deletes one batch of what has outlived the retention period, and says whether there may be more. */
  async expire(): Promise<boolean> {
    if (this.#retentionMs === Infinity) return false;
    return await this.#use((tables) => tables.expire(Date.now() - this.#retentionMs, EXPIRY_BATCH));
  }

  close(): Promise<void> {
    this.#closed ??= Promise.allSettled(this.#running).then(() => {
      this.#feed.close();
      return this.#tables.close();
    });
    return this.#closed;
  }

  async #sweep(): Promise<void> {
    this.#sweeping = true;
    try {
      let hasMore = true;
      while (hasMore) hasMore = await this.expire();
    } catch (error) {
      // Nobody awaits a sweep, so the next `due` throws its failure. An outage is skipped: other calls report it.
      if (error instanceof StoreError && !isOutage(error)) this.#sweepFailure = error;
    }
    this.#sweeping = false;
  }

  /** Runs `work` so that `close` waits for it, and turns its failure into a `StoreError`. */
  async #use<T>(work: (tables: Tables) => Promise<T>): Promise<T> {
    if (this.#closed) throw storeFailure("STORE_CLOSED");
    const running = new Promise<T>((resolve) => resolve(work(this.#tables)));
    this.#running.add(running);
    try {
      return await running;
    } catch (error) {
      throw this.#tables.toStoreError(error);
    } finally {
      this.#running.delete(running);
    }
  }
}
