import { messageOf } from "../../lib/errors.ts";
import { sizeOf } from "../../lib/size.ts";
import { failureOf, type FailurePatterns } from "../../stores/failures.ts";
import { AGENT_KEY, type StoreError } from "../../stores/store.ts";
import type { SqlCondition, SqlValue, Tables, TaskHead } from "../../stores/tables.ts";
import type { SqliteDriver } from "./driver.ts";
import { TextTable } from "./text_table.ts";

// A task's texts, by slot: its notes, its snapshot, then each log entry in the slot of its version. A snapshot is
// written to slot 1, but a stored one may be in any slot up to its version.
const NOTES_SLOT = 0;
const SNAPSHOT_SLOT = 1;

type TaskRow = Omit<TaskHead, "id" | "finishedAt" | "notes"> & { n: number; base: number };

const LISTING_COLUMNS = ["owner", "context", "state", "stamp"] as const;
const SELECT_TASK = `SELECT n, ${LISTING_COLUMNS}, version, base, due_at AS dueAt FROM callcard_tasks WHERE id = ?`;
const INSERT_TASK = `INSERT INTO callcard_tasks (${LISTING_COLUMNS}, version, due_at, finished_at, base, id, claim,
  claim_until) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING n`;
const SET_VERSION = "version = ?, due_at = ?, finished_at = ?, base = ? WHERE n = ?";
const UPDATE_VERSION = `UPDATE callcard_tasks SET ${SET_VERSION}`;
const UPDATE_HEAD = `UPDATE callcard_tasks SET owner = ?, context = ?, state = ?, stamp = ?, ${SET_VERSION}`;
const PUT_CONTEXT = `INSERT INTO callcard_contexts (key, version, written_at) VALUES (?, ?, ?)
  ON CONFLICT (key) DO UPDATE SET version = excluded.version, written_at = excluded.written_at RETURNING n`;

// Matched against SQLite's messages, since every binding passes those on and not all pass on the numeric codes.
const FAILURES: FailurePatterns = {
  STORE_FULL: /disk is full/,
  STORE_UNAVAILABLE: /is locked|locking protocol|disk I\/O error|out of memory/,
  STORE_REFUSED: /unable to open|readonly database|permission denied/i,
  STORE_DAMAGED: /not a database|is malformed|malformed database/,
};

export function sqliteFailure(thrown: unknown): StoreError {
  return failureOf(FAILURES, messageOf(thrown), thrown);
}

