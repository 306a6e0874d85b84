import { isTerminal, type Task } from "../../protocol/task.ts";
import { afterSaving, saverOf } from "../../tool/saving.ts";
import type { ToolContext, ToolResult } from "../../tool/tool.ts";
import type { AgentClient } from "../calls/agent_client.ts";
import type { CallContext } from "../calls/call_context.ts";
import { AgentMemory } from "../calls/conversation.ts";
import { codeOf } from "../errors.ts";

/** Asks an agent to cancel a task, and says what became of it. */
export async function requestCancel(
  client: AgentClient,
  context: CallContext,
  id: string,
  retries?: number,
): Promise<{ text: string; state: Task["status"]["state"] }> {
  const { status: { state } } = await client.requestTask(context, { op: "cancel", params: { id } }, retries)
    .catch(async (error) => {
      // An agent refuses to cancel both a task that has ended and one that it cannot stop. Only the second is an error.
      if (codeOf(error) !== "TASK_NOT_CANCELABLE") throw error;
      const task = await client.getTask(context, id, 0, retries)
        .catch((failure) => Promise.reject(codeOf(failure) === "TASK_NOT_FOUND" ? failure : error));
      if (isTerminal(task.status.state)) return task;
      throw error;
    });
  if (isTerminal(state)) new AgentMemory(client, context).close(id);
  return { text: `A2A task ${id} ${state === "canceled" ? state : `was asked to cancel (state=${state})`}`, state };
}

/** A tool's `cancel`. */
export async function cancelTask(client: AgentClient, taskId: string, ctx: ToolContext): Promise<ToolResult> {
  const save = saverOf(ctx);
  const memory = new AgentMemory(client, ctx);
  const metadata = { agent: client.card.name, taskId };
  const result = await client.run(ctx, async (context): Promise<ToolResult> => {
    memory.requireTask(taskId);
    const { text, state } = await requestCancel(client, context, taskId);
    return { output: text, isError: false, metadata: { ...metadata, state } };
  }).catch(({ code, message }) => {
    if (code !== "TASK_NOT_FOUND") return { output: message, isError: true, metadata: { ...metadata, code } };
    memory.close(taskId);
    return { output: `A2A task ${taskId} is gone`, isError: false, metadata };
  });
  return await afterSaving(save, result);
}
