// `toolkit.pending`: reads a conversation's unfinished tasks, and gives each as a call that waited for it would.
import { quote } from "../../lib/quote.ts";
import { isTerminal } from "../../protocol/task.ts";
import { failureOf } from "../../tool/failure.ts";
import { saverOf } from "../../tool/saving.ts";
import type { ToolContext, ToolMetadata, ToolResult } from "../../tool/tool.ts";
import { answerOf } from "../answer/answer.ts";
import { spokenParts } from "../answer/messages.ts";
import { render } from "../answer/render.ts";
import type { AgentClient } from "../calls/agent_client.ts";
import type { CallContext } from "../calls/call_context.ts";
import { AgentMemory, type OpenTask } from "../calls/conversation.ts";
import { TaskTracker } from "../calls/task_tracker.ts";
import { readWithHistory } from "../calls/turn.ts";
import { codeOf } from "../errors.ts";
import { answered, type CallOutcome, failed, MAY_WAIT, redactParts, resultOf } from "./outcome.ts";
import { keepQuestion } from "./questions.ts";
import { REMOTE, type Remote, type RemoteTool } from "./remote_tool.ts";

/** A task that is running or waiting, or whose agent could not say. */
export interface PendingTask extends ToolResult {
  /** The name of the tool that continues it. */
  tool: string;
  /** `next` has the argument that answers the task or waits for it. */
  metadata: ToolMetadata & Required<Pick<ToolMetadata, "taskId" | "next">>;
}

/** An agent's tool, with its name in the toolkit. */
interface AgentTool {
  name: string;
  remote: Remote;
}

/** A page is waiting for the list, so one silent agent does not get the minutes that a call has. */
const READ_MS = 10_000;
const READS_AT_ONCE = 8;

/** The task as it stands, or nothing if it is over. */
async function look(client: AgentClient, context: CallContext, id: string): Promise<CallOutcome | undefined> {
  const { config } = context;
  const task = await client.getTask(context, id, 0, 1);
  const { contextId, status: { state, message } } = task;
  if (isTerminal(state)) return undefined;
  const tracker = new TaskTracker(config);
  tracker.apply({ type: "task", task });
  if (!tracker.isSettled) {
    const pieces = answerOf(tracker.record).pieces.map((parts) => redactParts(config.inAnswers, parts));
    const doing = config.inAnswers.redact(render(spokenParts(message)));
    const text = `A2A task ${id} is still running (state=${state})${doing && `: ${doing}`}`;
    return { text, isError: false, next: MAY_WAIT, metadata: { contextId, state, pieces, stillRunning: true } };
  }
  // Some agents keep their question only in the history.
  if (!message && !task.history) tracker.noteHistory(await readWithHistory(client, context, id));
  const answer = answerOf(tracker.record);
  if (answer.question) keepQuestion(new AgentMemory(client, context), config, task, answer.question);
  const outcome = answered(config, task, answer);
  return { ...outcome, metadata: { contextId, ...outcome.metadata } };
}

/** The tool that began a task. An earlier release did not record it, but the task's first message names its skill. */
async function toolOf(tools: AgentTool[], open: OpenTask, client: AgentClient, context: CallContext): Promise<string> {
  const named = tools.find(({ remote }) => remote.name === open.tool);
  if (named || tools.length === 1) return (named ?? tools[0]).name;
  const { history = [] } = await readWithHistory(client, context, open.taskId).catch(() => ({ history: [] }));
  const skillId = history.find(({ role }) => role === "user")?.metadata?.skillId;
  // Any of an agent's tools can continue any of its tasks.
  return (tools.find(({ remote }) => remote.skillId === skillId) ?? tools[0]).name;
}

function pendingTask(tool: string, taskId: string, outcome: CallOutcome): PendingTask {
  const { output, isError, metadata } = resultOf({ next: MAY_WAIT, ...outcome }, taskId);
  return { tool, output, isError, metadata: { next: { waitFor: taskId }, ...metadata, taskId } };
}

async function readOpen(tools: AgentTool[], open: OpenTask, ctx: ToolContext): Promise<PendingTask | undefined> {
  const { taskId } = open;
  const { name, remote } = tools.find(({ remote }) => remote.name === open.tool) ?? tools[0];
  try {
    const client = await remote.client();
    const timeout = ctx.timeout ?? Math.min(READ_MS, client.timeout || READ_MS);
    const found = await client.run({ ...ctx, timeout }, async (context) => {
      const outcome = await look(client, context, taskId);
      if (!outcome) return undefined;
      outcome.metadata.agent = client.card.name;
      return pendingTask(await toolOf(tools, open, client, context), taskId, outcome);
    });
    if (found) return found;
  } catch (error) {
    if (codeOf(error) !== "TASK_NOT_FOUND") {
      const { output, metadata = {} } = failureOf(error);
      return pendingTask(name, taskId, { text: output, isError: true, metadata });
    }
  }
  new AgentMemory({ conversationKey: remote.key }, ctx).close(taskId);
}

/**
 * The unfinished tasks of `ctx.conversation`, by agent and then oldest first. With `hasMissingTools`, a task whose agent
 * has no tools here is listed as an error, since that agent may only have failed to load.
 */
export async function pendingTasks(
  tools: RemoteTool[],
  ctx: ToolContext,
  hasMissingTools: boolean,
): Promise<PendingTask[]> {
  const save = saverOf(ctx);
  const reads = Object.keys(ctx.conversation ?? {}).sort().flatMap((key) => {
    const own = tools.flatMap(({ name, [REMOTE]: remote }) => remote?.key === key ? [{ name, remote }] : []);
    return new AgentMemory({ conversationKey: key }, ctx).open().map((open) => () => {
      if (own.length) return readOpen(own, open, ctx);
      const why = `Cannot read A2A task ${quote(open.taskId)}: its agent has not loaded; see toolkit.status()`;
      return hasMissingTools ? pendingTask(open.tool ?? "", open.taskId, failed("UNKNOWN_TOOL", why)) : undefined;
    });
  });
  const found: (PendingTask | undefined)[] = [];
  const queue = reads.entries();
  await Promise.all(Array.from({ length: READS_AT_ONCE }, async () => {
    for (const [index, read] of queue) found[index] = await read();
  }));
  // What a failed save loses is read again next time.
  await save?.();
  return found.filter((task) => task !== undefined);
}
