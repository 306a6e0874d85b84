import { AGENT_KEY, type Claim, type StoreError } from "../../stores/store.ts";
import type {
  ListedRow,
  LogTail,
  RowChange,
  SqlCondition,
  StoredTask,
  Tables,
  TaskBody,
  TaskHead,
} from "../../stores/tables.ts";
import { query, type SqliteDriver, sqliteFailure, type SqlValue } from "./driver.ts";
import { TextTable } from "./text_table.ts";

// A task's texts, by slot: its notes, its snapshot, then each log entry in the slot of its version. A snapshot is
// written to slot 1, but a stored one may be in any slot up to its version.
const NOTES_SLOT = 0;
const SNAPSHOT_SLOT = 1;

interface TaskRow extends Omit<TaskHead, "id" | "finishedAt" | "notes"> {
  n: number;
  base: number;
}

const SELECT_TASK =
  "SELECT n, owner, context, state, stamp, version, base, due_at AS dueAt FROM callcard_tasks WHERE id = ?";
const SET_VERSION = "version = ?, due_at = ?, finished_at = ?, base = ? WHERE n = ?";
const UPDATE_VERSION = `UPDATE callcard_tasks SET ${SET_VERSION}`;
const UPDATE_HEAD = `UPDATE callcard_tasks SET owner = ?, context = ?, state = ?, stamp = ?, ${SET_VERSION}`;

/** The tables on any SQLite binding, once `migrate` has run. */
export class SqliteTables implements Tables {
  readonly #driver: SqliteDriver;
  readonly #taskTexts: TextTable;
  readonly #contextTexts: TextTable;

  constructor(driver: SqliteDriver) {
    this.#driver = driver;
    this.#taskTexts = new TextTable(driver, "callcard_task_texts");
    this.#contextTexts = new TextTable(driver, "callcard_context_texts");
  }

