import type { DatabaseSync, StatementSync } from "node:sqlite";
import { setImmediate } from "node:timers";
import { messageOf } from "../../lib/errors.ts";
import { retry } from "../../lib/retry.ts";
import { inNamespace, type SqlValue } from "../../stores/tables.ts";
import { migrate } from "./schema.ts";
import type { SqliteDriver } from "./driver.ts";

const LOCK_WAIT_MS = 5000;
const LOCK_RETRY_MS = 1;

interface FileOptions {
  namespace?: string;
  lockWaitMs?: number;
}

interface QueuedWrite {
  work(): unknown;
  resolve(result: unknown): void;
  reject(error: unknown): void;
  deadline: number;
}

/** A `node:sqlite` connection to a file that other processes may share. Writes in one tick of the event loop share a commit. */
export class FileDriver implements SqliteDriver {
  readonly maxValueBytes = 48 * 2 ** 20;
  readonly pollMs = 25;
  readonly #db: DatabaseSync;
  readonly #namespace: string | undefined;
  readonly #lockWaitMs: number;
  readonly #statements = new Map<string, StatementSync>();
  #lastRead = Promise.resolve();
  #queue: QueuedWrite[] = [];

  /** Takes over the connection, and brings its schema up to date. */
  constructor(db: DatabaseSync, { namespace, lockWaitMs = LOCK_WAIT_MS }: FileOptions = {}) {
    this.#db = db;
    this.#namespace = namespace;
    this.#lockWaitMs = lockWaitMs;
    try {
      this.#prepareFile();
    } catch (error) {
      db.close();
      throw error;
    }
  }

  query<Row>(sql: string, ...values: SqlValue[]): Row[] {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#db.prepare(inNamespace(sql, this.#namespace));
      this.#statements.set(sql, statement);
    }
    return statement.all(...values) as Row[];
  }

  read<T>(work: () => T): Promise<T> {
    // A writer never blocks a reader, but a process that is recovering the log after a crash does.
    const policy = {
      firstMs: LOCK_RETRY_MS,
      maxMs: LOCK_RETRY_MS,
      when: isLocked,
      until: Date.now() + this.#lockWaitMs,
    };
    // In turn, so that of many reads that begin together, the first are used and let go before the last take memory.
    const read = this.#lastRead.then(() => retry(policy, () => Promise.resolve(this.#transaction("BEGIN", work))));
    this.#lastRead = read.then(() => {}, () => {});
    return read;
  }

  write<T>(work: () => T): Promise<T> {
    return new Promise((resolve, reject) => {
      const write: QueuedWrite = { work, resolve, reject, deadline: performance.now() + this.#lockWaitMs };
      this.#queue.push(write);
      if (this.#queue.length === 1) setImmediate(() => this.#flush());
    });
  }

  close(): void {
    this.#db.close();
  }

  #prepareFile(): void {
    this.#db.exec(`PRAGMA busy_timeout = ${this.#lockWaitMs}`);
    // When two processes switch a new file to WAL at once, SQLite fails one of them instead of waiting.
    const deadline = performance.now() + this.#lockWaitMs;
    while (true) {
      try {
        this.#db.exec("PRAGMA journal_mode = WAL");
        break;
      } catch (error) {
        if (!isLocked(error) || performance.now() > deadline) throw error;
      }
    }
    this.#db.exec("PRAGMA synchronous = FULL");
    // Checkpoints every 40 MB. Random ids scatter writes over the indexes, and rarer checkpoints copy each page less often.
    this.#db.exec(`PRAGMA wal_autocheckpoint = 10000; PRAGMA journal_size_limit = ${64 * 2 ** 20}`);
    this.#transaction("BEGIN IMMEDIATE", () => migrate(this));
    // From here on, waiting for a lock must not stop the event loop.
    this.#db.exec("PRAGMA busy_timeout = 0");
  }

  #flush(): void {
    this.#queue = this.#commit(this.#queue);
    if (this.#queue.length) setTimeout(() => this.#flush(), LOCK_RETRY_MS);
  }

  /** Resolves or rejects each write. Returns those that must wait for another process's lock. */
  #commit(writes: QueuedWrite[]): QueuedWrite[] {
    try {
      const results = this.#transaction("BEGIN IMMEDIATE", () => writes.map(({ work }) => work()));
      writes.forEach(({ resolve }, index) => resolve(results[index]));
      return [];
    } catch (error) {
      const locked = isLocked(error);
      // Commits each alone, to find the one that fails. Savepoints would not do: a full disk may end the whole
      // transaction, or show only at its commit.
      if (!locked && writes.length > 1) return writes.flatMap((write) => this.#commit([write]));
      const waiting: QueuedWrite[] = [];
      for (const write of writes) {
        if (locked && performance.now() < write.deadline) waiting.push(write);
        else write.reject(error);
      }
      return waiting;
    }
  }

  #transaction<T>(begin: string, work: () => T): T {
    this.query(begin);
    try {
      const result = work();
      this.query("COMMIT");
      return result;
    } catch (error) {
      try {
        this.query("ROLLBACK");
      } catch {
        // After some failures SQLite has rolled back already, and Node 22.13 has no way to ask.
      }
      throw error;
    }
  }
}

function isLocked(error: unknown): boolean {
  return messageOf(error).includes("database is locked");
}
