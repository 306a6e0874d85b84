// What is stored of a tool call, and one try at it: send it, send it again under the same id, or wait for its task.
import { onwardBaggage } from "../../http/baggage.ts";
import { sleep } from "../../lib/deadline.ts";
import { type JsonObject, textOf } from "../../lib/json.ts";
import { type Backoff, backoffMs } from "../../lib/retry.ts";
import { isTerminal } from "../../protocol/task.ts";
import { failure } from "../../tool/failure.ts";
import type { HostedContext } from "../../tool/hosted.ts";
import type { Conversation, ToolEvent, ToolResult } from "../../tool/tool.ts";
import type { Toolkit } from "../../toolkit/toolkit.ts";
import { attachmentsOf } from "./history.ts";
import { type DownwardReply, isQuestion } from "./relay.ts";
import type { SkillRun } from "./skill_run.ts";
import { changeBetween, copyOf, type JsonChange, withChange } from "./stored_json.ts";

/** Starts a reference in a stored result: the rest is a place in its `values`. */
const MARK = "#";
const LONG_TEXT = 256;
/** About 20 s in all, which is as long as a call that is polling waits out a restart. */
const TOOL_TRIES = 10;
const TOOL_BACKOFF: Backoff = { firstMs: 100, maxMs: 4000 };

/** What it takes to go on with a call in another process. */
export interface StoredCall {
  /** Names the artifact that is forwarded. */
  id: string;
  /** The length of the task's history when the call last changed, which tells one turn from the next. */
  at: number;
  /** For a call with a `key`: the digest of its tool and arguments. */
  digest?: string;
  /** For one without: the steps that may have made it, on a runtime that cannot tell. */
  steps?: string[];
  messageId: string;
  /** As an agent's tool was first given it, so that a second copy of the message has the same context. */
  conversation?: Conversation;
  /** What the call has changed in the conversation. */
  change?: JsonChange;
  /** Sent in place of the call's arguments, once its question has been answered. */
  reply?: DownwardReply;
  /** Set while the tool is known not to have the request, so that it may be sent as if for the first time. */
  isUnsent?: true;
  /** Otherwise, when it may first have been sent. Without this, it may have been at any time. */
  sentAt?: number;
  /** The remote task, once it is known to have the message. */
  taskId?: string;
  /** A result has each file, and often its text, in several places. So `outline` refers to long `values`. */
  result?: { outline: unknown; values: unknown[] };
  /** The id under which the result's question is relayed. */
  ref?: string;
}

interface CallTry {
  tool: string;
  args: JsonObject;
  ctx: HostedContext;
  /** Changed as the call goes on. */
  stored: StoredCall;
  /** Whether an earlier try may have sent the message. */
  isResent: boolean;
  save(): Promise<void>;
}

export function packResult({ metadata, ...rest }: ToolResult): StoredCall["result"] {
  /** By each value's JSON. */
  const places = new Map<string, number>();
  function refer(key: string, value: unknown): unknown {
    const isListed = typeof value === "string"
      ? value.length > LONG_TEXT || value.startsWith(MARK)
      : key === "data" && typeof value === "object";
    if (!isListed) return value;
    const json = JSON.stringify(value);
    if (!places.has(json)) places.set(json, places.size);
    return MARK + places.get(json);
  }
  const result = { ...rest, metadata: metadata && Object.fromEntries(Object.entries(metadata).filter(isJson)) };
  const outline = JSON.parse(JSON.stringify(result, refer));
  return { outline, values: [...places.keys()].map((json) => JSON.parse(json)) };
}

export function resultOf({ result }: StoredCall): ToolResult | undefined {
  return result && JSON.parse(JSON.stringify(result.outline), (_key, value) => {
    const isReference = typeof value === "string" && value.startsWith(MARK);
    return isReference ? copyOf(result.values[Number(value.slice(MARK.length))]) : value;
  });
}

/** A user's tool may put anything in its metadata, such as a client that refers to itself. */
function isJson(value: unknown): boolean {
  try {
    JSON.stringify(value);
    return true;
  } catch {
    return false;
  }
}

/** False for a failure that leaves the work undone or under way, such as a timeout. */
export function hasEnded(result: ToolResult): boolean {
  const { isError, metadata: { state, code } = {} } = result;
  // An answer that is refused comes back as an error with the question that is open now.
  if (!isError || isQuestion(result)) return true;
  // There is nothing left to wait for at an agent that has lost the task.
  if (code) return code === "TASK_NOT_FOUND";
  return !!state && (isTerminal(state) || state === "auth-required");
}

/** Makes a call's change in the turn's conversation. Only what differs is replaced: a skill may be holding the rest. */
export function applyChange(conversation: Conversation, change: JsonChange | undefined): void {
  const changed = change && withChange(conversation, change);
  for (const key in { ...change?.before, ...change?.after }) conversation[key] = changed?.[key];
}

