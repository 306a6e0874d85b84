// Converts the records and queries of `Store` to the rows and conditions of `Tables`, and back.
import { digestOf } from "../lib/digest.ts";
import { sizeOf } from "../lib/size.ts";
import type { TaskUpdate } from "../protocol/event.ts";
import { foldAll } from "../protocol/fold.ts";
import { isTerminal, type Task, type TaskStatus } from "../protocol/task.ts";
import { type ListedRecord, type TaskQuery, type TaskRecord, UNLISTED } from "./store.ts";
import type { ListedRow, SqlCondition, StoredTask, TaskHead } from "./tables.ts";

/** The longest task id, in code units. */
export const MAX_ID_LENGTH = 256;
const MAX_MATCH_KEY_LENGTH = 256;
/** A larger status is not copied into the head, which is written again with each chunk. */
const MAX_HEAD_STATUS_BYTES = 4096;

/** The marks in a snapshot that end what a list needs. */
export const END_OF = { status: "\n", history: "\t" };

/** What `TaskHead.notes` holds. */
interface HeadNotes extends Pick<TaskRecord, "owner" | "notes"> {
  /** Spares a list from reading the log, since the snapshot's status may be out of date. */
  status?: TaskStatus;
}

export async function headOf(record: TaskRecord, mayAppend = false): Promise<TaskHead> {
  const { task, owner, version, dueAt, notes } = record;
  const status = mayAppend && sizeOf(task.status) <= MAX_HEAD_STATUS_BYTES ? task.status : undefined;
  return {
    id: sortKey(task.id),
    owner: await ownerKey(owner),
    context: await matchKey(task.contextId ?? ""),
    state: task.status.state,
    stamp: sortKey(task.status.timestamp ?? ""),
    version,
    dueAt: dueAt ?? null,
    finishedAt: isTerminal(task.status.state) && dueAt === undefined ? Date.now() : null,
    // The owner is kept here too, since its key may be a digest.
    notes: JSON.stringify({ owner, notes, status } satisfies HeadNotes),
  };
}

/** `known` is the version that `stored` leads on from, if it has no snapshot. */
export function recordOf(stored: StoredTask, known?: TaskRecord): TaskRecord {
  const { owner, notes }: HeadNotes = JSON.parse(stored.notes);
  const start = stored.snapshot === null ? known!.task : readSnapshot(stored.snapshot);
  const record: TaskRecord = { task: withLog(start, stored.log), owner, version: stored.version, notes };
  if (stored.dueAt !== null) record.dueAt = stored.dueAt;
  return record;
}

/** Gives `undefined` if the row was read in part, and the task's status is only in its log. */
export function listedRecordOf(row: ListedRow, isPartial: boolean): ListedRecord | undefined {
  const { owner, notes, status }: HeadNotes = JSON.parse(row.notes);
  if (isPartial && row.isAppended && !status) return undefined;
  const task = withLog(readSnapshot(row.snapshot), row.log);
  return { task: status ? { ...task, status } : task, owner, notes };
}

/** Keeps the `UNLISTED` prefix outside the digest of a long owner, where a query can see it. */
async function ownerKey(owner: string): Promise<string> {
  return owner.startsWith(UNLISTED) ? UNLISTED + await matchKey(owner.slice(1)) : await matchKey(owner);
}

function withLog(task: Task, log: string[]): Task {
  return log.length ? foldAll(task, log.flatMap((entry): TaskUpdate[] => JSON.parse(entry))) : task;
}

/** `all` selects every task that the query matches; `page` leaves out those up to `query.after`. */
export async function conditionsOf(
  query: Omit<TaskQuery, "owner">,
  owner: string | undefined,
): Promise<{ all: SqlCondition; page: SqlCondition }> {
  let narrowest: SqlCondition["narrowest"] = "owner";
  if (query.contextId !== undefined) narrowest = "context";
  else if (query.state !== undefined) narrowest = "state";
  let all: SqlCondition = owner === undefined
    ? { sql: "substr(owner, 1, 1) <> ?", values: [UNLISTED] }
    : { sql: "owner = ?", values: [await ownerKey(owner)], narrowest };
  if (query.contextId !== undefined) all = and(all, "context = ?", await matchKey(query.contextId));
  if (query.state !== undefined) all = and(all, "state = ?", sortKey(query.state));
  if (query.since !== undefined) all = and(all, "stamp >= ?", sortKey(query.since));
  const { after } = query;
  return { all, page: after ? and(all, "(stamp, id) < (?, ?)", sortKey(after.timestamp), sortKey(after.id)) : all };
}

function and(condition: SqlCondition, sql: string, ...values: string[]): SqlCondition {
  return { ...condition, sql: `${condition.sql} AND ${sql}`, values: [...condition.values, ...values] };
}

/**
 * A task's JSON with its history and artifacts last. Each of the two follows a white space character that
 * `JSON.stringify` never writes, so a list can read the text up to that mark and leave the rest in the database.
 */
export function writeSnapshot({ history, artifacts, ...rest }: Task): string {
  let text = JSON.stringify(rest).slice(0, -1);
  if (history) text += `,${END_OF.status}"history":${JSON.stringify(history)}`;
  if (artifacts) text += `,${history ? "" : END_OF.status}${END_OF.history}"artifacts":${JSON.stringify(artifacts)}`;
  return `${text}}`;
}

/** Reads a snapshot, or its text before a mark. One that was stored without marks is read whole. */
function readSnapshot(text: string): Task {
  return JSON.parse(text.endsWith("}") ? text : `${text.slice(0, text.lastIndexOf(","))}}`);
}

// Databases refuse or mangle NUL and lone surrogates, sort by something other than code units, and limit the size of an
// index entry (PostgreSQL: 2,704 bytes), so an indexed column holds a key of short printable ASCII.

/**
 * A key whose bytes sort as the text's code units do. Longer text is cut to one unit more than the longest id, so it
 * still sorts correctly against every id and equals none.
 */
export function sortKey(text: string): string {
  return text.slice(0, MAX_ID_LENGTH + 1).replace(
    /[^!-}]/g,
    (unit) => (unit < "!" ? " " : "~") + unit.charCodeAt(0).toString(16).padStart(4, "0"),
  );
}

/** The id that `sortKey` made this key from. */
export function fromSortKey(key: string): string {
  return key.replace(/[ ~](.{4})/g, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
}

/** A key for text of any length that is only ever tested for equality. */
export async function matchKey(text: string): Promise<string> {
  const key = sortKey(text);
  // As JSON, since UTF-8 would make all lone surrogates alike.
  return key.length <= MAX_MATCH_KEY_LENGTH ? key : `~~${await digestOf(JSON.stringify(text))}`;
}
