import { isTerminal, type Task } from "../../protocol/task.ts";
import type { ToolContext, ToolResult } from "../../tool/tool.ts";
import type { AgentClient } from "../calls/agent_client.ts";
import { type CallContext, startCall } from "../calls/call_context.ts";
import { readConversation, requireKnownTask } from "../calls/conversation.ts";
import { recordQuestion } from "../calls/open_questions.ts";
import { codeOf } from "../errors.ts";
import { canceledText } from "./outcome.ts";

/** Asks an agent to cancel a task, and gives the task as it then stands. */
export async function requestCancel(
  client: AgentClient,
  context: CallContext,
  id: string,
  retries?: number,
): Promise<Task> {
  const task = await client.requestTask(context, { op: "cancel", params: { id } }, retries);
  if (isTerminal(task.status.state)) recordQuestion(client, context, id);
  return task;
}

/** An agent refuses to cancel both a task that has ended and one that it cannot stop. Only the second is an error. */
async function cancelUnlessEnded(client: AgentClient, context: CallContext, id: string): Promise<Task> {
  try {
    return await requestCancel(client, context, id);
  } catch (error) {
    if (codeOf(error) !== "TASK_NOT_CANCELABLE") throw error;
    const task = await client.requestTask(context, { op: "getTask", params: { id, historyLength: 0 } });
    if (!isTerminal(task.status.state)) throw error;
    return task;
  }
}

/** A tool's `cancel`. */
export async function cancelTask(client: AgentClient, taskId: string, ctx: ToolContext): Promise<ToolResult> {
  const metadata = { agent: client.card.name, taskId };
  const context = startCall(client.config, ctx, ctx.timeout ?? client.timeout);
  try {
    if (ctx.conversation) requireKnownTask(readConversation(ctx.conversation, client.conversationKey), taskId);
    const task = await context.deadline.run(() => cancelUnlessEnded(client, context, taskId));
    return { output: canceledText(task), isError: false, metadata: { ...metadata, state: task.status.state } };
  } catch (error) {
    const { code, message } = context.config.explain(error);
    if (code === "TASK_NOT_FOUND") return { output: `A2A task ${taskId} is gone`, isError: false, metadata };
    return { output: message, isError: true, metadata: { ...metadata, code } };
  }
}
