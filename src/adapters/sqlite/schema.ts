import { CREATE_VERSION_TABLE, type Migrations, pendingStatements } from "../../stores/tables.ts";
import { SELECT_VERSION, TASK_INDEXES } from "../../stores/tables.ts";
import type { SqliteDriver } from "./driver.ts";

// JSON lives apart from the rows that it belongs to, because SQLite rewrites a whole row to change any of it.
function textTable(name: string): string {
  return `CREATE TABLE ${name} (
    holder INTEGER NOT NULL,
    slot INTEGER NOT NULL,
    piece INTEGER NOT NULL,
    text TEXT NOT NULL,
    UNIQUE (holder, slot, piece)
  )`;
}

export const MIGRATIONS: Migrations = [[
  `CREATE TABLE callcard_tasks (
    n INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    context TEXT NOT NULL,
    state TEXT NOT NULL,
    stamp TEXT NOT NULL,
    version INTEGER NOT NULL,
    base INTEGER NOT NULL,
    due_at REAL,
    finished_at REAL,
    claim TEXT,
    claim_until REAL
  )`,
  ...TASK_INDEXES,
  textTable("callcard_task_texts"),
  `CREATE TABLE callcard_contexts (
    n INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    version INTEGER NOT NULL,
    written_at REAL NOT NULL
  )`,
  "CREATE INDEX callcard_contexts_written ON callcard_contexts (written_at)",
  textTable("callcard_context_texts"),
]];

/** Brings the schema up to date. Call it inside a write transaction, before any other use of the database. */
export function migrate(driver: SqliteDriver, migrations: Migrations = MIGRATIONS): void {
  driver.query(CREATE_VERSION_TABLE);
  const [{ version }] = driver.query<{ version: number }>(SELECT_VERSION);
  for (const statement of pendingStatements(migrations, version)) driver.query(statement);
}
