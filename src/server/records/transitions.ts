// What can happen to a task from outside its running turn. Each is a pure function from a record to its next version.
import { cleanBaggage } from "../../http/baggage.ts";
import { ProtocolError } from "../../protocol/errors.ts";
import type { TaskUpdate } from "../../protocol/event.ts";
import { RERUN } from "../../protocol/markers.ts";
import type { SendParams } from "../../protocol/operations.ts";
import { isTerminal } from "../../protocol/task.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { Hook } from "./outbox.ts";
import { changeOf, type Lease, notesOf, type RecordChange, statusUpdate, withoutToken } from "./record.ts";
import { isStep, stepUpdate } from "./steps.ts";

/** A lease is written again with each batch, so a request's details that are longer than this are stored as a step. */
const MAX_LEASE_DETAILS = 1024;
const DETAILS_STEP = "callcard:request";

/** Adds a caller's message to the history, and leases the turn that it begins. */
export function begun(
  record: TaskRecord,
  { message, metadata, acceptedOutputModes }: SendParams,
  { caller, extensions, trace, baggage }: Pick<Lease, "caller" | "extensions" | "trace"> & { baggage?: string },
  leaseMs: number,
  hooks: Hook[] | undefined,
): RecordChange {
  const { task } = record;
  const now = Date.now();
  const lease: Lease = {
    since: record.version + 1,
    mark: Math.random(),
    acceptedAt: now,
    until: now + leaseMs,
    writes: 0,
    attempt: 1,
    kept: task.artifacts?.length ?? 0,
    caller: withoutToken(caller),
    extensions,
  };
  if (trace) lease.trace = trace;
  const updates: TaskUpdate[] = [statusUpdate(task, "working")];
  if (metadata || acceptedOutputModes || baggage) {
    const details = { metadata, acceptedOutputModes, baggage: cleanBaggage(baggage) };
    const json = JSON.stringify(details);
    const isSmall = json.length <= MAX_LEASE_DETAILS;
    lease.request = isSmall ? details : DETAILS_STEP;
    if (!isSmall) updates.push(stepUpdate(task, DETAILS_STEP, json));
  }
  const history = (task.history ?? []).concat({ ...message, contextId: task.contextId, taskId: task.id });
  const notes = { lease, hooks, trace: notesOf(record).trace ?? trace?.traceparent };
  return changeOf({ ...record, task: { ...task, history } }, updates, notes);
}

/** The runner, wherever it is, learns of it from the store. */
export function canceled(record: TaskRecord): RecordChange {
  const { id, status: { state } } = record.task;
  if (isTerminal(state)) throw new ProtocolError("TASK_NOT_CANCELABLE", `Task "${id}" is already ${state}`);
  return changeOf(record, [statusUpdate(record.task, "canceled")]);
}

/** The task's lease, if its runner counts as dead. */
export function lapsedLease(record: TaskRecord): Lease | undefined {
  const { lease } = notesOf(record);
  return lease && lease.until <= Date.now() ? lease : undefined;
}

/** Fails a task whose lease has lapsed. */
export function interrupted(record: TaskRecord): RecordChange | undefined {
  const reason = "The task was interrupted: the server that ran it stopped responding";
  return lapsedLease(record) && changeOf(record, [statusUpdate(record.task, "failed", reason)]);
}

/**
 * Gives a lapsed turn a new lease, with the same caller. Going back to `submitted` makes the store write the task whole,
 * without the artifacts of the attempt that was cut short. Its steps are kept.
 */
export function takenOver(record: TaskRecord, leaseMs: number): RecordChange | undefined {
  const old = lapsedLease(record);
  if (!old) return undefined;
  const { artifacts, ...rest } = record.task;
  const task = { ...rest, metadata: { ...rest.metadata, [RERUN]: true } };
  const kept = artifacts?.filter((artifact, place) => place < old.kept || isStep(artifact));
  const cleared = { ...record, task: kept?.length ? { ...task, artifacts: kept } : task };
  const until = Date.now() + leaseMs;
  const lease = { ...old, since: record.version + 1, until, writes: 0, attempt: old.attempt + 1, isRerun: true };
  return changeOf(cleared, [statusUpdate(task, "submitted")], { lease });
}