  async create(head: TaskHead, snapshot: string, claim: Claim | undefined): Promise<string | undefined> {
    return await this.#driver.write(() => {
      const holder = claim && this.#holderOf(claim.key);
      if (holder !== undefined) return holder;
      const [{ n }] = this.#query<{ n: number }>(
        `INSERT INTO callcard_tasks (owner, context, state, stamp, version, due_at, finished_at, base, id, claim, claim_until)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING n`,
        ...columnsOf(head),
        head.version,
        head.id,
        claim?.key ?? null,
        claim?.until ?? null,
      );
      this.#taskTexts.add(n, NOTES_SLOT, head.notes);
      this.#taskTexts.add(n, SNAPSHOT_SLOT, snapshot);
    });
  }

  async get(id: string, after: number): Promise<StoredTask | undefined> {
    return await this.#driver.read(() => {
      const row = this.#taskRow(id);
      if (!row) return undefined;
      const body = row.base <= after && after <= row.version
        ? { snapshot: null, log: [...this.#taskTexts.read(row.n, after).values()] }
        : this.#bodyOf(row.n);
      return { version: row.version, dueAt: row.dueAt, notes: this.#notesOf(row.n), ...body };
    });
  }

  async update(head: TaskHead, change: RowChange): Promise<boolean> {
    return await this.#driver.write(() => {
      const row = this.#taskRow(head.id);
      if (row?.version !== head.version - 1) return false;
      const appends = this.#shouldAppend(row, head, change);
      this.#writeHead(row, head, appends ? row.base : head.version);
      if (appends) {
        this.#taskTexts.replace(row.n, NOTES_SLOT, head.notes);
        const entry = change.entry();
        if (entry !== undefined) this.#taskTexts.add(row.n, head.version, entry);
      } else this.#taskTexts.replaceAll(row.n, [head.notes, change.snapshot()]);
      return true;
    });
  }

  async page(where: SqlCondition, limit: number, mark?: string): Promise<ListedRow[]> {
    type Row = { n: number; id: string; appended: number };
    const select = `SELECT n, id, version - base AS appended FROM ${tasksWhere(where)}
      ORDER BY stamp DESC, id DESC LIMIT ?`;
    return await this.#driver.read(() =>
      this.#query<Row>(select, ...where.values, limit).map(({ n, id, appended }) => {
        const body = mark ? { snapshot: this.#taskTexts.readStart(n, NOTES_SLOT, mark), log: [] } : this.#bodyOf(n);
        return { id, notes: this.#notesOf(n), isAppended: appended > 0, ...body };
      })
    );
  }

  async count(where: SqlCondition): Promise<number> {
    const select = `SELECT count(*) AS total FROM ${tasksWhere(where)}`;
    return await this.#driver.read(() => this.#query<{ total: number }>(select, ...where.values)[0].total);
  }

  async due(now: number, limit: number): Promise<string[]> {
    const select = "SELECT id FROM callcard_tasks WHERE due_at <= ? ORDER BY due_at LIMIT ?";
    return await this.#driver.read(() => this.#query<{ id: string }>(select, now, limit).map(({ id }) => id));
  }

  async tail(id: string, after: number): Promise<LogTail | undefined> {
    return await this.#driver.read(() => {
      const row = this.#taskRow(id);
      if (!row) return undefined;
      const entries = row.base > after ? new Map() : this.#taskTexts.read(row.n, after);
      return { version: row.version, base: row.base, entries };
    });
  }

  async getContext(key: string): Promise<{ version: number; value: string } | undefined> {
    return await this.#driver.read(() => {
      const row = this.#contextRow(key);
      if (!row) return undefined;
      const [value] = this.#contextTexts.read(row.n).values();
      return { version: row.version, value };
    });
  }

  async putContext(key: string, version: number, value: string): Promise<boolean> {
    return await this.#driver.write(() => {
      if ((this.#contextRow(key)?.version ?? 0) !== version - 1) return false;
      const [{ n }] = this.#query<{ n: number }>(
        `INSERT INTO callcard_contexts (key, version, written_at) VALUES (?, ?, ?)
         ON CONFLICT (key) DO UPDATE SET version = excluded.version, written_at = excluded.written_at RETURNING n`,
        key,
        version,
        Date.now(),
      );
      this.#contextTexts.replace(n, 0, value);
      return true;
    });
  }

  async expire(before: number, limit: number): Promise<boolean> {
    const remove = (table: string, column: string, texts: TextTable, only = ""): number => {
      const oldest = `SELECT n FROM ${table} WHERE ${column} <= ? ${only} ORDER BY ${column} LIMIT ?`;
      const rows = this.#query<{ n: number }>(`DELETE FROM ${table} WHERE n IN (${oldest}) RETURNING n`, before, limit);
      for (const { n } of rows) texts.clear(n);
      return rows.length;
    };
    return await this.#driver.write(() => {
      const tasks = remove("callcard_tasks", "finished_at", this.#taskTexts);
      const contexts = remove("callcard_contexts", "written_at", this.#contextTexts, `AND key <> '${AGENT_KEY}'`);
      return tasks === limit || contexts === limit;
    });
  }

  /** When a task is next due and when something next expires, for a host that sets alarms; `Infinity` for never. */
  upcoming(retentionMs: number): { dueAt: number; expiresAt: number } {
    const first = (table: string, column: string): number => {
      const select = `SELECT min(${column}) AS at FROM ${table} WHERE ${column} IS NOT NULL`;
      return this.#query<{ at: number | null }>(select)[0].at ?? Infinity;
    };
    const idleSince = Math.min(first("callcard_tasks", "finished_at"), first("callcard_contexts", "written_at"));
    return { dueAt: first("callcard_tasks", "due_at"), expiresAt: idleSince + retentionMs };
  }

  toStoreError(thrown: unknown): StoreError {
    return sqliteFailure(thrown);
  }

  close(): Promise<void> {
    return Promise.resolve(this.#driver.close());
  }

  /** The id of the task that holds this claim. A claim that has expired is released. */
  #holderOf(key: string): string | undefined {
    const select = "SELECT id, claim_until AS until FROM callcard_tasks WHERE claim = ?";
    const row = this.#query<{ id: string; until: number }>(select, key).at(0);
    if (!row || row.until > Date.now()) return row?.id;
    this.#query("UPDATE callcard_tasks SET claim = NULL, claim_until = NULL WHERE claim = ?", key);
  }

  #taskRow(id: string): TaskRow | undefined {
    return this.#query<TaskRow>(SELECT_TASK, id)[0];
  }

  #notesOf(n: number): string {
    return this.#taskTexts.read(n, NOTES_SLOT - 1, NOTES_SLOT).get(NOTES_SLOT)!;
  }

  #bodyOf(n: number): TaskBody {
    const [snapshot, ...log] = this.#taskTexts.read(n, NOTES_SLOT).values();
    return { snapshot, log };
  }

  #shouldAppend(row: TaskRow, head: TaskHead, { hint }: RowChange): boolean {
    if (hint) return hint === "append";
    if (row.state !== "working" || head.state !== "working") return false;
    return !(this.#driver.isBilledByRow && this.#taskTexts.isShort(row.n, SNAPSHOT_SLOT));
  }

  /** Sets as few columns as it can, since SQLite rewrites the index entries of each one that is set. */
  #writeHead(row: TaskRow, head: TaskHead, base: number): void {
    const isListedAlike = row.owner === head.owner && row.context === head.context && row.state === head.state &&
      row.stamp === head.stamp;
    if (isListedAlike) this.#query(UPDATE_VERSION, head.version, head.dueAt, head.finishedAt, base, row.n);
    else this.#query(UPDATE_HEAD, ...columnsOf(head), base, row.n);
  }

  #contextRow(key: string): { n: number; version: number } | undefined {
    return this.#query<{ n: number; version: number }>(
      "SELECT n, version FROM callcard_contexts WHERE key = ?",
      key,
    )[0];
  }

  #query<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return query<Row>(this.#driver, sql, ...values);
  }
}

function columnsOf(head: TaskHead): SqlValue[] {
  return [head.owner, head.context, head.state, head.stamp, head.version, head.dueAt, head.finishedAt];
}

/** Names the index, since without statistics SQLite may prefer to walk all of an owner's tasks. */
function tasksWhere({ sql, narrowest }: SqlCondition): string {
  return `callcard_tasks ${narrowest ? `INDEXED BY callcard_tasks_by_${narrowest}` : ""} WHERE ${sql}`;
}
