// The record of which question each caller was shown. It is in the call's conversation, or else in a default one.
import type { AgentClient } from "./agent_client.ts";
import type { CallContext } from "./call_context.ts";
import { readConversation, type SavedQuestion, saveQuestion } from "./conversation.ts";

/** The default conversation forgets by age and never by count, so that no user's traffic pushes out another's question. */
const KEPT_MS = 30 * 24 * 3600_000;

/** Each agent's default conversation, by caller and task, oldest first. Unlike any other, it links no calls. */
const defaults = new WeakMap<AgentClient, Map<string, { question: SavedQuestion; savedAt: number }>>();

function keyOf({ caller }: CallContext, taskId: string): string {
  return JSON.stringify([caller?.id, taskId]);
}

/** The open question of a task, as the caller was last shown it. */
export function shownQuestion(client: AgentClient, context: CallContext, taskId: string): SavedQuestion | undefined {
  if (!context.conversation) return defaults.get(client)?.get(keyOf(context, taskId))?.question;
  return readConversation(context.conversation, client.conversationKey).questions.find((one) => one.taskId === taskId);
}

/** Records the question that a task has put to the caller, or that it has none open. */
export function recordQuestion(
  client: AgentClient,
  context: CallContext,
  taskId: string,
  question?: SavedQuestion,
): void {
  if (context.conversation) return saveQuestion(context.conversation, client.conversationKey, taskId, question);
  const saved = defaults.get(client) ?? new Map();
  defaults.set(client, saved);
  saved.delete(keyOf(context, taskId));
  if (question) saved.set(keyOf(context, taskId), { question, savedAt: Date.now() });
  for (const [key, { savedAt }] of saved) {
    if (Date.now() - savedAt < KEPT_MS) break;
    saved.delete(key);
  }
}

/** Whether a question for a person is known to be open in a remote context. */
export function awaitsPerson(client: AgentClient, { conversation }: CallContext, contextId: string): boolean {
  const questions = conversation
    ? readConversation(conversation, client.conversationKey).questions
    : [...defaults.get(client)?.values() ?? []].map(({ question }) => question);
  return questions.some((question) => question.isForPerson && (question.contextId ?? contextId) === contextId);
}
