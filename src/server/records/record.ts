// What the server keeps beside each task, and the one function that makes a record's next version.
import type { JsonObject } from "../../lib/json.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { StatusUpdate, TaskUpdate } from "../../protocol/event.ts";
import { foldAll } from "../../protocol/fold.ts";
import type { Part } from "../../protocol/message.ts";
import { isSettled, isWaiting, type Task, type TaskState } from "../../protocol/task.ts";
import { type TaskRecord, UNLISTED } from "../../stores/store.ts";
import { withToken } from "../../tool/caller.ts";
import type { TraceHeaders } from "../../tool/telemetry.ts";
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
  baggage?: string;
}

export type TaskNotes = {
  skill?: string;
  lease?: Lease;
  hooks?: Hook[];
  remote?: RemoteTaskNotes;
  /** A W3C `traceparent`, so that later turns and reruns join the task's trace. */
  trace?: string;
};

export function ownerOf(caller: Caller | undefined): string {
  return caller ? `@${caller.id}` : "";
}

/** Every name under which an owner's tasks are stored. */
export function storedOwners(owner: string): string[] {
  return [owner, UNLISTED + owner];
}

export function isOwnedBy(record: TaskRecord, owner: string): boolean {
  return storedOwners(owner).includes(record.owner);
}

/** The record of a task whose send is answered with a message in place of the task. */
export function replied(record: TaskRecord): TaskRecord {
  return { ...record, owner: UNLISTED + record.owner };
}

export function isReplied(record: TaskRecord): boolean {
  return record.owner.startsWith(UNLISTED);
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

/** A change to a record: the next version, and the updates that lead to it. */
export interface RecordChange {
  next: TaskRecord;
  updates: readonly TaskUpdate[];
}

/** Decides what becomes of a record. Gives nothing to leave it as it is. */
export type Transition = (record: TaskRecord) => RecordChange | undefined;

/** Work that a stored task is owed. `DueWork` runs it. */
export interface Job {
  taskId: string;
  /** The webhook that it posts to, if it does. It then waits for one of the slots for posts. */
  hook?: { id: string; origin: string };
  /** Takes the work if it is due, by moving it to later. Whoever stores that has it. Without this, it is already ours. */
  take?: Transition;
  /** Does the work, and gives the transition that stores how it went. `signal` aborts when the server has stopped. */
  attempt(record: TaskRecord, signal: AbortSignal): Promise<Transition>;
  /** When this process should run it again. Without a time, whatever is left waits for a sweep. */
  againAt?(record: TaskRecord): number | undefined;
}

/** The version after `record`: the updates folded in and queued for webhooks, and the lease ended with the turn. */
export function changeOf(record: TaskRecord, updates: readonly TaskUpdate[], change: TaskNotes = {}): RecordChange {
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
  return { next, updates };
}

export function taskNotFound(id: string, advice?: string): ProtocolError {
  return new ProtocolError("TASK_NOT_FOUND", `Task ${JSON.stringify(id)} was not found${advice ? `; ${advice}` : ""}`);
}