/** Waits a while for a missing tool, in case its peer was down when this instance started, as in a deploy of both. */
async function waitForTool(toolkit: Toolkit, name: string, signal: AbortSignal): Promise<void> {
  const mayCome = (): boolean => toolkit.status().some(({ state }) => state === "failed" || state === "pending");
  for (let tries = 0; tries < TOOL_TRIES && !toolkit.get(name) && mayCome(); tries++) {
    await sleep(backoffMs(TOOL_BACKOFF, tries), signal);
    await toolkit.refresh({ failedOnly: true });
  }
}

/** Makes one try, and leaves in `stored` what the next one needs. */
export async function tryCall(
  run: SkillRun,
  { tool, args, ctx, stored, isResent, save }: CallTry,
): Promise<ToolResult> {
  const { turn, server: { toolkit, limits } } = run;
  const { tools: shared } = await run.conversation();
  // A new call to a missing tool fails at once. One that work was begun for is worth waiting for.
  if (run.isRerun || isResent || stored.reply) await waitForTool(toolkit, tool, turn.signal);
  else if (!toolkit.get(tool)) await toolkit.ready();
  turn.signal.throwIfAborted();
  const { source, annotations } = toolkit.get(tool) ?? {};
  const isAgent = source === "a2a";
  const before = isAgent ? stored.conversation ??= copyOf(shared) : copyOf(shared);
  const conversation = isAgent ? withChange(before, stored.change) : shared;
  const { args: reply, ...answered } = stored.reply ?? {};
  let knownId: string | undefined;

  /** Records the remote task and, with `forward`, passes on its progress. */
  function onEvent(event: ToolEvent): void {
    ctx.onEvent?.(event);
    if (event.type !== "status") return;
    const { taskId, state, text, hasThought } = event;
    if (taskId && taskId !== knownId) turn.setRemoteTask({ tool, taskId, state });
    knownId = taskId;
    if (run.skill?.forward && text && !hasThought) run.output?.progress(text);
    if (!isAgent || !taskId || taskId === stored.taskId) return;
    stored.taskId = taskId;
    stored.change = changeBetween(before, conversation);
    // If this fails, so does the write of the result.
    save().catch(() => {});
  }

  async function execute(args: JsonObject, more: HostedContext): Promise<ToolResult> {
    const { caller, trace = ctx.trace } = turn;
    const given: HostedContext = {
      ...ctx,
      caller,
      trace,
      baggage: onwardBaggage(turn.request.baggage),
      conversation,
      fileScope: shared,
      // Of two with one name, code means the later.
      attachments: attachmentsOf(run.messages).reverse(),
      served: run.served,
      defaultTimeout: limits.taskMs,
      onEvent,
      keepAlive: (work) => turn.keepAlive(work),
      ...more,
    };
    const running = toolkit.execute(tool, args, given);
    // A model's loop does not wait for the calls that it aborts.
    turn.keepAlive(running);
    const result = await running;
    const { taskId, state, agent } = result.metadata ?? {};
    if (taskId && state) turn.setRemoteTask({ tool, taskId, agent, state });
    stored.change = changeBetween(before, conversation);
    if (isAgent) applyChange(shared, stored.change);
    return result;
  }

  /** Stores that the request is about to go. Gives the time when an earlier try may have sent it, if one may have. */
  async function beginSending(): Promise<number | undefined> {
    if (!stored.isUnsent) return stored.sentAt ?? 0;
    delete stored.isUnsent;
    stored.sentAt = Date.now();
    await save();
  }

  async function send(): Promise<ToolResult> {
    const firstSentAt = await beginSending();
    const result = await execute(reply ?? args, { ...answered, messageId: stored.messageId, firstSentAt });
    if (firstSentAt === undefined && result.metadata?.unsent) stored.isUnsent = true;
    return result;
  }

  /** Waits for the task. If it still asks the question that the caller has answered, that answer may have been lost. */
  async function follow(waitFor: string): Promise<ToolResult> {
    const current = await execute({ waitFor }, { endsAtSignIn: true });
    const questionId = stored.reply?.questionId;
    if (!questionId || current.metadata?.questionId !== questionId) return current;
    const result = await send();
    return hasEnded(result) ? result : current;
  }

  if (!isAgent) {
    // Nothing can be waited for, so a call that was cut short runs again only if its tool says that this is harmless.
    const isHarmless = source === "skill" || annotations?.readOnlyHint || annotations?.idempotentHint;
    if (!isHarmless && await beginSending() !== undefined) {
      const why = "may have the request from a call that was cut short, so it was not run again";
      return failure("MAY_HAVE_RUN", `Tool ${JSON.stringify(tool)} ${why}`);
    }
    // A tool that wraps an agent's may still take an answer. One that has said how it failed may be tried again.
    const result = await execute({ ...args, ...reply }, answered);
    if (!hasEnded(result) && result.metadata?.code !== "TIMEOUT") stored.isUnsent = true;
    return result;
  }
  if (stored.taskId) return await follow(stored.taskId);
  const result = await send();
  // An answer is refused when the task has moved on: after an earlier copy of it, or by itself after a sign-in.
  const answeredId = (reply || isResent) && textOf((reply ?? args).replyTo);
  if (!answeredId || stored.taskId || hasEnded(result) || turn.isOver) return result;
  const current = await follow(answeredId);
  return hasEnded(current) || stored.taskId ? current : result;
}
