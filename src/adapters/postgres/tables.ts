import type { Sql } from "postgres";
import { isObject } from "../../lib/json.ts";
import { failureOf, type FailurePatterns } from "../../stores/failures.ts";
import { AGENT_KEY } from "../../stores/store.ts";
import type { ListedRow, SqlValue, StoredTask, Tables, TaskHead } from "../../stores/tables.ts";
import { listenFor, NOTIFY } from "./notifications.ts";
import { migrate, MIGRATIONS, type Place, placed } from "./schema.ts";

// Each write is one statement, so it is atomic in one round trip and holds no lock while waiting on the network.

// `octet_length` does not read the value that it measures.
const BODY = {
  snapshot: "snapshot",
  log: `CASE WHEN version > base
    THEN ARRAY(SELECT entry FROM callcard_log WHERE task = id ORDER BY callcard_log.version) ELSE '{}' END`,
  bytes: "octet_length(snapshot) + (SELECT coalesce(sum(octet_length(entry)), 0) FROM callcard_log WHERE task = id)",
};

const SELECT_TASK = `SELECT version, due_at AS "dueAt", notes,
  CASE WHEN $2 NOT BETWEEN base AND version THEN snapshot END AS snapshot,
  ARRAY(
    SELECT entry FROM callcard_log log WHERE task = id AND head.version > base
      AND log.version > CASE WHEN $2 <= head.version THEN $2 ELSE 0 END ORDER BY log.version
  ) AS log FROM callcard_tasks head WHERE id = $1`;

// The mark is $2. PostgreSQL reads only the start of a large value for `substr`, so that is searched first.
const START = "substr(snapshot, 1, 16384)";
const START_OF_BODY = {
  snapshot: `split_part(CASE WHEN strpos(${START}, $2) > 0 THEN ${START} ELSE snapshot END, $2, 1)`,
  log: "'{}'::text[]",
  bytes: `coalesce(nullif(strpos(${START}, $2), 0), octet_length(snapshot))`,
};

const INSERT = `INSERT INTO callcard_tasks
  (id, owner, context, state, stamp, version, base, due_at, finished_at, notes, snapshot, claim, claim_until)
  VALUES ($1, $2, $3, $4, $5, $6, $6, $7, $8, $9, $10, $11, $12)
  ON CONFLICT (claim) WHERE claim IS NOT NULL DO NOTHING RETURNING 1`;

const HOLDER = `WITH lapsed AS (
    UPDATE callcard_tasks SET claim = NULL, claim_until = NULL WHERE claim = $1 AND claim_until <= $2
  ) SELECT id FROM callcard_tasks WHERE claim = $1 AND claim_until > $2`;

const SET_HEAD = `UPDATE callcard_tasks
  SET owner = $2, context = $3, state = $4, stamp = $5, version = $6, due_at = $7, finished_at = $8, notes = $9`;

const APPEND = `WITH head AS (
    ${SET_HEAD} WHERE id = $1 AND version = $6::integer - 1 AND state = coalesce($11, state) RETURNING id, version
  ), appended AS (
    INSERT INTO callcard_log (task, version, entry) SELECT id, version, $10::text FROM head WHERE $10::text IS NOT NULL
  ) SELECT ${NOTIFY} FROM head`;

const REWRITE = `WITH head AS (
    ${SET_HEAD}, base = $6, snapshot = $10 WHERE id = $1 AND version = $6::integer - 1 RETURNING id, version
  ), emptied AS (
    DELETE FROM callcard_log WHERE task = $1 AND EXISTS (SELECT FROM head)
  ) SELECT ${NOTIFY} FROM head`;

const TAIL = `SELECT head.version, base, log.version AS logged, entry FROM callcard_tasks head
  LEFT JOIN callcard_log log ON task = id AND log.version > $2 AND base <= $2 WHERE id = $1`;

const INSERT_CONTEXT = `INSERT INTO callcard_contexts (key, version, written_at, value) VALUES ($1, $2, $3, $4)
  ON CONFLICT DO NOTHING RETURNING 1`;

const UPDATE_CONTEXT = `UPDATE callcard_contexts SET version = $2, written_at = $3, value = $4
  WHERE key = $1 AND version = $2::integer - 1 RETURNING 1`;

// Instances that sweep at once take different rows.
const EXPIRE = `WITH tasks AS (
    DELETE FROM callcard_tasks WHERE id = ANY (ARRAY(
      SELECT id FROM callcard_tasks WHERE finished_at <= $1 ORDER BY finished_at LIMIT $2 FOR UPDATE SKIP LOCKED
    )) RETURNING id
  ), logs AS (
    DELETE FROM callcard_log WHERE task = ANY (ARRAY(SELECT id FROM tasks))
  ), contexts AS (
    DELETE FROM callcard_contexts WHERE key = ANY (ARRAY(
      SELECT key FROM callcard_contexts WHERE written_at <= $1 AND key <> '${AGENT_KEY}'
      ORDER BY written_at LIMIT $2 FOR UPDATE SKIP LOCKED
    )) RETURNING 1
  ) SELECT greatest((SELECT count(*) FROM tasks), (SELECT count(*) FROM contexts)) = $2 AS more`;

