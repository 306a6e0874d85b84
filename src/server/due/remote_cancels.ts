// Cancels the remote tasks under a task that was canceled, failed or rejected. The write that ends the task also stores
// when to try again, so the work is not lost if this process dies or the other agent is down.
import { CallcardError } from "../../lib/errors.ts";
import { backoffMs } from "../../lib/retry.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { Caller, ToolContext } from "../../tool/tool.ts";
import type { ServerContext } from "../context.ts";
import { changeOf, type Job, notesOf, type RecordChange } from "../records/record.ts";
import {
  CANCEL_PAUSE_MS,
  isUnfinished,
  type RemoteTask,
  type RemoteTaskNotes,
  withRemoteTask,
} from "../records/remote_tasks.ts";

const MAX_TRIES = 5;
const CANCEL_MS = 5000;

/** `live` is the task's own caller with a token, which the stored one lacks. */
export function cancelJob(server: ServerContext, taskId: string, take: Job["take"], live?: Caller): Job {
  return {
    taskId,
    take,
    async attempt(record) {
      const { caller, tasks, misses = 0 } = notesOf(record).remote!;
      const trace = server.toolkit.telemetry?.trace({ traceparent: notesOf(record).trace });
      const outcomes = await Promise.all(
        tasks.filter(isUnfinished).map((task) =>
          cancelRemoteTask(server, taskId, task, { caller: live ?? caller, trace })
        ),
      );
      const ended = outcomes.filter((outcome) => typeof outcome === "object");
      const remote: RemoteTaskNotes = { caller, tasks: ended.reduce(withRemoteTask, tasks) };
      if (outcomes.includes("no-token")) remote.needsToken = true;
      if (outcomes.includes("failed") && misses + 1 < MAX_TRIES) {
        remote.misses = misses + 1;
        remote.cancelAt = Date.now() + backoffMs({ firstMs: CANCEL_PAUSE_MS }, misses);
      }
      return (current) => changeOf(current, [], { remote });
    },
  };
}

/** Tries to cancel one remote task, and gives it as it then stands. A failure is reported. */
export async function cancelRemoteTask(
  { toolkit, report }: ServerContext,
  taskId: string,
  remote: RemoteTask,
  ctx: ToolContext,
): Promise<RemoteTask | "failed" | "no-token"> {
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

/** Takes a try that is due. */
export function postponed(record: TaskRecord): RecordChange | undefined {
  const { remote } = notesOf(record);
  if (remote?.cancelAt === undefined || remote.cancelAt > Date.now()) return undefined;
  return changeOf(record, [], { remote: { ...remote, cancelAt: Date.now() + CANCEL_PAUSE_MS } });
}

/** Takes the try that waits for a token. Should this process die, the try that it leaves due asks for one again. */
export function tokenBrought(record: TaskRecord): RecordChange | undefined {
  const { needsToken, ...remote } = notesOf(record).remote!;
  if (!needsToken) return undefined;
  return changeOf(record, [], { remote: { ...remote, cancelAt: Date.now() + CANCEL_PAUSE_MS } });
}
