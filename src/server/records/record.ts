// What the server keeps beside each task, and the one function that makes a record's next version.
import type { JsonObject } from "../../lib/json.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { StatusUpdate, TaskUpdate } from "../../protocol/event.ts";
import { foldAll } from "../../protocol/fold.ts";
import type { Message, Part } from "../../protocol/message.ts";
import { isSettled, isWaiting, type Task, type TaskState } from "../../protocol/task.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { TraceHeaders } from "../../tool/telemetry.ts";
import { withToken } from "../../tool/caller.ts";
import type { Caller } from "../../tool/tool.ts";
import { enqueue, type Hook } from "./outbox.ts";
import { CANCEL_PAUSE_MS, isGivenUp, isUnfinished, type RemoteTaskNotes } from "./remote_tasks.ts";

/** The turn that some process is running. */
export interface Lease {
  /** The record's version when the turn began. Only one writer can make a version, so it identifies the runner. */
  since: number;
  /** Random. It shows the instance that accepted the turn whether a write whose answer was lost took effect. */
  mark?: number;
  /** When the runner counts as dead. */
  until: number;
  /** How many writes the runner has made. It shows whether one whose answer was lost took effect. */
  writes: number;
  /** 1, and one more each time the turn is run again. A handover takes one off, so that it does not count. */
  attempt: number;
  isRerun?: boolean;
  /** When the turn's message was accepted. */
  acceptedAt?: number;
  /** How many artifacts earlier turns made. */
  kept: number;
  /** Never with its `token`. */
  caller?: Caller;
  extensions?: string[];
  /** The details themselves if they are small, and otherwise the name of the step that holds them. */
  request?: RequestDetails | string;
  /** Names the span of the request that began the turn. */
  trace?: TraceHeaders;
}

/** What a turn's request said besides its message. */
export interface RequestDetails {
  metadata?: JsonObject;
  acceptedOutputModes?: string[];
}

export type TaskNotes = {
  skill?: string;
  lease?: Lease;
  hooks?: Hook[];
  remote?: RemoteTaskNotes;
  /** A W3C `traceparent`, so that later turns and reruns join the task's trace. */
  trace?: string;
};

/** Goes before the owner of a task whose send was answered with a message, which keeps it out of that owner's lists. */
export const REPLIED = "-";

export function ownerOf(caller: Caller | undefined): string {
  return caller ? `@${caller.id}` : "";
}

/** The id of the caller that a task belongs to, if the server had `auth`. */
export function callerIdOf(owner: string): string | undefined {
  return owner.includes("@") ? owner.slice(owner.indexOf("@") + 1) : undefined;
}

/** The caller as it may be stored or reported: without its token. */
export function withoutToken(caller: Caller | undefined): Caller | undefined {
  return caller && withToken(caller, undefined);
}

export function traceIdOf(traceparent: string | undefined): string | undefined {
  return traceparent?.split("-")[1];
}

export function notesOf(record: TaskRecord): TaskNotes {
  return record.notes;
}

let stamp = { ms: 0, text: "" };

/** The time in ISO 8601. Formatting it costs more than the rest of a status, and a busy server repeats itself. */
function timestamp(): string {
  const ms = Date.now();
  if (ms !== stamp.ms) stamp = { ms, text: new Date(ms).toISOString() };
  return stamp.text;
}

export function statusUpdate(
  { id: taskId, contextId }: Pick<Task, "id" | "contextId">,
  state: TaskState,
  said?: string | Part[],
): StatusUpdate {
  const status: Task["status"] = { state, timestamp: timestamp() };
  if (said?.length) {
    const parts = typeof said === "string" ? [{ text: said }] : said;
    status.message = { messageId: crypto.randomUUID(), role: "agent", parts, contextId, taskId };
  }
  return { type: "status", taskId, contextId, status };
}

/** The version after `record`: the updates folded in and queued for webhooks, and the lease ended with the turn. */
export function advance(record: TaskRecord, updates: readonly TaskUpdate[], change: TaskNotes = {}): TaskRecord {
  const task = updates.length ? foldAll(record.task, updates) : record.task;
  const old = notesOf(record);
  const { skill = old.skill, lease = old.lease, hooks = old.hooks, remote = old.remote, trace = old.trace } = change;
  const { state, message } = task.status;
  if (updates.length && message && isWaiting(state)) task.history = [...task.history ?? [], message];

  const notes: TaskNotes = {};
  if (skill !== undefined) notes.skill = skill;
  if (lease && !isSettled(state)) notes.lease = lease;
  if (hooks?.length) notes.hooks = enqueue(hooks, updates, task);
  if (remote) {
    const mustCancel = updates.length > 0 && isGivenUp(state) && remote.tasks.some(isUnfinished);
    notes.remote = mustCancel ? { ...remote, cancelAt: Date.now() + CANCEL_PAUSE_MS } : remote;
  }
  if (trace !== undefined) notes.trace = trace;
  let dueAt = notes.lease?.until ?? notes.remote?.cancelAt ?? Infinity;
  for (const hook of notes.hooks ?? []) dueAt = Math.min(dueAt, hook.dueAt ?? Infinity);

  const next: TaskRecord = { task, owner: record.owner, version: record.version + 1, notes };
  if (dueAt !== Infinity) next.dueAt = dueAt;
  return next;
}

/** The record with a caller's message added to its history. */
export function withMessage(record: TaskRecord, message: Message): TaskRecord {
  const { id: taskId, contextId, history = [] } = record.task;
  return { ...record, task: { ...record.task, history: history.concat({ ...message, contextId, taskId }) } };
}

/** A change to a record: the next version, and the updates that lead to it. */
export interface RecordChange {
  next: TaskRecord;
  updates: readonly TaskUpdate[];
}

export function changeOf(record: TaskRecord, updates: readonly TaskUpdate[], notes?: TaskNotes): RecordChange {
  return { next: advance(record, updates, notes), updates };
}

export function taskNotFound(id: string, advice?: string): ProtocolError {
  return new ProtocolError("TASK_NOT_FOUND", `Task ${JSON.stringify(id)} was not found${advice ? `; ${advice}` : ""}`);
}

/** Every name under which an owner's tasks are stored. */
export function storedOwners(owner: string): string[] {
  return [owner, REPLIED + owner];
}
