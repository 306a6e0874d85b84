// What a durable store asks of its database. Every id, owner, context, stamp and key here is already a key (rows.ts),
// and everything else is JSON text, so a database needs to know nothing of tasks.
import type { TaskState } from "../protocol/task.ts";
import type { StoreFeed, UpdateLog } from "./feed.ts";
import { type Claim, StoreError, type UpdateHint } from "./store.ts";

export type SqlValue = string | number | null;

/** The small part of a task, which every write replaces. */
export interface TaskHead {
  id: string;
  owner: string;
  context: string;
  state: TaskState;
  /** The status's timestamp. */
  stamp: string;
  version: number;
  dueAt: number | null;
  /** When the retention period started; null while the task must be kept. */
  finishedAt: number | null;
  /** The record's owner and notes, and after an append the task's status. */
  notes: string;
}

/** A task as it was last written whole, and the lists of updates appended since, oldest first. */
export interface StoredTask extends Pick<TaskHead, "version" | "dueAt" | "notes"> {
  /** Without it, `log` holds only the entries after the version that the reader has. */
  snapshot: string | null;
  log: string[];
}

/** A row of a list. `isAppended` says that the task has been written since its snapshot. */
export type ListedRow = Pick<TaskHead, "id" | "notes"> & { snapshot: string; log: string[]; isAppended: boolean };

/** One update, as a snapshot or as a log entry. Each is serialized only if it is needed. */
export interface RowChange {
  hint: UpdateHint | undefined;
  /** The whole task. */
  snapshot(): string;
  /** The list of updates, unless it is empty. */
  entry(): string | undefined;
}

/** A condition on `callcard_tasks`, with a `?` for each value. */
export interface SqlCondition {
  sql: string;
  values: string[];
  /** The tested column that rules out the most tasks. Every index starts with the owner, so without one there is none. */
  narrowest?: "owner" | "state" | "context";
}

export interface Tables extends UpdateLog {
  /** Inserts the task, unless another holds the claim: then it returns that task's id. */
  create(head: TaskHead, snapshot: string, claim: Claim | undefined): Promise<string | undefined>;
  /** `after` is the version that the reader has, or 0. The snapshot is left out if the log leads on from there. */
  get(id: string, after: number): Promise<StoredTask | undefined>;
  /**
   * Appends the entry, or writes the snapshot and empties the log, as the hint says. Without a hint, it appends if the
   * task was and stays `working`.
   */
  update(head: TaskHead, change: RowChange): Promise<boolean>;
  /**
   * Given a `mark`, each snapshot is cut before the first such character, and no log is read. Once the texts pass
   * `maxBytes`, no more are read, and the remaining rows are `null`.
   */
  page(where: SqlCondition, limit: number, maxBytes: number, mark?: string): Promise<(ListedRow | null)[]>;
  count(where: SqlCondition): Promise<number>;
  due(now: number, limit: number): Promise<{ id: string }[]>;
  /** Has the feed learn of other processes' writes to a task, and gives its version if that is at hand. Never throws. */
  follow?(id: string, feed: StoreFeed): number | undefined;
  getContext(key: string): Promise<{ version: number; value: string } | undefined>;
  putContext(key: string, version: number, value: string): Promise<boolean>;
  /** Deletes up to `limit` tasks, and as many conversations, idle since `before`. Says whether there may be more. */
  expire(before: number, limit: number): Promise<boolean>;
  /** Classifies an error from one of the methods above. */
  toStoreError(thrown: unknown): StoreError;
  close(): Promise<void>;
}

/** The indexes on `callcard_tasks` in schema version 1. */
export const TASK_INDEXES = [
  "CREATE INDEX callcard_tasks_by_owner ON callcard_tasks (owner, stamp, id)",
  "CREATE INDEX callcard_tasks_by_state ON callcard_tasks (owner, state, stamp, id)",
  "CREATE INDEX callcard_tasks_by_context ON callcard_tasks (owner, context, stamp, id)",
  "CREATE INDEX callcard_tasks_due ON callcard_tasks (due_at) WHERE due_at IS NOT NULL",
  "CREATE INDEX callcard_tasks_finished ON callcard_tasks (finished_at) WHERE finished_at IS NOT NULL",
  "CREATE UNIQUE INDEX callcard_tasks_claim ON callcard_tasks (claim) WHERE claim IS NOT NULL",
];
export const CREATE_VERSION_TABLE = "CREATE TABLE IF NOT EXISTS callcard_schema (version INTEGER NOT NULL)";
export const SELECT_VERSION = "SELECT coalesce(max(version), 0) AS version FROM callcard_schema";

/** The statements that make each schema version from the one before. Once released, an entry never changes. */
export type Migrations = readonly (readonly string[])[];

/** The statements that bring a database at `version` (0 if empty) up to date. Throws if it is ahead of `migrations`. */
export function pendingStatements(migrations: Migrations, version: number): string[] {
  if (version > migrations.length) {
    throw new StoreError(
      "STORE_TOO_NEW",
      `The task store has schema version ${version} and this release of Callcard knows only up to ` +
        `${migrations.length}: upgrade Callcard, or use another database`,
    );
  }
  if (version === migrations.length) return [];
  return [
    ...migrations.slice(version).flat(),
    "DELETE FROM callcard_schema",
    `INSERT INTO callcard_schema (version) VALUES (${migrations.length})`,
  ];
}

/** The statement with the names of its tables and indexes in `namespace`, so that no query can reach another's rows. */
export function inNamespace(statement: string, namespace: string | undefined): string {
  return namespace ? statement.replace(/\bcallcard_\w+/g, `"${namespace}:$&"`) : statement;
}
