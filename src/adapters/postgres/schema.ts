import type { Sql } from "postgres";
import { CREATE_VERSION_TABLE, inNamespace, type Migrations, pendingStatements } from "../../stores/tables.ts";
import { SELECT_VERSION, TASK_INDEXES } from "../../stores/tables.ts";

/** The advisory lock that lets one instance migrate at a time: "call" in ASCII. */
const MIGRATION_LOCK = 0x63616c6c;

// JSON is kept as text, since `jsonb` refuses NUL and lone surrogates. An append leaves a large snapshot where it is.
export const MIGRATIONS: Migrations = [[
  `CREATE TABLE callcard_tasks (
    id text COLLATE "C" PRIMARY KEY,
    owner text COLLATE "C" NOT NULL,
    context text COLLATE "C" NOT NULL,
    state text COLLATE "C" NOT NULL,
    stamp text COLLATE "C" NOT NULL,
    version integer NOT NULL,
    base integer NOT NULL,
    due_at double precision,
    finished_at double precision,
    claim text COLLATE "C",
    claim_until double precision,
    notes text NOT NULL,
    snapshot text NOT NULL
  )`,
  ...TASK_INDEXES,
  `CREATE TABLE callcard_log (
    task text COLLATE "C" NOT NULL,
    version integer NOT NULL,
    entry text NOT NULL,
    PRIMARY KEY (task, version)
  )`,
  `CREATE TABLE callcard_contexts (
    key text COLLATE "C" PRIMARY KEY,
    version integer NOT NULL,
    written_at double precision NOT NULL,
    value text NOT NULL
  )`,
  "CREATE INDEX callcard_contexts_written ON callcard_contexts (written_at)",
]];

/** Where a store's tables are. */
export interface Place {
  /** A quoted identifier. Without it, the connection's `search_path` decides, which a pooler may refuse or ignore. */
  schema?: string;
  namespace?: string;
}

/** The statement with its tables in their place. An index takes no schema, since it goes where its table is. */
export function placed(statement: string, { schema, namespace }: Place): string {
  const named = inNamespace(statement, namespace);
  if (!schema) return named;
  return named.replace(/("[\w-]+:)?\bcallcard_(tasks|log|contexts|schema)\b/g, (table) => `${schema}.${table}`);
}

/** Brings the schema up to date. If it already is, this takes no lock and needs no right to create anything. */
export async function migrate(sql: Sql, migrations: Migrations = MIGRATIONS, place: Place = {}): Promise<void> {
  const { schema } = place;
  const [{ present }] = await sql`SELECT to_regclass(${placed("callcard_schema", place)}) IS NOT NULL AS present`;
  if (present) {
    const [{ version }] = await sql.unsafe(placed(SELECT_VERSION, place));
    if (pendingStatements(migrations, version).length === 0) return;
  }
  // At a stricter level, an instance that had waited for the lock would not see what the one before it did.
  await sql.begin("isolation level read committed", async (transaction) => {
    await transaction`SELECT pg_advisory_xact_lock(${MIGRATION_LOCK})`;
    if (schema) {
      // "IF NOT EXISTS" would need the right to create a schema even where it exists.
      const [{ missing }] = await transaction`SELECT to_regnamespace(${schema}) IS NULL AS missing`;
      if (missing) await transaction.unsafe(`CREATE SCHEMA ${schema}`);
    }
    await transaction.unsafe(placed(CREATE_VERSION_TABLE, place));
    const [{ version }] = await transaction.unsafe(placed(SELECT_VERSION, place));
    for (const statement of pendingStatements(migrations, version)) {
      await transaction.unsafe(placed(statement, place));
    }
  });
}
