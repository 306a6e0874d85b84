// Polls ask for no history, since it holds every file that was sent. It is read once, by the turns that need it.
import type { Message } from "../../protocol/message.ts";
import type { Task } from "../../protocol/task.ts";
import type { AgentClient } from "./agent_client.ts";
import type { CallContext } from "./call_context.ts";

/** How many messages to ask for, in turn, until the caller's own is among them. An answer may have one for each token. */
const LENGTHS = [10, 1000, 1_000_000];

/** Whether a history reaches back to the start of its latest turn. */
export function hasCallerMessage(history: Message[] = []): boolean {
  return history.some(({ role }) => role === "user");
}

/** Reads a task with all of its latest turn's messages. */
export async function readWithHistory(client: AgentClient, context: CallContext, id: string): Promise<Task> {
  for (let step = 0;; step++) {
    const historyLength = LENGTHS[step];
    const task = await client.requestTask(context, { op: "getTask", params: { id, historyLength } });
    const isWhole = task.history?.length !== historyLength || hasCallerMessage(task.history);
    if (isWhole || step === LENGTHS.length - 1) return task;
  }
}
