// Tasks as their callers are shown them, one at a time or by the page.
import { listOf, tryParse } from "../../lib/json.ts";
import { sizeOf } from "../../lib/size.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import { isUnguessable } from "../../protocol/extensions/repeats.ts";
import type { ListTasksParams, TaskPage } from "../../protocol/operations.ts";
import type { Task } from "../../protocol/task.ts";
import { type ListedRecord, newestFirst, type Store, type TaskQuery } from "../../stores/store.ts";
import { callerIdOf, ownerOf, type TaskNotes, traceIdOf } from "../records/record.ts";
import { visibleTask } from "../records/steps.ts";
import type { Scope } from "./accept_message.ts";

const DEFAULT_PAGE_SIZE = 50;
/** A page ends before the task that would take it past this, unless that is its first. */
export const PAGE_BYTES = 4 * 1024 * 1024;

/** The task as its caller is given it: without its steps, and with its latest `historyLength` messages or all of them. */
export function shownTask(stored: Task, historyLength?: number): Task {
  const task = visibleTask(stored);
  if (historyLength === undefined) return task;
  const { history, ...rest } = task;
  return historyLength && history ? { ...rest, history: history.slice(-historyLength) } : rest;
}

/** Like `shownTask`, but an admin also gets what the server knows of the task, in `metadata.callcard`. */
export function taskFor({ isAdmin }: Scope, record: ListedRecord, historyLength?: number): Task {
  const task = shownTask(record.task, historyLength);
  if (!isAdmin) return task;
  const { skill, trace, remote }: TaskNotes = record.notes;
  const callcard = { owner: callerIdOf(record.owner), skill, traceId: traceIdOf(trace), remoteTasks: remote?.tasks };
  return { ...task, metadata: { ...task.metadata, callcard } };
}

export async function listTasks(store: Store, params: ListTasksParams, scope: Scope): Promise<TaskPage> {
  const { contextId, state, statusTimestampAfter: since, pageSize = DEFAULT_PAGE_SIZE, pageToken } = params;
  const query: Omit<TaskQuery, "owner"> = { contextId, state, since, limit: pageSize + 1, maxBytes: PAGE_BYTES };
  if (pageToken !== undefined) query.after = placeOf(pageToken);
  if (!params.includeArtifacts) query.needs = params.historyLength === 0 ? "status" : "history";
  const { records, total, isCut = false } = await find(store, query, scope);
  const tasks = records.map((record) => {
    const { artifacts = [], ...task } = taskFor(scope, record, params.historyLength);
    return params.includeArtifacts ? { ...task, artifacts } : task;
  });
  return pageOf(tasks, pageSize, total, isCut);
}

/** One page from those that several stores gave for the same request. */
export function mergedPage(one: TaskPage, other: TaskPage): TaskPage {
  let tasks = [...one.tasks, ...other.tasks].sort(newestFirst);
  const unfinished = [one, other].filter(({ nextPageToken }) => nextPageToken);
  // What follows a page that has more may come before the rest of the other.
  for (const page of unfinished) tasks = tasks.filter((task) => newestFirst(task, page.tasks.at(-1)!) <= 0);
  return pageOf(tasks, one.pageSize, one.totalSize + other.totalSize, unfinished.length > 0);
}

/** The first of the tasks that fit in a page. `isCut` says that others follow them all. */
function pageOf(candidates: Task[], pageSize: number, totalSize: number, isCut: boolean): TaskPage {
  let bytes = 0;
  const end = candidates.findIndex((task, place) =>
    place === pageSize || ((bytes += sizeOf(task)) > PAGE_BYTES && place)
  );
  const tasks = end < 0 ? candidates : candidates.slice(0, end);
  const last = tasks.at(-1);
  return { tasks, nextPageToken: last && (isCut || end > 0) ? tokenAfter(last) : "", pageSize, totalSize };
}

/** The matching tasks that the caller may see. */
async function find(
  store: Store,
  query: Omit<TaskQuery, "owner">,
  { caller, isAdmin }: Scope,
): Promise<{ records: ListedRecord[]; total: number; isCut?: boolean }> {
  if (isAdmin) {
    if (store.listAll) return await store.listAll(query);
    throw new ProtocolError("UNSUPPORTED_OPERATION", 'An admin cannot list tasks: the agent\'s store has no "listAll"');
  }
  // Without `auth` an id is the only key, and a short one can be guessed.
  if (!caller && !isUnguessable(query.contextId ?? "")) return { records: [], total: 0 };
  const owner = ownerOf(caller);
  const { tasks, ...summary } = await store.list({ ...query, owner });
  return { records: tasks.map((task) => ({ task, owner, notes: {} })), ...summary };
}

/** A token is a place in the order, not a count, so tasks that arrive between pages shift nothing. */
function tokenAfter(task: Task): string {
  return btoa(JSON.stringify([task.status.timestamp, task.id]));
}

function placeOf(token: string): TaskQuery["after"] {
  const isBase64 = /^[A-Za-z0-9+/]+={0,2}$/.test(token) && token.length % 4 === 0;
  const [timestamp, id] = listOf(isBase64 && tryParse(atob(token)));
  if (typeof timestamp === "string" && typeof id === "string") return { timestamp, id };
  throw new ProtocolError("INVALID_PARAMS", 'Invalid params: "pageToken" must be the "nextPageToken" of a list');
}