/** The tables on any SQLite binding, once `migrate` has run. */
export function sqliteTables(driver: SqliteDriver): Tables {
  const taskTexts = new TextTable(driver, "callcard_task_texts");
  const contextTexts = new TextTable(driver, "callcard_context_texts");
  /** Changes whenever another connection commits. */
  let dataVersion: number | undefined;

  const taskRow = (id: string): TaskRow | undefined => driver.query<TaskRow>(SELECT_TASK, id)[0];
  const contextRow = (key: string): { n: number; version: number } | undefined =>
    driver.query<TaskRow>("SELECT n, version FROM callcard_contexts WHERE key = ?", key)[0];
  const notesOf = (n: number): string => taskTexts.read(n, NOTES_SLOT - 1, NOTES_SLOT).get(NOTES_SLOT)!;

  function bodyOf(n: number): { snapshot: string; log: string[] } {
    const [snapshot, ...log] = taskTexts.read(n, NOTES_SLOT).values();
    return { snapshot, log };
  }

  /** The id of the task that holds this claim. A claim that has expired is released. */
  function holderOf(key: string): string | undefined {
    const select = "SELECT id, claim_until AS until FROM callcard_tasks WHERE claim = ?";
    const row = driver.query<{ id: string; until: number }>(select, key).at(0);
    if (!row || row.until > Date.now()) return row?.id;
    driver.query("UPDATE callcard_tasks SET claim = NULL, claim_until = NULL WHERE claim = ?", key);
  }

  function shouldAppend({ n, state }: TaskRow, head: TaskHead): boolean {
    if (state !== "working" || head.state !== "working") return false;
    return !driver.isBilledByRow || !taskTexts.piece(n, SNAPSHOT_SLOT, 0) || !!taskTexts.piece(n, SNAPSHOT_SLOT, 1);
  }

  return {
    create: (head, snapshot, claim) =>
      driver.write(() => {
        const holder = claim && holderOf(claim.key);
        if (holder !== undefined) return holder;
        const values = [...columnsOf(head), head.version, head.id, claim?.key ?? null, claim?.until ?? null];
        const [{ n }] = driver.query<TaskRow>(INSERT_TASK, ...values);
        taskTexts.add(n, NOTES_SLOT, head.notes);
        taskTexts.add(n, SNAPSHOT_SLOT, snapshot);
      }),
    get: (id, after) =>
      driver.read(() => {
        const row = taskRow(id);
        if (!row) return undefined;
        const { n, base, version, dueAt } = row;
        const leadsOn = base <= after && after <= version;
        const body = leadsOn ? { snapshot: null, log: [...taskTexts.read(n, after).values()] } : bodyOf(n);
        return { version, dueAt, notes: notesOf(n), ...body };
      }),
    update: (head, change) =>
      driver.write(() => {
        const row = taskRow(head.id);
        if (row?.version !== head.version - 1) return false;
        const appends = change.hint ? change.hint === "append" : shouldAppend(row, head);
        const values = [...columnsOf(head), appends ? row.base : head.version, row.n];
        // Sets as few columns as it can, since SQLite rewrites the index entries of each one that is set.
        if (LISTING_COLUMNS.some((name) => row[name] !== head[name])) driver.query(UPDATE_HEAD, ...values);
        else driver.query(UPDATE_VERSION, ...values.slice(LISTING_COLUMNS.length));
        if (appends) {
          taskTexts.replace(row.n, NOTES_SLOT, head.notes);
          taskTexts.add(row.n, head.version, change.entry() ?? "");
        } else taskTexts.replaceAll(row.n, [head.notes, change.snapshot()]);
        return true;
      }),
    page: (where, limit, maxBytes, mark) =>
      driver.read(() => {
        const select = `SELECT n, id, version, base FROM ${tasksWhere(where)} ORDER BY stamp DESC, id DESC LIMIT ?`;
        let bytes = 0;
        return driver.query<TaskRow & TaskHead>(select, ...where.values, limit).map(({ n, id, version, base }) => {
          if (bytes > maxBytes) return null;
          const body = mark ? { snapshot: taskTexts.readStart(n, NOTES_SLOT, mark), log: [] } : bodyOf(n);
          const notes = notesOf(n);
          bytes += sizeOf([notes, body]);
          return { id, notes, isAppended: version > base, ...body };
        });
      }),
    count(where) {
      const select = `SELECT count(*) AS total FROM ${tasksWhere(where)}`;
      return driver.read(() => driver.query<{ total: number }>(select, ...where.values)[0].total);
    },
    due(now, limit) {
      const select = "SELECT id FROM callcard_tasks WHERE due_at <= ? ORDER BY due_at LIMIT ?";
      return driver.read(() => driver.query(select, now, limit));
    },
    tail: (id, after) =>
      driver.read(() => {
        const row = taskRow(id);
        return row && { ...row, entries: row.base > after ? new Map() : taskTexts.read(row.n, after) };
      }),
    versions: (ids) =>
      driver.read(() => {
        const [{ data_version }] = driver.query<{ data_version: number }>("PRAGMA data_version");
        if (data_version === dataVersion) return [];
        const select = "SELECT id, version FROM callcard_tasks WHERE id IN (SELECT value FROM json_each(?))";
        const rows = driver.query<TaskHead>(select, JSON.stringify(ids));
        dataVersion = data_version;
        return rows;
      }),
    follow(id, feed) {
      if (!driver.pollMs) return undefined;
      feed.pollEvery(driver.pollMs);
      try {
        // A task that is yet to be created will start at 1, which is not an update.
        return taskRow(id)?.version ?? 1;
      } catch {
        return undefined;
      }
    },
    getContext: (key) =>
      driver.read(() => {
        const row = contextRow(key);
        return row && { version: row.version, value: [...contextTexts.read(row.n).values()][0] };
      }),
    putContext: (key, version, value) =>
      driver.write(() => {
        if ((contextRow(key)?.version ?? 0) !== version - 1) return false;
        contextTexts.replace(driver.query<TaskRow>(PUT_CONTEXT, key, version, Date.now())[0].n, 0, value);
        return true;
      }),
    expire(before, limit) {
      function remove(table: string, column: string, texts: TextTable, only = ""): number {
        const oldest = `SELECT n FROM ${table} WHERE ${column} <= ? ${only} ORDER BY ${column} LIMIT ?`;
        const rows = driver.query<TaskRow>(`DELETE FROM ${table} WHERE n IN (${oldest}) RETURNING n`, before, limit);
        for (const { n } of rows) texts.replaceAll(n, []);
        return rows.length;
      }
      return driver.write(() => {
        const tasks = remove("callcard_tasks", "finished_at", taskTexts);
        const contexts = remove("callcard_contexts", "written_at", contextTexts, `AND key <> '${AGENT_KEY}'`);
        return tasks === limit || contexts === limit;
      });
    },
    toStoreError: sqliteFailure,
    close: () => Promise.resolve(driver.close()),
  };
}

/** When a task is next due and when something next expires, for a host that sets alarms; `Infinity` for never. */
export function upcoming(driver: SqliteDriver, retentionMs: number): { dueAt: number; expiresAt: number } {
  const first = (table: string, column: string): number =>
    driver.query<{ at: number | null }>(`SELECT min(${column}) AS at FROM ${table} WHERE ${column} IS NOT NULL`)[0]
      .at ??
      Infinity;
  const idleSince = Math.min(first("callcard_tasks", "finished_at"), first("callcard_contexts", "written_at"));
  return { dueAt: first("callcard_tasks", "due_at"), expiresAt: idleSince + retentionMs };
}

function columnsOf(head: TaskHead): SqlValue[] {
  return [head.owner, head.context, head.state, head.stamp, head.version, head.dueAt, head.finishedAt];
}

/** Names the index, since without statistics SQLite may prefer to walk all of an owner's tasks. */
function tasksWhere({ sql, narrowest }: SqlCondition): string {
  return `callcard_tasks ${narrowest ? `INDEXED BY callcard_tasks_by_${narrowest}` : ""} WHERE ${sql}`;
}
