// Delivers one webhook's notices in order, at least once. A round costs two writes, however many it posts.
import type { Failure } from "../../http/failure.ts";
import { request } from "../../http/request.ts";
import { withTimeout } from "../../lib/deadline.ts";
import { CallcardError } from "../../lib/errors.ts";
import { backoffMs } from "../../lib/retry.ts";
import { sizeOf } from "../../lib/size.ts";
import { writeNotification } from "../../protocol/dialects/serving/dialect.ts";
import type { TaskUpdate } from "../../protocol/event.ts";
import type { PushConfig } from "../../protocol/operations.ts";
import type { Task } from "../../protocol/task.ts";
import type { TaskRecord } from "../../stores/store.ts";
import type { ServerContext } from "../context.ts";
import { type Hook, shift } from "../records/outbox.ts";
import { changeOf, type Job, notesOf, type RecordChange } from "../records/record.ts";
import { visibleTask } from "../records/steps.ts";

const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 300_000;
/** With the pauses above, about 18 minutes. */
const MAX_MISSES = 14;
const POST_MS = 10_000;
/** A dialect that posts the task with each progress note gets one larger than this without history and artifacts. */
const MAX_PROGRESS_TASK_BYTES = 65_536;

/** Why a post did not get through. With `pauseMs` it is worth trying again, and no sooner. */
interface Miss {
  reason: string;
  pauseMs?: number;
}

/** A job for each of the task's webhooks that is due. */
export function deliveriesOf(server: ServerContext, record: TaskRecord): Job[] {
  const due = notesOf(record).hooks?.filter(isDue) ?? [];
  return due.map(({ config }) => delivery(server, record.task.id, config));
}

function delivery(server: ServerContext, taskId: string, { id, url }: Hook["config"]): Job {
  const hookIn = (record: TaskRecord): Hook | undefined => notesOf(record).hooks?.find((hook) => hook.config.id === id);
  return {
    taskId,
    hook: { id, origin: originOf(url) },
    take(record) {
      const hook = hookIn(record);
      if (!hook || !isDue(hook)) return undefined;
      const notices = hook.sending.length ? {} : { sending: hook.queued, queued: [] };
      return withHook(record, { ...hook, ...notices, dueAt: Date.now() + server.limits.leaseMs });
    },
    async attempt(record, signal) {
      const taken = hookIn(record)!;
      const { sending, misses, pauseMs } = await postAll(server, taken, record.task, signal);
      return (current) => {
        const hook = hookIn(current);
        if (!hook || hook.dueAt !== taken.dueAt) return undefined;
        const isBehind = sending.length > 0 || hook.queued.length > 0;
        return withHook(current, { ...hook, sending, misses, dueAt: isBehind ? Date.now() + pauseMs : undefined });
      };
    },
    againAt: (record) => hookIn(record)?.dueAt,
  };
}

/** Posts until one must be tried again. No post starts that could outlast the lease. */
async function postAll(
  server: ServerContext,
  { config, dialect, sending, misses }: Hook,
  task: Task,
  signal: AbortSignal,
): Promise<Pick<Hook, "sending" | "misses"> & { pauseMs: number }> {
  const shown = visibleTask(task);
  let isLarge: boolean | undefined;
  function taskFor(update: TaskUpdate): Task {
    if (update.type !== "status" || update.status.state !== "working" || !update.status.message) return shown;
    // Posting all the output so far with each note would make a stream's cost quadratic.
    isLarge ??= sizeOf(shown) > MAX_PROGRESS_TASK_BYTES;
    return isLarge ? { id: task.id, contextId: task.contextId, status: update.status } : shown;
  }
  const lastStart = Date.now() + server.limits.leaseMs / 4;
  do {
    const [update, rest] = shift(sending, task);
    const notification = update && writeNotification(dialect, update, taskFor(update));
    const miss: Miss | undefined = notification &&
      (server.webhooks.mayCall(config.url)
        ? await post(server, config, notification, signal)
        : { reason: "it is not allowed" });
    if (miss?.pauseMs !== undefined && misses + 1 < MAX_MISSES) {
      const pauseMs = Math.max(backoffMs({ firstMs: FIRST_PAUSE_MS }, misses), miss.pauseMs);
      return { sending, misses: misses + 1, pauseMs: Math.min(pauseMs, LONGEST_PAUSE_MS) };
    }
    if (miss) {
      const message = `Cannot notify the webhook at ${originOf(config.url)}: ${miss.reason}`;
      server.report(new CallcardError("PUSH_FAILED", message), task.id);
    }
    // A webhook that stayed down would otherwise get the same long wait for each notice in turn.
    sending = miss?.pauseMs === undefined ? rest : rest.slice(-1).filter((notice) => "status" in notice);
    misses = 0;
  } while (sending.length && Date.now() < lastStart);
  return { sending, misses, pauseMs: 0 };
}

/** Posts one notification. Never rejects. */
async function post(
  { options: { push }, limits }: ServerContext,
  { url, token, authentication: auth }: PushConfig,
  { contentType, body }: { contentType: string; body: string },
  signal: AbortSignal,
): Promise<Miss | undefined> {
  const headers: Record<string, string> = { "content-type": contentType };
  // Receivers differ on which of the two they read, so both are sent.
  if (token) headers["x-a2a-notification-token"] = token;
  if (auth?.credentials) headers.authorization = `${auth.scheme} ${auth.credentials}`;
  const fetch = typeof push === "object" ? push.fetch : undefined;
  // A gateway's sign-in page or bot check will not go away by itself.
  let pauseMs: number | undefined = 0;
  const fail = ({ why, details }: Failure): Error => {
    if (details.status) pauseMs = undefined;
    return new Error(why);
  };
  try {
    const reply = await withTimeout(
      { ms: Math.min(POST_MS, limits.leaseMs * 2 / 3), signal },
      ({ signal }) => request(url, { method: "POST", headers, body, signal, fetch, fail }),
    );
    reply.close();
    if (reply.ok) return undefined;
    const { retryable, retryAfterMs = 0 } = reply.details;
    return { reason: `it answered ${reply.status}`, pauseMs: retryable ? retryAfterMs : undefined };
  } catch {
    return { reason: "it could not be reached", pauseMs };
  }
}

function isDue(hook: Hook): boolean {
  return hook.dueAt !== undefined && hook.dueAt <= Date.now();
}

/** All that is shown of a webhook's URL, whose path or query may be a secret. */
function originOf(url: string): string {
  return URL.canParse(url) ? new URL(url).origin : "";
}

function withHook(record: TaskRecord, changed: Hook): RecordChange {
  const hooks = notesOf(record).hooks!.map((hook) => hook.config.id === changed.config.id ? changed : hook);
  return changeOf(record, [], { hooks });
}
