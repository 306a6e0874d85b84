import type { SqlValue } from "../../stores/tables.ts";

/** All that the store needs of a SQLite binding. */
export interface SqliteDriver {
  /** The most bytes to put in one value; longer text is split across rows. Leave 100 bytes for the rest of the row. */
  maxValueBytes: number;
  /** Set where a write costs by the row. A short task is then overwritten, which takes fewer rows than a log. */
  isBilledByRow?: boolean;
  /** Set if other processes write too. SQLite cannot announce their updates, so the store asks for them this often. */
  pollMs?: number;
  /** Runs one statement with a `?` for each value, of which there are at most a dozen. The rows' type is not checked. */
  query<Row>(sql: string, ...values: SqlValue[]): Row[];
  /** Runs `work`, which only reads, on one consistent view of the database. */
  read<T>(work: () => T): Promise<T>;
  /** Runs `work` in a transaction and gives its result once that is durable. It may roll back and run `work` again. */
  write<T>(work: () => T): Promise<T>;
  close(): void;
}
