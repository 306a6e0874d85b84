// One try at a stored call: send its message, send it again under the same id, or wait for the task that it started.
import { type JsonObject, textOf } from "../../lib/json.ts";
import { isTerminal } from "../../protocol/task.ts";
import type { Conversation, ToolContext, ToolEvent, ToolResult } from "../../tool/tool.ts";
import { copyOf } from "./copy.ts";
import { waitForTool } from "./peers.ts";
import { type DownwardReply, isQuestion } from "./relay.ts";
import type { SkillCall } from "./skill_call.ts";
import { changeBetween, type NotesChange, withChange } from "./tool_notes.ts";

/** What it takes to go on with a call in another process. */
export interface StoredSend {
  messageId: string;
  /** As it was when the message was first sent, so that a second copy has the same context. */
  conversation: Conversation;
  /** What the call has changed in it since. */
  change?: NotesChange;
  /** Sent in place of the call's arguments, once its question has been answered. */
  reply?: DownwardReply;
  /** Set while the tool is known not to have the request, so that it may be sent as if for the first time. */
  isUnsent?: true;
  /** Otherwise, when it may first have been sent. Without this, it may have been at any time. */
  sentAt?: number;
  /** The remote task, once it is known to have the message. */
  taskId?: string;
}

interface CallTry {
  tool: string;
  args: JsonObject;
  ctx: ToolContext;
  /** Changed as the call goes on. */
  stored: StoredSend;
  /** Whether an earlier try may have sent the message. */
  isResent: boolean;
  save(): Promise<void>;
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

/** Runs the tool for the task, recording its remote task and, with `forward`, passing on its progress. */
async function execute(call: SkillCall, tool: string, args: JsonObject, ctx: ToolContext): Promise<ToolResult> {
  const { turn, server: { toolkit, limits } } = call;
  let knownId: string | undefined;
  function onEvent(event: ToolEvent): void {
    if (event.type === "status") {
      const { taskId, state, text, hasThought } = event;
      if (taskId && taskId !== knownId) turn.setRemoteTask({ tool, taskId, state });
      knownId = taskId;
      if (call.skill?.forward && text && !hasThought) turn.progress(text);
    }
    ctx.onEvent?.(event);
  }
  const result = await toolkit.execute(tool, args, {
    ...ctx,
    ...(turn.caller && { caller: turn.caller }),
    ...(turn.trace && { trace: turn.trace }),
    defaultTimeout: limits.taskMs,
    onEvent,
  });
  const { taskId, state, agent } = result.metadata ?? {};
  if (taskId && state) turn.setRemoteTask({ tool, taskId, agent, state });
  return result;
}

/** `waitFor` waits through a request to sign in, which nobody would see. This gives it as the result instead. */
async function reattach(call: SkillCall, tool: string, waitFor: string, ctx: ToolContext): Promise<ToolResult> {
  const stop = new AbortController();
  let question: string | undefined;
  function onEvent(event: ToolEvent): void {
    ctx.onEvent?.(event);
    if (event.type !== "status" || event.state !== "auth-required") return;
    question = event.text ?? "";
    stop.abort(Object.assign(new DOMException("The task needs a sign-in", "AbortError"), { detach: true }));
  }
  const signal = AbortSignal.any([ctx.signal ?? call.turn.signal, stop.signal]);
  const result = await execute(call, tool, { waitFor }, { ...ctx, signal, onEvent });
  if (question === undefined) return result;
  return {
    output: `A2A task ${waitFor} auth-required: ${question}`,
    isError: true,
    metadata: { agent: result.metadata?.agent, taskId: waitFor, state: "auth-required", question, next: { waitFor } },
  };
}

/** Stores that the request is about to go. Gives the time when an earlier try may have sent it, if one may have. */
async function beginSending({ stored, save }: CallTry): Promise<number | undefined> {
  if (!stored.isUnsent) return stored.sentAt ?? 0;
  delete stored.isUnsent;
  stored.sentAt = Date.now();
  await save();
}

async function sendToAgent(call: SkillCall, attempt: CallTry): Promise<ToolResult> {
  const { tool, args, ctx, stored, isResent, save } = attempt;
  const conversation = withChange(stored.conversation, stored.change);
  function onEvent(event: ToolEvent): void {
    ctx.onEvent?.(event);
    if (event.type !== "status" || !event.taskId || event.taskId === stored.taskId) return;
    stored.taskId = event.taskId;
    stored.change = changeBetween(stored.conversation, conversation);
    // If this fails, so does the write of the result.
    save().catch(() => {});
  }
  const given = { ...ctx, conversation, onEvent };
  const { args: sent = args, ...answered } = stored.reply ?? {};
  async function send(): Promise<ToolResult> {
    const firstSentAt = await beginSending(attempt);
    const result = await execute(call, tool, sent, { ...given, ...answered, messageId: stored.messageId, firstSentAt });
    if (firstSentAt === undefined && result.metadata?.unsent) stored.isUnsent = true;
    return result;
  }
  /** Waits for the task. If it still asks the question that the caller has answered, that answer may have been lost. */
  async function follow(taskId: string): Promise<ToolResult> {
    const current = await reattach(call, tool, taskId, given);
    const questionId = stored.reply?.questionId;
    if (!questionId || current.metadata?.questionId !== questionId) return current;
    const result = await send();
    return hasEnded(result) ? result : current;
  }
  try {
    if (stored.taskId) return await follow(stored.taskId);
    const result = await send();
    // An answer is refused when the task has moved on: after an earlier copy of it, or by itself after a sign-in.
    const answeredId = (stored.reply || isResent) && textOf(sent.replyTo);
    if (!answeredId || stored.taskId || hasEnded(result) || call.turn.isOver) return result;
    const current = await follow(answeredId);
    return hasEnded(current) || stored.taskId ? current : result;
  } finally {
    stored.change = changeBetween(stored.conversation, conversation);
  }
}

/** Makes one try, and leaves in `stored` what the next one needs. */
export async function sendCall(call: SkillCall, attempt: CallTry): Promise<ToolResult> {
  const { tool, args, ctx, stored } = attempt;
  const conversation = await call.conversation();
  // A new call to a missing tool fails at once. One that work was begun for is worth waiting for.
  if (call.turn.isRerun || attempt.isResent || stored.reply) {
    await waitForTool(call.server.toolkit, tool, call.turn.signal);
  }
  call.turn.signal.throwIfAborted();
  const { source, annotations } = call.server.toolkit.get(tool) ?? {};
  if (source === "a2a") {
    const result = await sendToAgent(call, attempt);
    conversation.apply(stored.change);
    return result;
  }
  // Nothing can be waited for, so a call that was cut short runs again only if its tool says that this is harmless.
  const isHarmless = source === "skill" || annotations?.readOnlyHint || annotations?.idempotentHint;
  if (!isHarmless && await beginSending(attempt) !== undefined) {
    const output = `Tool ${
      JSON.stringify(tool)
    } may have the request from a call that was cut short, so it was not run again`;
    return { output, isError: true, metadata: { code: "MAY_HAVE_RUN" } };
  }
  // A tool that wraps an agent's may still take an answer.
  const { args: reply, ...answered } = stored.reply ?? {};
  const before = copyOf(conversation.tools);
  const given = { ...ctx, ...answered, conversation: conversation.tools };
  const result = await execute(call, tool, { ...args, ...reply }, given);
  stored.change = changeBetween(before, conversation.tools);
  // A tool that has said how it failed may be tried again.
  if (!hasEnded(result) && result.metadata?.code !== "TIMEOUT") stored.isUnsent = true;
  return result;
}
