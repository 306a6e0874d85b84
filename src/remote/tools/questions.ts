// Remembers which question a caller was shown, and decides whether an answer may be sent, and in what form.
import type { JsonObject } from "../../base/json.ts";
import type { Part } from "../../protocol/message.ts";
import { isWaiting, type Task } from "../../protocol/task.ts";
import type { ToolContext } from "../../tool/tool.ts";
import { answerOf } from "../answer/answer.ts";
import type { AgentQuestion } from "../answer/question.ts";
import { emptyRecord } from "../answer/record.ts";
import type { AgentClient } from "../client/agent_client.ts";
import type { CallContext } from "../client/call_context.ts";
import { type ConversationState, saveQuestion } from "../client/conversation.ts";
import { readWithHistory } from "../client/history.ts";
import { RemoteError } from "../errors.ts";
import { readArguments } from "./arguments.ts";

/** What it takes to answer a question. */
type OpenQuestion = Pick<AgentQuestion, "id" | "isForPerson" | "schema" | "writeReply"> & { contextId?: string };

const MAX_REMEMBERED = 100;
/** Each agent's latest questions that need a person or an answer in a special form, by caller and task. */
const remembered = new WeakMap<AgentClient, Map<string, OpenQuestion>>();

function memoryKey({ caller }: CallContext, taskId: string): string {
  return JSON.stringify([caller?.id, taskId]);
}

/** Records the question that a task has put to the caller, or that it has none open. */
export function rememberQuestion(
  client: AgentClient,
  context: CallContext,
  taskId: string,
  question?: AgentQuestion,
  contextId?: string,
): void {
  const { id, isForPerson, schema, writeReply } = question ?? {};
  const { conversation } = context;
  if (conversation) {
    saveQuestion(conversation, client.conversationKey, { taskId, id, isForPerson, isPlain: !writeReply, contextId });
  }
  const questions = remembered.get(client) ?? new Map<string, OpenQuestion>();
  remembered.set(client, questions);
  const key = memoryKey(context, taskId);
  questions.delete(key);
  if (writeReply) questions.set(key, { id, isForPerson, schema, writeReply, contextId });
  else if (isForPerson) questions.set(key, { isForPerson, contextId });
  if (questions.size > MAX_REMEMBERED) questions.delete([...questions.keys()][0]);
}

/** Whether a question for a person is open in the context, as far as the conversation or else this process knows. */
export function awaitsPerson(client: AgentClient, contextId: string, known?: ConversationState): boolean {
  const questions = known?.questions ?? [...remembered.get(client)?.values() ?? []];
  return questions.some((question) => question.isForPerson && (question.contextId ?? contextId) === contextId);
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
      task = await client.requestTask(context, { op: "getTask", params: { id, historyLength: 0 } });
      if (!isWaiting(task.status.state) || task.status.message || task.history) return task;
    }
    return await readWithHistory(client, context, id);
  } catch {
    return task;
  }
}

function questionIn(task: Task | undefined): AgentQuestion | undefined {
  return task && answerOf({ ...emptyRecord(), task, history: task.history }).question;
}

/** Whether the agent gives the same question another id each time that its task is read, so that ids prove nothing. */
async function hasUnstableId(client: AgentClient, context: CallContext, task: Task): Promise<boolean> {
  const first = questionIn(task);
  if (!first?.id || first.id !== task.status.message?.messageId) return false;
  const second = questionIn(await readAsked(client, context, task.id, false));
  return second?.id !== first.id && JSON.stringify(second?.parts) === JSON.stringify(first.parts);
}

/** What to do with an answer. With neither `parts` nor `refusal`, the agent has it already. */
export interface ReplyPlan {
  /** The task as it stands, if it could be read. */
  task?: Task;
  parts?: Part[];
  /** The question that is answered, for an agent that has no other way to be told. */
  questionId?: string;
  /** Why nothing may be sent. */
  refusal?: RemoteError;
}

const CHANGED = "that question is no longer open, so nothing was sent";
const NEEDS_PERSON = "only a person may answer this question, so nothing was sent";

/** Reads a task, and works out the message that answers its question. */
export async function planReply(
  client: AgentClient,
  context: CallContext,
  { taskId, args, ctx, known }: { taskId: string; args: JsonObject; ctx: ToolContext; known?: ConversationState },
): Promise<ReplyPlan> {
  // The question that is being answered is settled before the task is read, since by then it may ask the next.
  const saved = known?.questions.find((question) => question.taskId === taskId);
  const inMemory = remembered.get(client)?.get(memoryKey(context, taskId));
  const shownId = ctx.questionId ?? (saved ?? inMemory)?.id;

  const task = await readAsked(client, context, taskId, !!ctx.messageId);
  context.deadline.check();
  if (ctx.messageId && task?.history?.some(({ messageId }) => messageId === ctx.messageId)) return { task };
  const read = questionIn(task);
  const pending = read?.id || read?.writeReply ? read : inMemory;

  // A plain question's id is only its message's, which an agent need not keep. So the agent judges those.
  const isStrict = !!ctx.questionId || !saved?.isPlain || !!pending?.writeReply;
  const isAtWork = task?.status.state === "working" || task?.status.state === "submitted";
  // Some agents show a task as working while it waits. They too judge a plain answer, unless it is a person's approval.
  const isOrdinary = saved?.isPlain && !saved.isForPerson;
  const hasChanged = pending?.id ? pending.id !== shownId : isAtWork && !isOrdinary;
  if (shownId && isStrict && hasChanged && !(task && await hasUnstableId(client, context, task))) {
    return { task, refusal: new RemoteError("QUESTION_CHANGED", CHANGED) };
  }
  const isForPerson = client.config.agent.answers === "person" || saved?.isForPerson || pending?.isForPerson;
  if (isForPerson && ctx.answeredBy !== "person") {
    return { task, refusal: new RemoteError("PERSON_REQUIRED", NEEDS_PERSON) };
  }

  const { parts } = readArguments(args, { schema: pending?.schema, keepsEmptyData: !!ctx.questionId });
  // Naming the question that was just read lets the agent refuse this answer if another overtakes it.
  if (!pending?.writeReply) return { task, parts, questionId: shownId ?? pending?.id };
  return { task, ...pending.writeReply(parts, { wasShown: !!shownId, answeredBy: ctx.answeredBy }) };
}
