// Decides whether an answer may be sent, and in what form.
import { isObject, listOf, objectOf, tryParse } from "../../lib/json.ts";
import { isWaiting, type Task } from "../../protocol/task.ts";
import { withSuffix } from "../../tool/names.ts";
import type { ToolContext } from "../../tool/tool.ts";
import { answerOf } from "../answer/answer.ts";
import type { ReplyContent, SpecialQuestion } from "../answer/frameworks/special_question.ts";
import { type AgentQuestion, readSpecialQuestion } from "../answer/question.ts";
import { render } from "../answer/render.ts";
import type { AgentClient } from "../calls/agent_client.ts";
import type { CallContext } from "../calls/call_context.ts";
import type { AgentMemory, SavedQuestion } from "../calls/conversation.ts";
import { readWithHistory } from "../calls/turn.ts";
import { isRetryable, RemoteError } from "../errors.ts";
import type { AgentConfig } from "../transport/agent_config.ts";
import { type GivenArguments, readArguments } from "./arguments.ts";

function digestOf(question?: AgentQuestion): string | undefined {
  const text = render(question?.displayParts).trim();
  return text ? withSuffix("q", text) : undefined;
}

/** Records a question that a caller is about to be shown, and marks it if the entry keeps all answers for a person. */
export function keepQuestion(memory: AgentMemory, config: AgentConfig, task: Task, question: AgentQuestion): void {
  if (config.agent.answers === "person") question.isForPerson = true;
  const { id, isForPerson } = question;
  const form = question.form && JSON.stringify(config.inAnswers.redactJson(question.form));
  const { id: taskId, contextId } = task;
  memory.saveQuestion(taskId, { taskId, contextId, id, digest: digestOf(question), isForPerson, isPlain: !form, form });
}

/** The caller may have stored or edited the form, so it is read as outside data. */
function savedForm(saved?: SavedQuestion): SpecialQuestion | undefined {
  const form = objectOf(tryParse(saved?.form ?? ""));
  return form && readSpecialQuestion({ parts: listOf(form.parts).filter(isObject), metadata: objectOf(form.metadata) });
}

/** Reads a task that is about to be answered. An agent that cannot show its tasks may still take the answer. */
async function readAsked(
  client: AgentClient,
  context: CallContext,
  id: string,
  needsHistory: boolean,
): Promise<Task | undefined> {
  let task: Task | undefined;
  try {
    if (!needsHistory) {
      task = await client.getTask(context, id, 0);
      if (!isWaiting(task.status.state) || task.status.message || task.history) return task;
    }
    return await readWithHistory(client, context, id);
  } catch (error) {
    // During an outage, nothing says what the task asks by now, or whom.
    if (!task && isRetryable(error)) throw error;
    return task;
  }
}

function questionIn(task: Task | undefined): AgentQuestion | undefined {
  return task && answerOf({ said: [], task, history: task.history }).question;
}

/** Whether the task has moved on from the question that the answer's sender was shown. */
async function hasMovedOn(
  client: AgentClient,
  context: CallContext,
  task: Task,
  shown: Partial<SavedQuestion>,
): Promise<boolean> {
  if (task.status.state === "working" || task.status.state === "submitted") {
    // Some agents show a task as working while it waits. A plain answer is sent unless the history has one already.
    if (!shown.isPlain || shown.isForPerson) return true;
    const history = (await readAsked(client, context, task.id, true))?.history ?? [];
    const askedAt = history.findLastIndex(({ messageId }) => messageId === shown.id);
    return askedAt >= 0 && history.slice(askedAt).some(({ role }) => role === "user");
  }
  const open = questionIn(task);
  // A question with an id of its own may be asked again in other words, such as what was wrong with an answer.
  if (shown.id && open?.id && open.id !== task.status.message?.messageId) return open.id !== shown.id;
  const digest = digestOf(open);
  if (shown.digest && digest && shown.digest !== digest) return true;
  if (!shown.id || !open?.id || open.id === shown.id) return false;
  // Ids prove nothing if the agent gives the same question another each time that its task is read.
  const again = questionIn(await readAsked(client, context, task.id, false));
  return again?.id === open.id || digestOf(again) !== digest;
}

/** What to do with an answer. With neither `reply` nor `refusal`, the agent has it already. */
export interface ReplyPlan {
  /** The task as it stands, if it could be read. */
  task?: Task;
  reply?: ReplyContent;
  /** Why nothing may be sent. */
  refusal?: RemoteError;
}

const CHANGED = "that question is no longer open, so nothing was sent";
const NEEDS_PERSON = "only a person may answer this question, so nothing was sent";

/** Reads a task, and works out the message that answers its question. */
export async function planReply(
  client: AgentClient,
  context: CallContext,
  { taskId, args, ctx, saved }: { taskId: string; args: GivenArguments; ctx: ToolContext; saved?: SavedQuestion },
): Promise<ReplyPlan> {
  const shown = ctx.questionId && ctx.questionId !== saved?.id ? { id: ctx.questionId } : saved;
  const task = await readAsked(client, context, taskId, !!ctx.messageId);
  context.deadline.check();
  if (ctx.messageId && task?.history?.some(({ messageId }) => messageId === ctx.messageId)) return { task };

  const read = questionIn(task);
  // Where the task does not show its question, the record is all that there is to go by.
  const isOvertaken = !read && !!saved?.id && shown !== saved;
  if (isOvertaken || (shown && task && await hasMovedOn(client, context, task, shown))) {
    return { task, refusal: new RemoteError("QUESTION_CHANGED", CHANGED) };
  }
  const pending = read?.id || read?.writeReply ? read : savedForm(saved) ?? read;
  const isForPerson = client.config.agent.answers === "person" || saved?.isForPerson || pending?.isForPerson;
  if (isForPerson && ctx.answeredBy !== "person") {
    return { task, refusal: new RemoteError("PERSON_REQUIRED", NEEDS_PERSON) };
  }

  const { parts } = readArguments(args, pending?.schema, !!ctx.questionId);
  const reply = pending?.writeReply?.(parts, { wasShown: !!shown?.id, answeredBy: ctx.answeredBy });
  // Naming the question that was just read lets the agent refuse this answer if another overtakes it.
  const questionId = shown?.id ?? pending?.id;
  return { task, reply: reply ?? { parts, metadata: questionId ? { questionId } : undefined } };
}
