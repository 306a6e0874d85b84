import { CallcardError } from "../../lib/errors.ts";
import { backoffMs } from "../../lib/retry.ts";
import { outsideRequest } from "../../platform/async_context.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { Caller, ToolContext } from "../../tool/tool.ts";
import type { ServerContext } from "../context.ts";
import type { RequestContext } from "../options.ts";
import { changeOf, notesOf, type RecordChange } from "../records/record.ts";
import {
  CANCEL_PAUSE_MS,
  isUnfinished,
  type RemoteTask,
  type RemoteTaskNotes,
  withRemoteTask,
} from "../records/remote_tasks.ts";
import { updateWithRetry } from "../records/update_with_retry.ts";

const MAX_TRIES = 5;
const CANCEL_MS = 5000;

/** The remote task as it stands after a cancel, or why the cancel failed. */
type CancelOutcome = RemoteTask | "failed" | "no-token";

/**
 * Cancels the remote tasks under a task that was canceled, failed or rejected. The write that ends the task also stores
 * when to try again, so the work is not lost if this process dies or the other agent is down.
 */
export class RemoteCanceller {
  readonly #server: ServerContext;
  readonly #pending = new Set<Promise<void>>();

  constructor(server: ServerContext) {
    this.#server = server;
  }

  /** Called by whoever stored `record`. `live` is the task's own caller with a token, if there is one at hand. */
  afterWrite(record: TaskRecord, runtime: RequestContext | undefined, live?: Caller): void {
    if (notesOf(record).remote?.cancelAt === undefined) return;
    this.#start(record.task.id, runtime, () => this.#cancelListed(record, live));
  }

  /** Tries again if that is due, unless another instance gets there first. */
  retryDue(due: TaskRecord, runtime: RequestContext | undefined): void {
    if (!postponed(due)) return;
    this.#start(due.task.id, runtime, async () => {
      const { record, written } = await updateWithRetry(this.#server.store, due, postponed);
      if (written) await this.#cancelListed(record, undefined);
    });
  }

  /** Called when a task's own caller asks about it. Their token serves the cancels that failed for lack of one. */
  retryWithToken(seen: TaskRecord, caller: Caller | undefined, runtime: RequestContext | undefined): void {
    const { remote } = notesOf(seen);
    if (!caller?.token || (!remote?.needsToken && remote?.cancelAt === undefined)) return;
    // This very request may have found the task dead, and started a cancel with no token.
    const earlier = this.settled();
    const { store } = this.#server;
    this.#start(seen.task.id, runtime, async () => {
      await earlier;
      const { record, written } = await updateWithRetry(store, await store.get(seen.task.id) ?? seen, tokenBrought);
      if (written) await this.#cancelListed(record, caller);
    });
  }

  /** Cancels a remote task whose id came too late to be stored. */
  cancelUnlisted(taskId: string, remote: RemoteTask, caller: Caller | undefined, runtime?: RequestContext): void {
    this.#start(taskId, runtime, async () => {
      await this.#cancel(taskId, remote, { caller });
    });
  }

  /** Resolves when the cancels under way have ended. */
  async settled(): Promise<void> {
    await Promise.all(this.#pending);
  }

  /** The request that ends a task may be another caller's, so the work runs outside its async context. */
  #start(taskId: string, runtime: RequestContext | undefined, work: () => Promise<void>): void {
    const pending: Promise<void> = new Promise<void>((resolve) => outsideRequest(() => resolve(work())))
      .catch((error) => this.#server.report(error, taskId))
      .finally(() => this.#pending.delete(pending));
    this.#pending.add(pending);
    runtime?.waitUntil?.(pending);
  }

  async #cancelListed(record: TaskRecord, live: Caller | undefined): Promise<void> {
    const { caller, tasks, misses = 0 } = notesOf(record).remote!;
    const trace = this.#server.toolkit.telemetry?.trace({ traceparent: notesOf(record).trace });
    const outcomes = await Promise.all(
      tasks.filter(isUnfinished).map((remote) =>
        this.#cancel(record.task.id, remote, { caller: live ?? caller, trace })
      ),
    );
    const remote: RemoteTaskNotes = {
      caller,
      tasks: outcomes.filter((outcome) => typeof outcome === "object").reduce(withRemoteTask, tasks),
    };
    if (outcomes.includes("no-token")) remote.needsToken = true;
    if (outcomes.includes("failed") && misses + 1 < MAX_TRIES) {
      remote.misses = misses + 1;
      remote.cancelAt = Date.now() + backoffMs({ firstMs: CANCEL_PAUSE_MS }, misses);
    }
    await updateWithRetry(this.#server.store, record, (current) => changeOf(current, [], { remote }));
  }

  /** Tries to cancel one remote task, and reports a failure. */
  async #cancel(taskId: string, remote: RemoteTask, ctx: ToolContext): Promise<CancelOutcome> {
    const { toolkit, report } = this.#server;
    // Its agent may have been down when this instance started.
    if (!toolkit.get(remote.tool)) await toolkit.refresh({ failedOnly: true });
    const tool = toolkit.get(remote.tool);
    if (tool && !tool.cancel) return remote;
    const result = await tool?.cancel?.(remote.taskId, { ...ctx, timeout: CANCEL_MS });
    if (result && !result.isError) return { ...remote, state: result.metadata?.state ?? "canceled" };
    const reason = result?.output ?? "the toolkit has no such tool";
    const subject = `remote task ${JSON.stringify(remote.taskId)} of tool "${remote.tool}"`;
    report(new CallcardError("CANCEL_FAILED", `Cannot cancel ${subject}: ${reason}`), taskId);
    return result?.metadata?.code === "CALLER_TOKEN_MISSING" ? "no-token" : "failed";
  }
}

/** Takes a try that is due, by moving it to later. */
function postponed(record: TaskRecord): RecordChange | undefined {
  const { remote } = notesOf(record);
  if (remote?.cancelAt === undefined || remote.cancelAt > Date.now()) return undefined;
  return changeOf(record, [], { remote: { ...remote, cancelAt: Date.now() + CANCEL_PAUSE_MS } });
}

/** Takes the try that waits for a token. Should this process die, the try that it leaves due asks for one again. */
function tokenBrought(record: TaskRecord): RecordChange | undefined {
  const { needsToken, ...remote } = notesOf(record).remote!;
  if (!needsToken) return undefined;
  return changeOf(record, [], { remote: { ...remote, cancelAt: Date.now() + CANCEL_PAUSE_MS } });
}
