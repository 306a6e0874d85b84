import type { Agent } from "../../config/agent.ts";
import { isObject, type JsonObject, listOf, textOf, textsOf } from "../../lib/json.ts";
import { quote } from "../../lib/quote.ts";
import { withSuffix } from "../../tool/names.ts";
import type { Conversation } from "../../tool/tool.ts";
import { RemoteError } from "../errors.ts";

/** A question that the conversation's caller was shown, and that is still open. */
export interface SavedQuestion {
  taskId: string;
  id?: string;
  /** A hash of its text, since some agents give their questions no id, or all the same one. */
  digest?: string;
  /** The JSON of its special form, for when its task cannot be read. */
  form?: string;
  /** Whether it takes its answer as it is given, in no special form. */
  isPlain?: boolean;
  isForPerson?: boolean;
  /** Its task's context. Kept only for a question for a person. */
  contextId?: string;
}

/** What a conversation holds for one agent. */
export interface ConversationState {
  contextId?: string;
  /** The tasks that may be answered or waited for, oldest first. */
  taskIds: string[];
  questions: SavedQuestion[];
}

const MAX_TASKS = 100;
/** An older question goes with its task, which then cannot be answered. */
const MAX_QUESTIONS = MAX_TASKS;
/** An agent chooses its ids, and must not be able to fill the caller's storage with them. */
const MAX_ID_LENGTH = 512;

/** An agent's key in a conversation. It is a hash because a configured URL may hold a secret. */
export function conversationKey({ card, url, prefix }: Agent): string {
  return withSuffix("a2a", JSON.stringify([card, url, prefix]));
}

/** The caller may have stored or edited the conversation, so it is outside data. */
export function readConversation(conversation: Conversation, key: string): ConversationState {
  const saved: JsonObject = Object(conversation[key]);
  const questions = listOf(saved.questions).filter(isObject).map((question) => ({
    taskId: textOf(question.taskId) ?? "",
    id: textOf(question.id),
    digest: textOf(question.digest),
    form: textOf(question.form),
    isPlain: !!question.isPlain,
    isForPerson: !!question.isForPerson,
    contextId: textOf(question.contextId),
  }));
  return { contextId: textOf(saved.contextId), taskIds: textsOf(saved.taskIds), questions };
}

export function requireKnownTask({ taskIds }: ConversationState, taskId: string): void {
  if (taskIds.includes(taskId)) return;
  const reason = `task ${quote(taskId)} is not from this conversation; use an id that this tool gave, or none`;
  throw new RemoteError("FOREIGN_TASK", reason);
}

function fits(id?: string): id is string {
  return !!id && id.length <= MAX_ID_LENGTH;
}

function writeConversation(conversation: Conversation, key: string, state: ConversationState): void {
  const { contextId } = state;
  // Newer tasks do not push out one whose question is open.
  const open = state.questions.filter(({ taskId }) => state.taskIds.includes(taskId)).slice(-MAX_QUESTIONS);
  const kept = new Set([...state.taskIds.slice(-MAX_TASKS), ...open.map(({ taskId }) => taskId)]);
  const taskIds = state.taskIds.filter((id) => kept.has(id));
  const questions = open.map(({ taskId, id, digest, form, isPlain, isForPerson, contextId }) => ({
    taskId,
    ...(fits(id) && { id }),
    ...(digest && { digest }),
    ...(form && { form }),
    ...(isPlain && { isPlain }),
    ...(isForPerson && { isForPerson }),
    ...(isForPerson && fits(contextId) && { contextId }),
  }));
  conversation[key] = { ...(contextId && { contextId }), taskIds, ...(questions.length > 0 && { questions }) };
}

/**
 * Saves the ids that a call was given. The conversation's context is replaced only if it is still `replaces`, so that
 * of several first calls at once, the first to be answered sets it.
 */
export function updateConversation(
  conversation: Conversation,
  key: string,
  given: { contextId?: string; taskId?: string },
  replaces?: string,
): void {
  const state = readConversation(conversation, key);
  const wasSetByAnother = state.contextId !== undefined && state.contextId !== replaces;
  if (fits(given.contextId) && !wasSetByAnother) state.contextId = given.contextId;
  if (fits(given.taskId)) state.taskIds = [...state.taskIds.filter((id) => id !== given.taskId), given.taskId];
  writeConversation(conversation, key, state);
}

/** Replaces a task's open question, or removes it. */
export function saveQuestion(conversation: Conversation, key: string, taskId: string, question?: SavedQuestion): void {
  const state = readConversation(conversation, key);
  const others = state.questions.filter((other) => other.taskId !== taskId);
  writeConversation(conversation, key, { ...state, questions: question ? [...others, question] : others });
}