// By SQLSTATE (appendix A of PostgreSQL's manual), then by the codes of the client and of sockets.
const FAILURES: FailurePatterns = {
  STORE_FULL: /^53100$/,
  STORE_REFUSED: /^(28...|3D000|3F000|42501)$|TLS|SSL|CERT|SASL|AUTH/,
  STORE_DAMAGED: /^XX00[12]$/,
  STORE_UNAVAILABLE: /^((08|40|53|57|58)...|25006|55P03|26000)$|^CONNECT|_TIMEOUT$|^E(?!RR_)[A-Z_]+$/,
};

/** The tables on PostgreSQL. The first use brings the schema up to date. */
export function postgresTables(sql: Sql, place: Place = {}): Tables {
  let migrated: Promise<void> | undefined;
  let track: ((id: string) => void) | undefined;

  async function query<Row>(text: string, ...values: SqlValue[]): Promise<Row[]> {
    await (migrated ??= migrate(sql, MIGRATIONS, place).catch((error) => {
      migrated = undefined;
      throw error;
    }));
    return [...await sql.unsafe(placed(text, place), values, { prepare: sql.options.prepare })] as Row[];
  }

  const first = async <Row>(text: string, ...values: SqlValue[]): Promise<Row> =>
    (await query<Row>(text, ...values))[0];
  const affectsRow = async (text: string, ...values: SqlValue[]): Promise<boolean> => !!await first(text, ...values);

  return {
    async create(head, snapshot, claim) {
      const key = claim?.key ?? null;
      // The insert does nothing if the claim is held. `HOLDER` then finds the holder, or releases a claim that has expired.
      while (!await affectsRow(INSERT, ...columnsOf(head), snapshot, key, claim?.until ?? null)) {
        const holder = await first<TaskHead | undefined>(HOLDER, key, Date.now());
        if (holder) return holder.id;
      }
    },
    get: (id, after) => first<StoredTask | undefined>(SELECT_TASK, id, after),
    async update(head, change) {
      const append = (fromState: string | null): Promise<boolean> =>
        affectsRow(APPEND, ...columnsOf(head), change.entry() ?? null, fromState);
      if (change.hint === "append") return await append(null);
      if (!change.hint && head.state === "working") {
        if (await append("working")) return true;
        // Either the task was not working, or another writer came first and the whole task need not be sent.
        const select = "SELECT 1 FROM callcard_tasks WHERE id = $1 AND version = $2";
        if (!await affectsRow(select, head.id, head.version - 1)) return false;
      }
      return await affectsRow(REWRITE, ...columnsOf(head), change.snapshot());
    },
    async page(where, limit, maxBytes, mark) {
      const leading = mark ? [maxBytes, mark] : [maxBytes];
      const order = "ORDER BY stamp DESC, id DESC";
      const clauses = numberPlaceholders(`${where.sql} ${order} LIMIT ?`, leading.length);
      const { snapshot, log, bytes } = mark ? START_OF_BODY : BODY;
      // The page is chosen first, so that no other task's text is read.
      const select = `SELECT id, version > base AS "isAppended", CASE WHEN fits THEN notes END AS notes,
          CASE WHEN fits THEN ${snapshot} END AS snapshot, CASE WHEN fits THEN ${log} END AS log
        FROM (
          SELECT *, coalesce(sum(octet_length(notes) + ${bytes}) OVER earlier, 0) <= $1::float8 AS fits
          FROM (SELECT * FROM callcard_tasks WHERE ${clauses}) chosen
          WINDOW earlier AS (${order} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
        ) page ${order}`;
      const rows = await query<ListedRow>(select, ...leading, ...where.values, limit);
      return rows.map((row) => row.snapshot === null ? null : row);
    },
    async count(where) {
      const select = `SELECT count(*)::float8 AS total FROM callcard_tasks WHERE ${numberPlaceholders(where.sql)}`;
      return (await first<{ total: number }>(select, ...where.values)).total;
    },
    due: (now, limit) => query("SELECT id FROM callcard_tasks WHERE due_at <= $1 ORDER BY due_at LIMIT $2", now, limit),
    async tail(id, after) {
      const rows = await query<{ version: number; base: number; logged: number; entry: string }>(TAIL, id, after);
      return rows[0] && { ...rows[0], entries: new Map(rows.map(({ logged, entry }) => [logged, entry])) };
    },
    versions: (ids) =>
      query("SELECT id, version FROM callcard_tasks WHERE id = ANY (string_to_array($1, chr(10)))", ids.join("\n")),
    follow: (id, feed) => void (track ??= listenFor(sql, feed))(id),
    getContext: (key) => first("SELECT version, value FROM callcard_contexts WHERE key = $1", key),
    putContext: (key, version, value) =>
      affectsRow(version === 1 ? INSERT_CONTEXT : UPDATE_CONTEXT, key, version, Date.now(), value),
    expire: async (before, limit) => (await first<{ more: boolean }>(EXPIRE, before, limit)).more,
    toStoreError: (thrown) => failureOf(FAILURES, isObject(thrown) ? String(thrown.code) : "", thrown),
    close: () => sql.end({ timeout: 1 }),
  };
}

function columnsOf(head: TaskHead): SqlValue[] {
  const { id, owner, context, state, stamp, version, dueAt, finishedAt, notes } = head;
  return [id, owner, context, state, stamp, version, dueAt, finishedAt, notes];
}

/** Replaces each `?` with `$1`, `$2` and so on, skipping the first `count` numbers. */
function numberPlaceholders(sql: string, count = 0): string {
  return sql.replaceAll("?", () => `$${++count}`);
}
