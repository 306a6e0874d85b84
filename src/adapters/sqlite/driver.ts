import { messageOf } from "../../lib/errors.ts";
import { type FailureCode, storeFailure } from "../../stores/failures.ts";
import type { StoreError } from "../../stores/store.ts";

export type SqlValue = string | number | null;

/** All that the store needs of a SQLite binding. The store itself sends no `BEGIN` and no `PRAGMA`. */
export interface SqliteDriver {
  /** The most bytes to put in one value; longer text is split across rows. Leave 100 bytes for the rest of the row. */
  maxValueBytes: number;
  /** Set where a write costs by the row. A short task is then overwritten, which takes fewer rows than a log. */
  isBilledByRow?: boolean;
  /** Runs one statement with a `?` for each value, of which there are at most a dozen, and gives its rows. */
  query(sql: string, values: SqlValue[]): unknown[];
  /** Runs `work`, which only reads, on one consistent view of the database. */
  read<T>(work: () => T): T | Promise<T>;
  /** Runs `work` in a transaction and gives its result once that is durable. It may roll back and run `work` again. */
  write<T>(work: () => T): T | Promise<T>;
  close(): void;
}

/** Runs one statement. The type of its rows is not checked. */
export function query<Row>(driver: SqliteDriver, sql: string, ...values: SqlValue[]): Row[] {
  return driver.query(sql, values) as Row[];
}

// Matched against SQLite's messages, since every binding passes those on and not all pass on the numeric codes.
const FAILURES: [RegExp, FailureCode][] = [
  [/disk is full/, "STORE_FULL"],
  [/is locked|locking protocol|disk I\/O error|out of memory/, "STORE_UNAVAILABLE"],
  [/unable to open|readonly database|permission denied/i, "STORE_REFUSED"],
  [/not a database|is malformed|malformed database/, "STORE_DAMAGED"],
];

export function sqliteFailure(thrown: unknown): StoreError {
  const message = messageOf(thrown);
  return storeFailure(FAILURES.find(([pattern]) => pattern.test(message))?.[1] ?? "STORE_FAILED", thrown);
}
